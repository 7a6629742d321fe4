package model

import (
	"errors"
	"fmt"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// checkRules has protovalidate compile the rules of every payload, so that a bad one fails now and not with the first event.
func checkRules(schema *Schema) Problems {
	var payloads []*protogen.Message
	for _, file := range schema.Files {
		payloads = append(payloads, file.Payloads()...)
	}
	var suspects []*protogen.Message
	var descriptors []protoreflect.MessageDescriptor
	// Compiling is slow and schemas repeat themselves, so each shape of rule is tried once, unless one fails.
	shapes := map[string]bool{}
	messages := Reachable(payloads...)
	for _, message := range messages {
		suspect := MessageRules(message) != nil
		for _, field := range message.Fields {
			if shape := shapeOf(field); shape != "" && !shapes[shape] {
				shapes[shape], suspect = true, true
			}
		}
		if suspect {
			suspects, descriptors = append(suspects, message), append(descriptors, message.Desc)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	validator, err := protovalidate.New(
		protovalidate.WithMessageDescriptors(descriptors...),
		protovalidate.WithExtensionTypeResolver(extensionTypes(schema.Plugin)),
	)
	if err != nil {
		return Problems{{PositionOf(suspects[0].Desc), err.Error()}}
	}
	if len(compileRules(validator, suspects)) == 0 {
		return nil
	}
	return compileRules(validator, messages)
}

func compileRules(validator protovalidate.Validator, messages []*protogen.Message) Problems {
	var problems Problems
	for _, message := range messages {
		empty := dynamicpb.NewMessage(message.Desc)
		// fault validates only the message's own rules and those of one field.
		fault := func(only protoreflect.Descriptor) string {
			err := validator.Validate(empty, protovalidate.WithFilter(protovalidate.FilterFunc(
				func(_ protoreflect.Message, d protoreflect.Descriptor) bool { return d == message.Desc || d == only })))
			if compilation, ok := errors.AsType[*protovalidate.CompilationError](err); ok {
				reason, _, _ := strings.Cut(strings.TrimPrefix(compilation.Error(), "compilation error: "), "\n")
				return reason
			}
			return ""
		}
		if reason := fault(nil); reason != "" {
			at := declarationOf(message.Desc).child(messageOptionsNumber, int32(validate.E_Message.TypeDescriptor().Number()))
			problems.add(at.position(), "a rule of message %s does not compile; correct or remove it: %s", message.Desc.Name(), reason)
			continue
		}
		for _, field := range message.Fields {
			if FieldRules(field) == nil {
				continue
			}
			if reason := fault(field.Desc); reason != "" {
				problems.add(declarationOf(field.Desc).child(fieldOptionsNumber).position(),
					"a rule of field %s does not compile; correct or remove it: %s", field.Desc.Name(), reason)
			}
		}
	}
	return problems
}

// shapeOf is the same for two fields whose rules either both compile or both do not. It is empty without rules.
func shapeOf(field *protogen.Field) string {
	rules := FieldRules(field)
	if rules == nil {
		return ""
	}
	var shape strings.Builder
	fields := []*protogen.Field{field}
	if field.Desc.IsMap() {
		fields = field.Message.Fields
	}
	for _, f := range fields {
		fmt.Fprint(&shape, f.Desc.Cardinality(), f.Desc.Kind(), " ")
		if f.Message != nil {
			shape.WriteString(string(f.Message.Desc.FullName()))
		}
	}
	writeShape(&shape, rules.ProtoReflect())
	return shape.String()
}

// writeShape records which rules are set, and the values of those that are source code.
func writeShape(shape *strings.Builder, rules protoreflect.Message) {
	rules.Range(func(rule protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		shape.WriteString(" " + string(rule.Name()))
		switch {
		case rule.Name() == "cel" || rule.Name() == "cel_expression":
			for i := range value.List().Len() {
				fmt.Fprintf(shape, "%q", fmt.Sprint(value.List().Get(i).Interface()))
			}
		case rule.Name() == "pattern" || rule.Name() == "ignore":
			fmt.Fprintf(shape, "%q", value.String())
		case rule.Message() != nil && !rule.IsList():
			writeShape(shape, value.Message())
		}
		return true
	})
	fmt.Fprintf(shape, "%x;", rules.GetUnknown())
}

// extensionTypes lets protovalidate find predefined rules, including those behind an "import option".
func extensionTypes(plugin *protogen.Plugin) protoregistry.ExtensionTypeResolver {
	files, err := protodesc.NewFiles(&descriptorpb.FileDescriptorSet{File: plugin.Request.GetProtoFile()})
	if err != nil {
		return protoregistry.GlobalTypes // protogen has accepted these files; a predefined rule would be reported as unknown.
	}
	return dynamicpb.NewTypes(files)
}
