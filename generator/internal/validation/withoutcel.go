package validation

import (
	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// copyWithoutCEL links a copy of the files in which no message or field has a CEL rule.
func copyWithoutCEL(files []*descriptorpb.FileDescriptorProto) (*protoregistry.Files, error) {
	set := proto.CloneOf(&descriptorpb.FileDescriptorSet{File: files})
	for _, file := range set.GetFile() {
		file.SourceCodeInfo = nil
		removeCEL(file.GetMessageType())
	}
	return protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(set)
}

func removeCEL(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		if rules, _ := proto.GetExtension(message.GetOptions(), validate.E_Message).(*validate.MessageRules); rules != nil {
			rules.SetCel(nil)
			rules.SetCelExpression(nil)
		}
		for _, field := range message.GetField() {
			whole, _ := proto.GetExtension(field.GetOptions(), validate.E_Field).(*validate.FieldRules)
			parts := []*validate.FieldRules{whole, whole.GetRepeated().GetItems(), whole.GetMap().GetKeys(), whole.GetMap().GetValues()}
			for _, rules := range parts {
				if rules != nil {
					rules.SetCel(nil)
					rules.SetCelExpression(nil)
				}
			}
		}
		removeCEL(message.GetNestedType())
	}
}

// copyIntoTypeWithoutCEL returns a message with the same values, whose type is the copy without CEL rules.
func (r *Reader) copyIntoTypeWithoutCEL(message proto.Message) (proto.Message, error) {
	files, err := r.filesWithoutCEL()
	if err != nil {
		return nil, err
	}
	descriptor, err := files.FindDescriptorByName(proto.MessageName(message))
	if err != nil {
		return nil, err
	}
	wire, err := proto.MarshalOptions{AllowPartial: true}.Marshal(message)
	if err != nil {
		return nil, err
	}
	copied := dynamicpb.NewMessage(descriptor.(protoreflect.MessageDescriptor))
	return copied, proto.UnmarshalOptions{AllowPartial: true}.Unmarshal(wire, copied)
}
