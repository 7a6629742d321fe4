package messages_test

import (
	"os"
	"path/filepath"
	"testing"

	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/compile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/messages"
)

var schemas = map[string]string{
	"options.proto": `// A licence, which comes before the header.
syntax = "proto3"; import "google/protobuf/descriptor.proto"; option go_package = "example.com/options"; option deprecated = true;
message Note {
  string kept = 1; string dropped = 2 [retention = RETENTION_SOURCE];
  repeated Note list = 3; map<string, Note> notes = 4; map<string, string> texts = 5;
}
extend google.protobuf.MessageOptions { Note note = 50000; string secret = 50001 [retention = RETENTION_SOURCE]; }`,
	"user.proto": `syntax = "proto3"; import public "options.proto"; option go_package = "example.com/user";
// _rawDesc = "" +
message User {
  option (secret) = "s";
  option (note) = {
    kept: "é\n\"placeholder #0\"" dropped: "d" list: {dropped: "d"}
    notes: {key: "k" value: {kept: "k" dropped: "d"}} texts: {key: "k" value: "v"}
  };
  optional string name = 1;
}`,
	"empty.proto": `edition = "2023"; option go_package = "example.com/empty";`,
}

func TestOutputIsThatOfProtocGenGo(t *testing.T) {
	dir := t.TempDir()
	for name, text := range schemas {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	request, err := compile.Request(t.Context(), []string{dir}, []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	for _, parameter := range []string{"", "default_api_level=API_HYBRID", "module=example.com,annotate_code=true"} {
		request.Parameter = &parameter
		newPlugin := func() *protogen.Plugin {
			plugin, err := protogen.Options{}.New(proto.CloneOf(request))
			if err != nil {
				t.Fatal(err)
			}
			return plugin
		}
		reference := newPlugin()
		for _, file := range reference.Files {
			if file.Generate {
				gengo.GenerateFile(reference, file)
			}
		}
		want := reference.Response()
		got, err := messages.Respond(newPlugin())
		if err != nil || len(want.GetFile()) < len(schemas) || !proto.Equal(got, want) {
			t.Errorf("with %q: %v\ngot  %v\nwant %v", parameter, err, got, want)
		}
	}
}
