package codec

import (
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// messageType is what the codec needs to know about a message type.
// Until prepare has been called, only the field linked is set.
type messageType struct {
	linked protoreflect.MessageType
	once   sync.Once

	dispatch
	fields     []field
	oneofs     int
	required   []protoreflect.FieldDescriptor
	extensible bool
	// memory is about how many bytes an empty message of this type takes.
	memory int

	// jsonForm is set for a type whose JSON is not an object of its fields.
	jsonForm   *dispatch
	byName     map[string]spelling
	looseNames LooseNames[protoreflect.FieldDescriptor]

	wireLayout
}

// field is a field or an extension. For a list or a map, kind, message and enum describe its values.
type field struct {
	wireField

	descriptor protoreflect.FieldDescriptor
	kind       protoreflect.Kind
	message    *messageType
	enum       *enumType
	// elementMemory is about how many bytes an element of the list, or an entry of the map, takes.
	elementMemory int

	// label is what precedes the value in JSON output: ,"jsonName":
	label string
	// quoted is the JSON name in quotes. It is empty if another field has that name too, and wins.
	quoted string
	// oneof is the index of the field's oneof, or -1.
	oneof int
	// takesNull is true if a JSON null is a value of the field. Otherwise null leaves it unset.
	takesNull bool
}

// cursor points to the field whose value comes next. It holds an index instead of a
// pointer to the field, because storing a pointer is slow while the garbage collector runs.
type cursor struct {
	owner *messageType
	index int
}

func (c *cursor) field() *field { return &c.owner.fields[c.index] }

// cursorAt points to a field that is not declared in a message, such as an extension.
func cursorAt(f field) cursor { return cursor{owner: &messageType{fields: []field{f}}} }

// spelling is one of the exact names under which a field is read from JSON.
type spelling struct {
	index int
	// bit identifies this spelling among those of the field, so that a repeated key can be found.
	bit uint8
}

// A field has up to four exact spellings, whose bits begin at jsonNameBit.
// looseNameBit stands for any key that matches only when case and separators are ignored.
const (
	jsonNameBit  = 1
	looseNameBit = jsonNameBit << 4
)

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
	return cached(&extensionFields, linked, func() cursor {
		return cursorAt(newField(linked.TypeDescriptor(), linked.New()))
	})
}

// prepare fills in t on first use. It is separate from typeOf so that a type can contain itself.
func (t *messageType) prepare() { t.once.Do(t.build) }

func (t *messageType) build() {
	descriptor, empty := t.linked.Descriptor(), t.linked.New()
	t.jsonForm = jsonFormOf(empty.Interface())
	t.oneofs = descriptor.Oneofs().Len()
	t.extensible = descriptor.ExtensionRanges().Len() > 0
	t.memory = memoryOfMessage(descriptor)
	t.byName = map[string]spelling{}
	t.looseNames = LooseFieldNames(descriptor)
	for i := range descriptor.Fields().Len() {
		fd := descriptor.Fields().Get(i)
		t.fields = append(t.fields, newField(fd, empty.NewField(fd)))
		t.addSpellings(fd)
		if fd.Cardinality() == protoreflect.Required {
			t.required = append(t.required, fd)
		}
	}
	suitsBinary := true
	if found := findDispatch(empty.Interface()); found != nil {
		t.dispatch = *found
	} else {
		t.dispatch, suitsBinary = reflectedDispatch(t, empty.Interface())
	}
	t.layOutWire(suitsBinary)
}

// addSpellings records the exact JSON keys of a field. Where the names of two
// fields clash, the descriptor decides, as it does for protojson.
func (t *messageType) addSpellings(fd protoreflect.FieldDescriptor) {
	fields := t.linked.Descriptor().Fields()
	// The descriptor accepts the names in lower case only for a group.
	names := []string{fd.JSONName(), fd.TextName(), strings.ToLower(fd.JSONName()), strings.ToLower(fd.TextName())}
	for n, name := range names {
		owner := fields.ByJSONName(name)
		if owner == nil {
			owner = fields.ByTextName(name)
		}
		if _, taken := t.byName[name]; owner == fd && !taken {
			t.byName[name] = spelling{fd.Index(), jsonNameBit << n}
		}
	}
	if f := &t.fields[fd.Index()]; fields.ByJSONName(fd.JSONName()) == fd {
		f.quoted = f.label[len(",") : len(f.label)-len(":")]
	}
}

// newField describes fd. It needs an empty value of the field, which is the only
// way to learn the Go type of a nested message.
func newField(fd protoreflect.FieldDescriptor, empty protoreflect.Value) field {
	name, _ := jsontext.AppendQuote(nil, fd.JSONName()) // Invalid UTF-8 is replaced.
	f := field{wireField: newWireField(fd), descriptor: fd, label: "," + string(name) + ":", oneof: -1}
	if oneof := fd.ContainingOneof(); oneof != nil {
		f.oneof = oneof.Index()
	}
	f.takesNull = fd.Message() != nil && fd.Message().FullName() == "google.protobuf.Value" ||
		fd.Enum() != nil && fd.Enum().FullName() == nullValue
	switch {
	case fd.IsMap():
		f.elementMemory = memoryOfMapEntry
		fd, empty = fd.MapValue(), empty.Map().NewValue()
		f.entry = newEntryType(newField(f.descriptor.MapKey(), protoreflect.Value{}), newField(fd, empty))
	case fd.IsList():
		f.elementMemory = memoryOfValue(fd.Kind())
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
