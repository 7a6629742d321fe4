package fingerprint

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// rulesNumber is the extension number of protovalidate's field, oneof and message options.
const rulesNumber = 1159

// rules returns a declaration's protovalidate option in one canonical encoding.
// Compilers differ in how they split and order it.
func rules(declaration protoreflect.Descriptor) []byte {
	options := declaration.Options()
	if proto.Size(options) == 0 {
		return nil
	}
	canonical := proto.MarshalOptions{Deterministic: true, AllowPartial: true}
	all, _ := canonical.Marshal(options) // What was parsed can be encoded.
	option := byNumber(all)[rulesNumber]

	// A program that has rules links their types. This package does not.
	extension, err := protoregistry.GlobalTypes.FindExtensionByNumber(proto.MessageName(options), rulesNumber)
	if err != nil || option == nil {
		return option
	}
	// Predefined rules stay bytes, since the generator cannot have linked a user's.
	var only protoregistry.Types
	parsed := options.ProtoReflect().New().Interface()
	if only.RegisterExtension(extension) != nil || (proto.UnmarshalOptions{Resolver: &only, AllowPartial: true}).Unmarshal(option, parsed) != nil {
		return option
	}
	sortPredefined(parsed.ProtoReflect())
	option, _ = canonical.Marshal(parsed)
	return option
}

// sortPredefined orders unknown fields by number. Older versions of protoc leave them as they were written.
func sortPredefined(m protoreflect.Message) {
	fields := byNumber(m.GetUnknown())
	var sorted []byte
	for _, number := range slices.Sorted(maps.Keys(fields)) {
		sorted = append(sorted, fields[number]...)
	}
	m.SetUnknown(sorted)
	for field, value := range m.Range {
		if field.Message() != nil && field.Cardinality() != protoreflect.Repeated {
			sortPredefined(value.Message())
		}
	}
}

// byNumber splits an encoded message into the records of each field.
func byNumber(encoded []byte) map[protowire.Number][]byte {
	fields := map[protowire.Number][]byte{}
	for {
		number, _, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return fields
		}
		fields[number], encoded = append(fields[number], encoded[:size]...), encoded[size:]
	}
}
