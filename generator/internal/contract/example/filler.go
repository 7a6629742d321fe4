package example

import (
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

const (
	// optionalDepth is the depth of nesting up to which an example also sets fields that are not required.
	optionalDepth = 2
	// maxDepth and maxValues end the filling of a schema that demands endless nesting or huge lists.
	maxDepth  = 16
	maxValues = 1000
)

// filler makes one payload. The first attempt sets all that it can, and later ones make seeded random choices.
type filler struct {
	rules *constraint.Index
	// random is nil in the first attempt.
	random *rand.Rand
	// inTemplates are the fields that the event's templates need.
	inTemplates []*protogen.Field
	// enclosing are the messages that enclose the one being filled.
	enclosing  []*protogen.Message
	valueCount int
}

func newFiller(rules *constraint.Index, event *model.Event, attempt int) *filler {
	f := &filler{rules: rules, inTemplates: slices.Clone(event.TimeField)}
	if attempt > 0 {
		f.random = rand.New(rand.NewPCG(uint64(attempt), 0))
	}
	parts := slices.Concat(event.ID.Parts, event.Source.Parts, event.Subject.Parts)
	for _, x := range event.AllExtensions() {
		parts = append(parts, x.Value.Parts...)
	}
	for _, part := range parts {
		f.inTemplates = append(f.inTemplates, part.Path...)
	}
	return f
}

// pick returns a number below n, which in the first attempt is 0.
func (f *filler) pick(n int) int {
	if f.random == nil {
		return 0
	}
	return f.random.IntN(n)
}

func (f *filler) payload(message *protogen.Message) protoreflect.Message {
	return f.value(f.rules.Payload(message), 0).Message()
}

func (f *filler) message(message *protogen.Message) protoreflect.Message {
	f.enclosing = append(f.enclosing, message)
	defer func() { f.enclosing = f.enclosing[:len(f.enclosing)-1] }()

	needed := func(field *protogen.Field) bool {
		return !f.rules.MayBeAbsent(field) || (slices.Contains(f.inTemplates, field) && !f.isRecursive(field))
	}
	decided := f.choose(validation.Groups(message), needed)
	filled := dynamicpb.NewMessage(message.Desc)
	for _, field := range message.Fields {
		set, inGroup := decided[field]
		if f.isOverLimit() {
			break
		}
		if !inGroup {
			set = needed(field) || f.includesOptional(field)
		}
		if set {
			f.set(filled, field)
		}
	}
	return filled
}

// choose decides for each field of the groups whether to set it. Groups can share fields.
func (f *filler) choose(groups []validation.Group, needed func(*protogen.Field) bool) map[*protogen.Field]bool {
	decided := map[*protogen.Field]bool{}
	for _, group := range groups {
		free := slices.DeleteFunc(slices.Clone(group.Fields), func(field *protogen.Field) bool {
			set, known := decided[field]
			return known && !set
		})
		choice := slices.IndexFunc(free, func(field *protogen.Field) bool { return decided[field] || needed(field) })
		if choice < 0 && len(free) > 0 {
			choice = f.pick(len(free))
			if group.Required {
				choice = max(choice, slices.IndexFunc(free, func(field *protogen.Field) bool { return !f.isRecursive(field) }))
			} else if !f.includesOptional(free[choice]) {
				choice = -1
			}
		}
		for i, field := range free {
			decided[field] = i == choice
		}
	}
	return decided
}

// isRecursive reports whether the field holds a message of a type that is already being filled.
func (f *filler) isRecursive(field *protogen.Field) bool {
	return slices.Contains(f.enclosing, f.rules.Field(field).Element().Field.Message)
}

// includesOptional decides whether to set a field that could be left out.
func (f *filler) includesOptional(field *protogen.Field) bool {
	depth := len(f.enclosing)
	if f.rules.Field(field).Element().Type == constraint.Message {
		depth++
	}
	return depth <= optionalDepth && !f.isRecursive(field) && !model.IsDeprecated(field.Desc) && f.pick(4) < 3
}

func (f *filler) set(message protoreflect.Message, field *protogen.Field) {
	v := f.rules.Field(field)
	if v.Items == nil {
		if value := f.value(v, f.pick(variants)); v.Accepts(value) || !f.rules.MayBeAbsent(field) {
			message.Set(field.Desc, value)
		}
		return
	}
	minimum, maximum := v.Length.NonZero().Bounds()
	items := f.values(v.Items, int(min(minimum, maximum, maxValues)))
	if v.Keys == nil {
		for _, item := range items {
			message.Mutable(field.Desc).List().Append(item)
		}
		return
	}
	for i, key := range acceptedValues(v.Keys, len(items)) {
		message.Mutable(field.Desc).Map().Set(key.MapKey(), items[i])
	}
}

func (f *filler) value(v *constraint.Value, variant int) protoreflect.Value {
	f.valueCount++
	if v.Type == constraint.Message {
		return protoreflect.ValueOf(f.message(v.Field.Message))
	}
	if hints := valuesFromCEL(v); hints != nil && f.pick(2) == 1 {
		if hint := v.Wrap(hints[f.pick(len(hints))]); v.Accepts(hint) {
			return hint
		}
	}
	return acceptedValues(v, variant+1)[variant]
}

func (f *filler) values(v *constraint.Value, count int) []protoreflect.Value {
	if v.Type != constraint.Message {
		f.valueCount += count
		return acceptedValues(v, count)
	}
	var messages []protoreflect.Value
	for len(messages) < count && !f.isOverLimit() {
		messages = append(messages, f.value(v, 0))
	}
	return messages
}

func (f *filler) isOverLimit() bool { return f.valueCount >= maxValues || len(f.enclosing) > maxDepth }

// acceptedValues returns count values that the rules accept. It repeats values if it
// finds too few, and returns zero values if it finds none.
func acceptedValues(v *constraint.Value, count int) []protoreflect.Value {
	var values []protoreflect.Value
	for candidate := range candidates(v, count) {
		if len(values) == count {
			break
		}
		if candidate = v.Wrap(candidate); !slices.ContainsFunc(values, candidate.Equal) && v.Accepts(candidate) {
			values = append(values, candidate)
		}
	}
	if values == nil {
		values = append(values, v.Wrap(v.Zero()))
	}
	return slices.Repeat(values, count/len(values)+1)[:count]
}

// emptyTypes resolves unknown types to Empty, so that an Any in an example is written as its type URL alone.
type emptyTypes struct{ *protoregistry.Types }

func (emptyTypes) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if known, err := protoregistry.GlobalTypes.FindMessageByURL(url); err == nil {
		return known, nil
	}
	return new(emptypb.Empty).ProtoReflect().Type(), nil
}
