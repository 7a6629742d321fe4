//go:build interop

package conformance_test

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dave/jennifer/jen"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

const casesDir = "buf/validate/conformance/cases"

// Events beside their payloads know the API level, and those in another package do not.
var eventDirs = map[string]string{"local": casesDir, "remote": "remote"}

func TestInteropConformanceSuite(t *testing.T) {
	s, m := readSuite(t), scratch.New(t)
	var payloads []string
	refusals := jen.Dict{}
	for _, name := range slices.Sorted(maps.Keys(s.compiles)) {
		if s.compiles[name] {
			payloads = append(payloads, name)
			continue
		}
		_, err := generator.Validators(s.plugin(t, casesDir, name))
		if err == nil || !strings.Contains(err.Error(), "does not compile") {
			t.Fatalf("%s has a rule that does not compile, but the generator says %v", name, err)
		}
		refusals[jen.Lit(name)] = jen.Lit(err.Error())
	}
	for _, dir := range eventDirs {
		generate(t, m, s.plugin(t, dir, payloads...), dir == casesDir, refusals)
	}
	copyInto(t, m, "harness/harness.proto", "executor/executor.go")
	if err := m.Generate("", "harness"); err != nil {
		t.Fatal(err)
	}
	executor := filepath.Join(m.Dir, "execute")
	m.Go("build", "-o", executor, "./executor")

	for variant := range eventDirs {
		output, err := harness(t, "--strict_error", "--strict_message", "--timeout=1m", executor, variant).CombinedOutput()
		want := fmt.Sprintf("PASS (failed: 0, skipped: 0, passed: %d, total: %[1]d)", s.cases)
		if err != nil || !strings.Contains(string(output), want) {
			t.Fatalf("%s: %v; want %s\n%s", variant, err, want, output)
		}
		var proved, valid int
		for line := range strings.Lines(string(output)) {
			var some, of int
			if _, err := fmt.Sscanf(line, "proved %d of %d", &some, &of); err == nil {
				proved, valid = proved+some, valid+of
			}
		}
		t.Logf("%s: %d cases pass; %d of the %d valid ones needed no call to protovalidate", variant, s.cases, proved, valid)
		// Much of the rest tests predefined rules, which only protovalidate evaluates.
		if proved <= valid/2 {
			t.Errorf("%s: too few cases were proved by generated code", variant)
		}
	}
}

// plugin returns a request for a file in dir, which has an event for each of the payloads.
func (s suite) plugin(t *testing.T, dir string, payloads ...string) *protogen.Plugin {
	options := protodesc.ToFileDescriptorProto(cloudevents.File_cloudevents_options_proto)
	events := &descriptorpb.FileDescriptorProto{Name: new(dir + "/events.proto"), Syntax: new("proto3"),
		Dependency: []string{options.GetName()}}
	for i, payload := range payloads {
		event := &descriptorpb.DescriptorProto{
			Name: new(fmt.Sprint("Case", i)),
			Field: []*descriptorpb.FieldDescriptorProto{{Name: new("data"), Number: new(int32(1)),
				Type: descriptorpb.FieldDescriptorProto_TYPE_MESSAGE.Enum(), TypeName: new("." + payload)}},
			Options: &descriptorpb.MessageOptions{},
		}
		proto.SetExtension(event.GetOptions(), cloudevents.E_Event, &cloudevents.EventOptions{Type: payload, DataField: "data"})
		events.MessageType = append(events.MessageType, event)
	}
	parameters := []string{"paths=source_relative",
		"Mbuf/validate/validate.proto=buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"}
	for _, file := range append(slices.Clip(s.files), events) {
		if name := file.GetName(); isCase(name) || file == events {
			parameters = append(parameters, fmt.Sprintf("M%s=%s/%s;%s", name, scratch.Path, path.Dir(name), path.Base(path.Dir(name))))
		}
		if file != events {
			events.Dependency = append(events.Dependency, file.GetName())
		}
	}
	plugin, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{events.GetName()},
		ProtoFile:      append(slices.Clip(s.files), options, events),
		Parameter:      new(strings.Join(parameters, ",")),
	})
	if err != nil {
		t.Fatal(err)
	}
	return plugin
}

func isCase(file string) bool { return strings.HasPrefix(file, casesDir) }

// generate writes the validators, and Validators, which has one or a refusal for each message.
// It leaves out the events' API and codecs, which would only take long to compile.
func generate(t *testing.T, m *scratch.Module, plugin *protogen.Plugin, withMessages bool, refusals jen.Dict) {
	functions, err := generator.Validators(plugin)
	if err != nil {
		t.Fatal(err)
	}
	byName := maps.Clone(refusals)
	for payload, function := range functions {
		byName[jen.Lit(string(payload))] = jen.Id(function)
	}
	file := plugin.FilesByPath[plugin.Request.GetFileToGenerate()[0]]
	out := jen.NewFile(string(file.GoPackageName))
	out.Var().Id("Validators").Op("=").Map(jen.String()).Any().Values(byName)
	if err := out.Render(plugin.NewGeneratedFile(file.GeneratedFilenamePrefix+".go", file.GoImportPath)); err != nil {
		t.Fatal(err)
	}
	for _, source := range plugin.Files {
		if withMessages && source != file && isCase(source.Desc.Path()) {
			gengo.GenerateFile(plugin, source)
		}
	}
	response := plugin.Response()
	if response.Error != nil {
		t.Fatal(response.GetError())
	}
	for _, generated := range response.GetFile() {
		m.Write(generated.GetName(), generated.GetContent())
	}
}

// copyInto writes each file of the module from the one with the same base name in testdata.
func copyInto(t *testing.T, m *scratch.Module, names ...string) {
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join("testdata", path.Base(name)))
		if err != nil {
			t.Fatal(err)
		}
		m.Write(name, string(content))
	}
}
