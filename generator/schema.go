package generator

import (
	"context"
	"errors"
	"slices"
	"sync"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Schema is a compiled and checked schema. It builds and decodes events without
// generated code, and is safe for concurrent use.
type Schema struct {
	model  *model.Schema
	events []*EventType
	// byType has the events that accept each type or alias.
	byType map[string][]*EventType
}

// Load compiles the input and checks its events. An input without events is an error.
func Load(ctx context.Context, input Input) (*Schema, error) {
	request, err := Compile(ctx, input)
	if err != nil {
		return nil, err
	}
	loaded, err := model.Load(request)
	if err != nil {
		return nil, err
	}
	if len(loaded.Events()) == 0 {
		return nil, errors.New("the files declare no event; give a message the option (cloudevents.event)")
	}
	schema := &Schema{model: loaded, byType: map[string][]*EventType{}}
	rules := newSchemaRules(loaded)
	for _, event := range loaded.Events() {
		eventType := newEventType(loaded, event, rules)
		schema.events = append(schema.events, eventType)
		for _, name := range event.Types() {
			schema.byType[name] = append(schema.byType[name], eventType)
		}
	}
	return schema, nil
}

// Events returns the schema's events in order of declaration.
func (s *Schema) Events() []*EventType { return slices.Clone(s.events) }

// Lookup returns the events that have name as their type or as an alias.
// There is more than one only if selectors tell them apart.
func (s *Schema) Lookup(name string) []*EventType { return slices.Clone(s.byType[name]) }

// Match returns the event of the schema to which a mux would route e, or nil.
func (s *Schema) Match(e *runtime.Event) *EventType {
	for _, candidate := range s.byType[e.Type] {
		if candidate.Selector.Matches(&e.Attributes) {
			return candidate
		}
	}
	return nil
}

// RegisterTypes adds the schema's messages and their protobuf extensions to the
// global registry, as linking its generated code would. Without that, the content
// of an Any field cannot be written or read as JSON. Names that are already
// registered keep their types.
func (s *Schema) RegisterTypes() error {
	var errs []error
	for _, message := range s.model.Messages() {
		if _, err := protoregistry.GlobalTypes.FindMessageByName(message.Desc.FullName()); errors.Is(err, protoregistry.NotFound) {
			errs = append(errs, protoregistry.GlobalTypes.RegisterMessage(dynamicpb.NewMessageType(message.Desc)))
		}
	}
	for _, extension := range s.model.ProtobufExtensions() {
		if canRegister(extension) {
			errs = append(errs, protoregistry.GlobalTypes.RegisterExtension(dynamicpb.NewExtensionType(extension.Desc)))
		}
	}
	return errors.Join(errs...)
}

// canRegister is false for an extension whose name or number is already registered. It is also false
// for one that extends a message that this program links, as a custom option does.
func canRegister(extension *protogen.Extension) bool {
	extended := extension.Desc.ContainingMessage().FullName()
	_, linked := protoregistry.GlobalFiles.FindDescriptorByName(extended)
	_, byName := protoregistry.GlobalTypes.FindExtensionByName(extension.Desc.FullName())
	_, byNumber := protoregistry.GlobalTypes.FindExtensionByNumber(extended, extension.Desc.Number())
	return errors.Is(linked, protoregistry.NotFound) && errors.Is(byName, protoregistry.NotFound) &&
		errors.Is(byNumber, protoregistry.NotFound)
}

// schemaRules checks payloads with a validator that knows the schema's predefined rules.
type schemaRules func() (protovalidate.Validator, error)

func newSchemaRules(schema *model.Schema) schemaRules {
	return sync.OnceValues(func() (protovalidate.Validator, error) {
		return protovalidate.New(protovalidate.WithExtensionTypeResolver(schema.Rules.Extensions()))
	})
}

func (r schemaRules) Validate(payload proto.Message) error {
	validator, err := r()
	if err != nil {
		return err
	}
	return validator.Validate(payload)
}
