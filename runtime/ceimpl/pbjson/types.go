package pbjson

import (
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// messageType is what the codec needs to know about a linked message type.
// Only linked may be used before prepare.
type messageType struct {
	linked protoreflect.MessageType
	once   sync.Once

	// form is set for a type whose JSON is not an object of its fields.
	form *form

	dispatch
	fields     []field
	byName     map[string]spelling
	oneofs     int
	required   []protoreflect.FieldDescriptor
	extensible bool
}

// field is a field or an extension. For a list or map, kind, message and enum describe its values.
type field struct {
	descriptor protoreflect.FieldDescriptor
	kind       protoreflect.Kind
	message    *messageType
	enum       *enumType
	// label is what precedes the value in output: ,"jsonName":
	label string
	// quoted is the JSON name in quotes, if reading it leads to this field.
	quoted string
	// oneof is the index of the field's oneof, or -1.
	oneof int
	// takesNull is true if null is a value, and not the absence of one.
	takesNull bool
}

// cursor points to the field whose value comes next. Moving it within a message
// writes no pointer, which would be slow while the garbage collector runs.
type cursor struct {
	fields []field
	index  int
}

func (c *cursor) field() *field { return &c.fields[c.index] }

func only(f field) cursor { return cursor{fields: []field{f}} }

// spelling is one of the names under which a field is read.
type spelling struct {
	index int
	// bit differs between the spellings of a field.
	bit uint8
}

const jsonNameBit = 1

var (
	messageTypes    sync.Map // protoreflect.MessageType → *messageType
	extensionFields sync.Map // protoreflect.ExtensionType → cursor
)

func cached[K comparable, V any](cache *sync.Map, key K, build func() V) V {
	value, ok := cache.Load(key)
	if !ok {
		value, _ = cache.LoadOrStore(key, build())
	}
	return value.(V)
}

func typeOf(linked protoreflect.MessageType) *messageType {
	return cached(&messageTypes, linked, func() *messageType { return &messageType{linked: linked} })
}

func extensionOf(linked protoreflect.ExtensionType) cursor {
	return cached(&extensionFields, linked, func() cursor { return only(newField(linked.TypeDescriptor(), linked.New())) })
}

// prepare is apart from typeOf so that a type can contain itself.
func (t *messageType) prepare() { t.once.Do(t.build) }

func (t *messageType) build() {
	descriptor, empty := t.linked.Descriptor(), t.linked.New()
	t.form = formOf(empty.Interface())
	t.oneofs = descriptor.Oneofs().Len()
	t.extensible = descriptor.ExtensionRanges().Len() > 0
	t.byName = map[string]spelling{}
	fields := descriptor.Fields()
	for i := range fields.Len() {
		fd := fields.Get(i)
		f := newField(fd, empty.NewField(fd))
		// The last two are for groups. Where names clash, the descriptor decides, as it does for protojson.
		for n, name := range []string{fd.JSONName(), fd.TextName(), strings.ToLower(fd.JSONName()), strings.ToLower(fd.TextName())} {
			owner := fields.ByJSONName(name)
			if owner == nil {
				owner = fields.ByTextName(name)
			}
			if _, taken := t.byName[name]; owner == fd && !taken {
				t.byName[name] = spelling{i, jsonNameBit << n}
			}
		}
		if fields.ByJSONName(fd.JSONName()) == fd {
			f.quoted = f.label[1 : len(f.label)-1]
		}
		if fd.Cardinality() == protoreflect.Required {
			t.required = append(t.required, fd)
		}
		t.fields = append(t.fields, f)
	}
	t.dispatch = dispatchFor(t, empty.Interface())
}

// newField takes an empty value of the field, which alone leads to the Go type of a nested message.
func newField(fd protoreflect.FieldDescriptor, empty protoreflect.Value) field {
	name, _ := jsontext.AppendQuote(nil, fd.JSONName()) // Bad UTF-8 is replaced.
	f := field{descriptor: fd, label: "," + string(name) + ":", oneof: -1}
	if oneof := fd.ContainingOneof(); oneof != nil {
		f.oneof = oneof.Index()
	}
	f.takesNull = fd.Message() != nil && fd.Message().FullName() == "google.protobuf.Value" ||
		fd.Enum() != nil && fd.Enum().FullName() == nullValue
	switch {
	case fd.IsMap():
		fd, empty = fd.MapValue(), empty.Map().NewValue()
	case fd.IsList():
		empty = empty.List().NewElement()
	}
	f.kind = fd.Kind()
	if fd.Message() != nil {
		f.message = typeOf(empty.Message().Type())
	}
	if fd.Enum() != nil {
		f.enum = enumOf(fd.Enum())
	}
	return f
}

// missing returns a required field that m lacks, or nil.
func (t *messageType) missing(m protoreflect.Message) protoreflect.FieldDescriptor {
	for _, fd := range t.required {
		if !m.Has(fd) {
			return fd
		}
	}
	return nil
}
