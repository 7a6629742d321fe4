package validation

import (
	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// PGV is protoc-gen-validate, the predecessor of protovalidate. The generator does not link
// its options, so it reads them by these field numbers from validate/validate.proto.
const (
	pgvFieldRules      = 1071
	pgvOneofRequired   = 1071
	pgvMessageDisabled = 1071
	pgvMessageIgnored  = 1072

	pgvRulesForMessage = 17 // In FieldRules.
	pgvMessageRequired = 2  // In the rules for a message field.
	pgvTypedRequired   = 1  // In the rules for an Any, a Duration or a Timestamp.
)

// FirstPGVRule returns the first oneof or field of the message that has protoc-gen-validate rules,
// or nil. Rules that are repeated exactly for protovalidate, as during a migration, do not count.
func FirstPGVRule(message *protogen.Message) protoreflect.Descriptor {
	for _, field := range message.Fields {
		if oneof := field.Oneof; oneof != nil && isTrue(optionRecords(oneof.Desc, pgvOneofRequired)) && !oneofRules(oneof).GetRequired() {
			return unlessPGVIsOff(message, oneof.Desc)
		}
		if records := optionRecords(field.Desc, pgvFieldRules); len(records) > 0 && !isMigrated(contentOf(records), fieldRules(field)) {
			return unlessPGVIsOff(message, field.Desc)
		}
	}
	return nil
}

func unlessPGVIsOff(message *protogen.Message, found protoreflect.Descriptor) protoreflect.Descriptor {
	if isTrue(optionRecords(message.Desc, pgvMessageDisabled)) || isTrue(optionRecords(message.Desc, pgvMessageIgnored)) {
		return nil
	}
	return found
}

// isMigrated reports whether the protovalidate rules say all that the encoded PGV rules do.
// Apart from "required", the two libraries give a rule the same field number.
func isMigrated(encoded []byte, rules *validate.FieldRules) bool {
	pgv := &validate.FieldRules{}
	if rules == nil || rules.HasIgnore() || proto.Unmarshal(encoded, pgv) != nil {
		return false
	}
	pgvType, pgvTyped := typedRules(pgv)
	if rules.GetRequired() {
		required := protowire.AppendBytes(protowire.AppendTag(nil, pgvRulesForMessage, protowire.BytesType), encodeTrue(pgvMessageRequired))
		dropUnknown(pgv.ProtoReflect(), required)
		if pgvType == "any" || pgvType == "duration" || pgvType == "timestamp" {
			dropUnknown(pgvTyped, encodeTrue(pgvTypedRequired))
		}
	}
	if len(pgv.ProtoReflect().GetUnknown()) > 0 {
		return false
	}
	if pgvTyped == nil || proto.Size(pgvTyped.Interface()) == 0 {
		return true
	}
	_, typed := typedRules(rules)
	return typed != nil && proto.Equal(typed.Interface(), pgvTyped.Interface())
}

// dropUnknown clears the unknown fields of m, if they are exactly the given ones.
func dropUnknown(m protoreflect.Message, encoded []byte) {
	if string(m.GetUnknown()) == string(encoded) {
		m.SetUnknown(nil)
	}
}

func encodeTrue(number protowire.Number) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), 1)
}

// optionRecords returns the encoded value of each record that a declaration's options have for a field number.
func optionRecords(declaration protoreflect.Descriptor, number protowire.Number) (records [][]byte) {
	encoded, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(declaration.Options()) // What was parsed can be encoded.
	for {
		found, _, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return records
		}
		if found == number {
			records = append(records, encoded[protowire.SizeTag(number):size])
		}
		encoded = encoded[size:]
	}
}

// isTrue reports whether the records of a bool option make it true. The last record counts.
func isTrue(records [][]byte) bool { return len(records) > 0 && records[len(records)-1][0] != 0 }

// contentOf joins the records of an option whose type is a message. A compiler may write one record for each field that is set.
func contentOf(records [][]byte) (content []byte) {
	for _, record := range records {
		part, _ := protowire.ConsumeBytes(record)
		content = append(content, part...)
	}
	return content
}
