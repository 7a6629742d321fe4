// Package messages writes the .pb.go files that protoc-gen-go would, byte for byte, in linear time.
//
// protoc-gen-go writes a file's descriptor as a concatenation of thousands of strings, which
// go/printer takes quadratic time to format: about a minute for 5,000 messages.
// So protoc-gen-go's code is given a short placeholder for each descriptor, and the
// real one is put in its place after formatting.
package messages

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

// placeholder matches the formatted descriptor of a placeholder, and captures the index of its file.
var placeholder = regexp.MustCompile(`_rawDesc = "" \+\n\t"\\n" \+\n\t".*placeholder #(\d+).*"\n`)

// Respond adds the messages of the requested files to the plugin's output, and returns
// the response. It changes the plugin's files, so the plugin must not be used afterwards.
func Respond(plugin *protogen.Plugin) (*pluginpb.CodeGeneratorResponse, error) {
	descriptors := make([]*descriptorpb.FileDescriptorProto, len(plugin.Files))
	for i, file := range plugin.Files {
		descriptors[i] = file.Proto
		file.Proto = &descriptorpb.FileDescriptorProto{
			Name:    proto.String(fmt.Sprint("placeholder #", i)),
			Options: &descriptorpb.FileOptions{Deprecated: proto.Bool(file.Proto.GetOptions().GetDeprecated())},
		}
	}
	var requested int
	for _, file := range plugin.Files {
		if file.Generate {
			requested++
			gengo.GenerateFile(plugin, file)
		}
	}
	response := plugin.Response()
	var replaced int
	for _, file := range response.GetFile() {
		content := file.GetContent()
		match := placeholder.FindStringSubmatchIndex(content)
		if match == nil {
			continue
		}
		index, _ := strconv.Atoi(content[match[2]:match[3]]) // The pattern allows only digits.
		literal, err := descriptorLiteral(descriptors[index])
		if err != nil {
			return nil, err
		}
		file.Content = proto.String(content[:match[0]] + "_rawDesc = " + literal + "\n" + content[match[1]:])
		replaced++
	}
	// A user's go.mod can select a later protobuf module, and a placeholder must never reach their code.
	if response.Error == nil && replaced < requested {
		return nil, errors.New("this version of google.golang.org/protobuf writes descriptors in an unknown form; " +
			"upgrade protoc-gen-cloudevents")
	}
	return response, nil
}

// descriptorLiteral returns the Go expression for what a program needs of a descriptor at run time.
func descriptorLiteral(file *descriptorpb.FileDescriptorProto) (string, error) {
	file = proto.CloneOf(file)
	file.SourceCodeInfo = nil
	clearSourceOnlyOptions(file.ProtoReflect())
	wire, err := proto.MarshalOptions{AllowPartial: true, Deterministic: true}.Marshal(file)
	if err != nil {
		return "", err
	}
	literal := []byte(`""`)
	for line := range bytes.SplitAfterSeq(wire, []byte("\n")) {
		literal = strconv.AppendQuote(append(literal, " +\n\t"...), string(line))
	}
	return string(literal), nil
}

// clearSourceOnlyOptions clears each field that is declared with retention = RETENTION_SOURCE, at any depth.
func clearSourceOnlyOptions(message protoreflect.Message) {
	for field, value := range message.Range {
		options, _ := field.Options().(*descriptorpb.FieldOptions)
		switch {
		case options.GetRetention() == descriptorpb.FieldOptions_RETENTION_SOURCE:
			message.Clear(field)
		case field.IsMap():
			for _, entry := range value.Map().Range {
				if field.MapValue().Message() != nil {
					clearSourceOnlyOptions(entry.Message())
				}
			}
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				clearSourceOnlyOptions(value.List().Get(i).Message())
			}
		default:
			clearSourceOnlyOptions(value.Message())
		}
	}
}
