package fingerprint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

const schema = `syntax = "proto2";
import "buf/validate/validate.proto";
message Root {
  optional Branch branch = 1;
  map<string, int32> counts = 2;
}
message Branch {
  optional Leaf leaf = 1;
  optional Root root = 2;
}
message Leaf {
  option (buf.validate.message).cel_expression = "true";
  optional string name = 1 [default = "a", (buf.validate.field).string = {min_len: 1, max_len: 9}];
  oneof choice {
    option (buf.validate.oneof).required = true;
    Size size = 2;
  }
  extensions 100 to 199;
}
enum Size { SMALL = 1; }
`

// compiled returns the descriptors of source, that file last.
func compiled(t *testing.T, source string) []*descriptorpb.FileDescriptorProto {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.proto")
	if err := os.WriteFile(path, []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	request, err := generator.Compile(t.Context(), generator.Input{Paths: []string{path}})
	if err != nil {
		t.Fatal(err)
	}
	return request.GetProtoFile()
}

func link(t *testing.T, files []*descriptorpb.FileDescriptorProto) protoreflect.MessageDescriptors {
	t.Helper()
	linked, err := protodesc.NewFiles(&descriptorpb.FileDescriptorSet{File: files})
	if err != nil {
		t.Fatal(err)
	}
	last, _ := linked.FindFileByPath(files[len(files)-1].GetName())
	return last.Messages()
}

func TestWhatChangesAFingerprint(t *testing.T) {
	original := link(t, compiled(t, schema)).ByName("Root")
	for _, c := range []struct {
		old, new     string
		deep, fields bool
	}{
		{"message Leaf {", "// A comment.\nmessage Leaf { option deprecated = true;", false, false},
		{"message Root", "option go_package = 'elsewhere'; message Unrelated {} message Root", false, false},
		{".string = {min_len: 1, max_len: 9}", ".string.max_len = 9, deprecated = true, (buf.validate.field).string.min_len = 1", false, false},

		{"max_len: 9", "max_len: 8", true, false},
		{`"true"`, `"false"`, true, false},
		{"required = true", "required = false", true, false},
		{`default = "a"`, `default = "b"`, true, false},
		{`default = "a"`, `default = "a", json_name = "n"`, true, false},
		{"extensions 100", "optional bool added = 3; extensions 100", true, false},
		{"to 199", "to 299", true, false},
		{"SMALL = 1;", "SMALL = 1; LARGE = 2;", true, false},
		{"optional Root root", "required Root root", true, false},

		{"branch = 1", "branch = 3", true, true},
		{"branch = 1", "twig = 1", true, true},
		{"optional Branch", "repeated Branch", true, true},
		{"optional Branch branch = 1;", "oneof one { Branch branch = 1; }", true, true},
		{"<string, int32>", "<string, int64>", true, true},
	} {
		changed := link(t, compiled(t, strings.Replace(schema, c.old, c.new, 1))).ByName("Root")
		deep, fields := fingerprint.Of(changed) != fingerprint.Of(original), fingerprint.OfFields(changed) != fingerprint.OfFields(original)
		if deep != c.deep || fields != c.fields {
			t.Errorf("%s: Of changed: %t, OfFields changed: %t", c.new, deep, fields)
		}
	}
}

func TestACycleMayBeEnteredAnywhere(t *testing.T) {
	files := compiled(t, schema)
	first, second := link(t, files), link(t, files)
	root, branch := fingerprint.Of(first.ByName("Root")), fingerprint.Of(second.ByName("Branch"))
	if root == branch || root != fingerprint.Of(second.ByName("Root")) || branch != fingerprint.Of(first.ByName("Branch")) {
		t.Error("the order of calls matters")
	}
}

func TestCompiledAndLinkedAgree(t *testing.T) {
	source, err := os.ReadFile("../../../examples/orders/proto/shop/v1/orders.proto")
	if err != nil {
		t.Fatal(err)
	}
	linked := new(shopv1.OrderCreated).ProtoReflect().Descriptor()
	if fingerprint.Of(link(t, compiled(t, string(source))).ByName(linked.Name())) != fingerprint.Of(linked) {
		t.Error("the fingerprints differ")
	}
}

// Some versions of protoc write a record for each part of an option.
func TestAnOptionMayComeInParts(t *testing.T) {
	files := compiled(t, schema)
	whole := fingerprint.Of(link(t, files).ByName("Leaf"))
	var parts [][]byte
	for _, rules := range []validate.StringRules_builder{{MaxLen: proto.Uint64(9)}, {MinLen: proto.Uint64(1)}} {
		options := new(descriptorpb.FieldOptions)
		proto.SetExtension(options, validate.E_Field, validate.FieldRules_builder{String: rules.Build()}.Build())
		part, _ := proto.Marshal(options)
		parts = append(parts, part)
	}
	name := files[len(files)-1].GetMessageType()[2].GetField()[0]
	name.Options.Reset()
	name.Options.ProtoReflect().SetUnknown(slices.Concat(parts...))
	if fingerprint.Of(link(t, files).ByName("Leaf")) != whole {
		t.Error("the fingerprints differ")
	}
}

func TestPredefinedRulesMayComeInAnyOrder(t *testing.T) {
	with := func(numbers ...protowire.Number) uint64 {
		files := compiled(t, schema)
		options := files[len(files)-1].GetMessageType()[2].GetField()[0].GetOptions()
		rules := proto.GetExtension(options, validate.E_Field).(*validate.FieldRules).GetString().ProtoReflect()
		for _, number := range numbers {
			rules.SetUnknown(append(protowire.AppendTag(rules.GetUnknown(), number, protowire.VarintType), 1))
		}
		return fingerprint.Of(link(t, files).ByName("Leaf"))
	}
	if both := with(1100, 1200); both != with(1200, 1100) || both == with(1100) {
		t.Error("the order of the rules matters, or one of them does not")
	}
}

func TestSharedTypesAreHashedOnce(t *testing.T) {
	const length = 300
	source := "syntax = 'proto3'; message M0 {}"
	for i := 1; i <= length; i++ {
		source += fmt.Sprintf("message M%d { M%d a = 1; M%[2]d b = 2; }", i, i-1)
	}
	messages := link(t, compiled(t, source))
	next := 0
	if allocations := testing.AllocsPerRun(length, func() { fingerprint.Of(messages.Get(next)); next++ }); allocations > 100 {
		t.Errorf("one more message takes %v allocations", allocations)
	}
}
