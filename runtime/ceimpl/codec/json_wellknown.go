package codec

import (
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// form writes and reads a message whose JSON is not an object of its fields.
type form struct {
	write func(*Encoder, proto.Message)
	read  func(*Decoder, proto.Message)
}

// formOf returns nil for an ordinary message.
func formOf(m proto.Message) *form {
	if found := usualForm(m); found != nil {
		return found
	}
	descriptor := m.ProtoReflect().Descriptor()
	if usual, err := protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName()); err == nil {
		if found := usualForm(usual.New().Interface()); found != nil {
			return convertedForm(usual, found)
		}
	}
	// A MessageSet has no JSON, and protojson says so.
	set, ok := descriptor.(interface{ IsMessageSet() bool })
	if descriptor.FullName() == "google.protobuf.FieldMask" || ok && set.IsMessageSet() {
		return &form{writeWithProtojson, readWithProtojson}
	}
	return nil
}

// usualForm returns the form of a well-known type in its usual Go type, or nil.
func usualForm(m proto.Message) *form {
	switch m.(type) {
	case *anypb.Any:
		return newForm(writeAny, readAny)
	case *timestamppb.Timestamp:
		return newForm(writeTimestamp, readTimestamp)
	case *durationpb.Duration:
		return newForm(writeDuration, readDuration)
	case *structpb.Struct:
		return newForm(writeStruct, readStruct)
	case *structpb.ListValue:
		return newForm(writeListValue, readListValue)
	case *structpb.Value:
		return newForm(writeValue, readValue)
	}
	if w := wrapperOf(m); w != nil {
		return w.form
	}
	return nil
}

func newForm[M proto.Message](write func(*Encoder, M), read func(*Decoder, M)) *form {
	return &form{
		write: func(e *Encoder, m proto.Message) { write(e, m.(M)) },
		read:  func(d *Decoder, m proto.Message) { read(d, m.(M)) },
	}
}

// convertedForm serves a well-known type in another Go type, such as dynamicpb's, by copying it to or from the usual one.
func convertedForm(usual protoreflect.MessageType, usualForm *form) *form {
	return &form{
		write: func(e *Encoder, m proto.Message) {
			converted := usual.New().Interface()
			if err := copyMessage(converted, m); err != nil {
				e.fail("%.200v", err)
				return
			}
			usualForm.write(e, converted)
		},
		read: func(d *Decoder, m proto.Message) {
			converted := usual.New().Interface()
			usualForm.read(d, converted)
			if err := copyMessage(m, converted); err != nil {
				d.fail("%.200v", err)
			}
		},
	}
}

// copyMessage copies between two descriptors of one type, which proto.Merge refuses to do.
func copyMessage(to, from proto.Message) error {
	wire, err := proto.Marshal(from)
	if err != nil {
		return err
	}
	// A level of JSON in a Struct is three of binary: the Struct, its entry and the Value.
	return proto.UnmarshalOptions{RecursionLimit: 3*maxDepth + 1}.Unmarshal(wire, to)
}

func writeWithProtojson(e *Encoder, m proto.Message) {
	json, err := protojson.Marshal(m)
	if err != nil {
		e.fail("%.200v", err)
	}
	e.out = append(e.out, json...)
}

func readWithProtojson(d *Decoder, m proto.Message) {
	askProtojson(d, d.value(), m, string(proto.MessageName(m)))
}
