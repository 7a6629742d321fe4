// Package generate_test times the generator. It runs in a process of its own, because
// the large schemas that it leaves in memory would distort the other benchmarks.
package generate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
)

const schemaHeader = `syntax = "proto3";
package load.v1;
import "buf/validate/validate.proto";
import "cloudevents/options.proto";
import "google/protobuf/timestamp.proto";
option go_package = "example.com/load";
message Party { string id = 1 [(buf.validate.field).string.uuid = true]; string email = 2 [(buf.validate.field).string.email = true]; }
enum Level { LEVEL_UNSPECIFIED = 0; LEVEL_HIGH = 1; }
`

const schemaEvent = `
// Something happened for the %[1]dth time.
message Thing%[1]dChanged {
  option (cloudevents.event) = {type: "com.example.thing%[1]d.changed.v1" source: "/things/{owner.id}" subject: "{id}" time_field: "at"};
  string id = 1 [(buf.validate.field).string.uuid = true];
  string name = 2 [(buf.validate.field).string = {min_len: 1 max_len: %[1]d}];
  int64 amount = 3 [(buf.validate.field).int64.gt = 0];
  Level level = 4;
  Party owner = 5 [(buf.validate.field).required = true];
  repeated string tags = 6;
  map<string, string> labels = 7;
  google.protobuf.Timestamp at = 8;
}
`

// BenchmarkGenerate times a plugin from request to response, for one file of events.
func BenchmarkGenerate(b *testing.B) {
	usual, tenfold := requestFor(b, 400), requestFor(b, 4000)
	b.Run("400-events/ours", generation(generator.Plugin, usual, 1))
	b.Run("400-events/protoc-gen-go", generation(protocGenGo, usual, 1))
	b.Run("4000-events/ours", generation(generator.Plugin, tenfold, 1))
	b.Run("4000-events/ours-400-ten-times", generation(generator.Plugin, usual, 10))
	b.Run("4000-events-with-messages/ours", generation(generator.PluginWithMessages, tenfold, 1))
	b.Run("4000-events-with-messages/ours-400-ten-times", generation(generator.PluginWithMessages, usual, 10))
}

type plugin func(*pluginpb.CodeGeneratorRequest) *pluginpb.CodeGeneratorResponse

// generation returns a benchmark in which one operation answers the request so many times.
func generation(answer plugin, request *pluginpb.CodeGeneratorRequest, times int) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			for range times {
				if response := answer(request); response.Error != nil {
					b.Fatal(response.GetError())
				}
			}
		}
	}
}

func requestFor(b *testing.B, events int) *pluginpb.CodeGeneratorRequest {
	var schema strings.Builder
	schema.WriteString(schemaHeader)
	for i := range events {
		fmt.Fprintf(&schema, schemaEvent, i+1)
	}
	path := filepath.Join(b.TempDir(), "load.proto")
	if err := os.WriteFile(path, []byte(schema.String()), 0o666); err != nil {
		b.Fatal(err)
	}
	request, err := generator.Compile(b.Context(), generator.Input{Paths: []string{path}})
	if err != nil {
		b.Fatal(err)
	}
	return request
}

func protocGenGo(request *pluginpb.CodeGeneratorRequest) *pluginpb.CodeGeneratorResponse {
	plugin, err := protogen.Options{}.New(request)
	if err != nil {
		return &pluginpb.CodeGeneratorResponse{Error: new(err.Error())}
	}
	gengo.GenerateFile(plugin, plugin.FilesByPath[request.GetFileToGenerate()[0]])
	return plugin.Response()
}
