package codec

import (
	"reflect"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// wellKnown is the built-in code for a well-known type. Either part may be nil.
type wellKnown struct {
	// fields stands in for generated code. Only the binary encoding uses it.
	fields *dispatch
	// json writes and reads the type's own JSON form, such as a string for a Timestamp.
	json *dispatch
}

// wellKnownOf returns the code for m, if that is a well-known type in its usual Go type.
func wellKnownOf(m proto.Message) wellKnown {
	switch m.(type) {
	case *anypb.Any:
		return wellKnown{json: newDispatch(writeAny, readAny)}
	case *timestamppb.Timestamp:
		return wellKnown{newDispatch(writeWireTimestamp, readWireTimestamp), newDispatch(writeTimestamp, readTimestamp)}
	case *durationpb.Duration:
		return wellKnown{newDispatch(writeWireDuration, readWireDuration), newDispatch(writeDuration, readDuration)}
	case *structpb.Struct:
		return wellKnown{newDispatch(writeWireStruct, readWireStruct), newDispatch(writeStruct, readStruct)}
	case *structpb.ListValue:
		return wellKnown{newDispatch(writeWireListValue, readWireListValue), newDispatch(writeListValue, readListValue)}
	case *structpb.Value:
		return wellKnown{newDispatch(writeWireValue, readWireValue), newDispatch(writeValue, readValue)}
	case *wrapperspb.BoolValue, *wrapperspb.StringValue, *wrapperspb.BytesValue,
		*wrapperspb.Int32Value, *wrapperspb.Int64Value, *wrapperspb.UInt32Value, *wrapperspb.UInt64Value,
		*wrapperspb.FloatValue, *wrapperspb.DoubleValue:
		return wellKnown{json: wrapperForm(reflect.TypeOf(m).Elem())}
	}
	return wellKnown{}
}

// wrapperForm writes and reads a wrapper, such as StringValue, as the bare value of its one field.
func wrapperForm(goType reflect.Type) *dispatch {
	value, _ := goType.FieldByName("Value")
	position := value.Index[0]
	return &dispatch{
		write: func(e *Encoder, m proto.Message) { writeGo(e, reflect.ValueOf(m).Elem().Field(position)) },
		read:  func(d *Decoder, m proto.Message) { readGo(d, reflect.ValueOf(m).Elem().Field(position)) },
	}
}

// jsonFormOf returns the code for a message whose JSON is not an object of its fields, and nil for any other.
func jsonFormOf(m proto.Message) *dispatch {
	if form := wellKnownOf(m).json; form != nil {
		return form
	}
	descriptor := m.ProtoReflect().Descriptor()
	if usual, err := protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName()); err == nil {
		if form := wellKnownOf(usual.New().Interface()).json; form != nil {
			return convertedForm(usual, form)
		}
	}
	// A MessageSet has no JSON, so protojson returns an error for it.
	set, ok := descriptor.(interface{ IsMessageSet() bool })
	if descriptor.FullName() == "google.protobuf.FieldMask" || ok && set.IsMessageSet() {
		return &dispatch{writeWithProtojson, readWithProtojson}
	}
	return nil
}

// convertedForm serves a well-known type in another Go type, such as dynamicpb's,
// by copying it to or from the usual Go type.
func convertedForm(usual protoreflect.MessageType, usualForm *dispatch) *dispatch {
	return &dispatch{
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
