package validators_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
)

const laterSchema = importRules + `import "cloudevents/options.proto"; option go_package = "example.com/later";
message Data {
  option (cloudevents.event) = {type: "later"};
  option (buf.validate.message).oneof = {fields: ["tags", "s"]};
  repeated string tags = 1 [(buf.validate.field).repeated.items.string.min_len = 1];
  oneof choice {
    option (buf.validate.oneof).required = true;
    string s = 2;
  }
  Unruled unruled = 3;
}
message Unruled { string s = 1; }`

// A schema may be compiled against a later validate.proto than the generator's.
func TestRulesOfALaterVersionAreLeftToProtovalidate(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "later.proto"), []byte(proto3("later", laterSchema)), 0o666); err != nil {
		t.Fatal(err)
	}
	original, err := compile.Request(t.Context(), []string{dir}, []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	tags := func(data *descriptorpb.DescriptorProto) *validate.FieldRules {
		return proto.GetExtension(data.GetField()[0].GetOptions(), validate.E_Field).(*validate.FieldRules)
	}
	for name, test := range map[string]struct {
		rules func(*descriptorpb.DescriptorProto) any
		want  string
	}{
		"field": {func(data *descriptorpb.DescriptorProto) any { return tags(data) }, `rules.Delegate(m, "tags")`},
		"list":  {func(data *descriptorpb.DescriptorProto) any { return tags(data).GetRepeated() }, `rules.Delegate(m, "tags")`},
		"item": {func(data *descriptorpb.DescriptorProto) any { return tags(data).GetRepeated().GetItems().GetString() },
			`rules.Delegate(m, "tags")`},
		"message": {func(data *descriptorpb.DescriptorProto) any {
			return proto.GetExtension(data.GetOptions(), validate.E_Message)
		}, "rules.DelegateAll(m)"},
		"oneof": {func(data *descriptorpb.DescriptorProto) any {
			return proto.GetExtension(data.GetOneofDecl()[0].GetOptions(), validate.E_Oneof)
		}, "rules.DelegateAll(m)"},
	} {
		request := proto.CloneOf(original)
		data := request.GetProtoFile()[len(request.GetProtoFile())-1].GetMessageType()[0]
		unknownRule := protowire.AppendVarint(protowire.AppendTag(nil, 900, protowire.VarintType), 1)
		test.rules(data).(proto.Message).ProtoReflect().SetUnknown(unknownRule)
		response := generator.Plugin(request)
		if response.Error != nil {
			t.Fatalf("%s: %s", name, response.GetError())
		}
		code := response.GetFile()[1].GetContent()
		// The call has to be a line of its own, which no absent field skips.
		if !regexp.MustCompile(`\t(return )?` + regexp.QuoteMeta(test.want) + "\n").MatchString(code) {
			t.Errorf("%s: want %s in\n%s", name, test.want, code)
		}
		if strings.Contains(code, "validUnruled") {
			t.Errorf("%s: a message that reaches no rule got code:\n%s", name, code)
		}
	}
}
