package fingerprint

import (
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
	rest, _ := canonical.Marshal(options) // What was parsed can be encoded.
	var option []byte
	for len(rest) > 0 {
		number, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return rest
		}
		if number == rulesNumber {
			option = append(option, rest[:size]...)
		}
		rest = rest[size:]
	}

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
	option, _ = canonical.Marshal(parsed)
	return option
}
