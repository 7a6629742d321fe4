package validators_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/validators/internal/oracle"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of the random schemas")
	messages = flag.Int("messages", 25, "the number of messages in each random schema")
	rules    = flag.Int("rules", 40, "the number of random CEL rules")
)

const shortRule = `syntax = "proto2";
package predefined;
import "buf/validate/validate.proto";
extend buf.validate.StringRules {
  optional bool short = 1001 [(buf.validate.predefined).cel = {id: "short" expression: "!rule || size(this) < 3"}];
}`

// eventOn returns a file with the one event, Sample, whose payload is a message of another file.
func eventOn(name, imported, payload string) string {
	return fmt.Sprintf(`syntax = "proto3";
package %s;
import "cloudevents/options.proto";
import %q;
message Sample {
  option (cloudevents.event) = {type: %[1]q source: "/test" data_field: "data"};
  %[3]s data = 1;
}`, name, imported, payload)
}

func generate(t *testing.T, m *scratch.Module, parameter string, targets ...string) {
	t.Helper()
	if err := m.Generate(parameter, targets...); err != nil {
		t.Fatal(err)
	}
}

func copyInto(t *testing.T, m *scratch.Module, dir string, files ...string) {
	t.Helper()
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		m.Write(dir+"/"+filepath.Base(file), string(content))
	}
}

func TestRandomSchemasAgreeWithProtovalidate(t *testing.T) {
	m := scratch.New(t)
	m.Write("predefined/short.proto", shortRule)
	generate(t, m, "", "predefined")
	random := oracle.NewRandom(*seed)
	for _, schema := range []struct{ name, syntax, level, eventPackage, eventLevel string }{
		{"open2", "proto2", "API_OPEN", "open2", "API_OPEN"},
		{"open3", "proto3", "API_OPEN", "open3", "API_OPEN"},
		{"hybrid", "2023", "API_HYBRID", "hybrid", "API_HYBRID"},
		{"opaque", "2023", "API_OPAQUE", "opaque", "API_OPAQUE"},
		// The plugin is told a wrong API level for the messages of these two.
		{"opendep", "proto2", "API_OPEN", "useopen", "API_OPAQUE"},
		{"opaquedep", "proto3", "API_OPAQUE", "useopaque", "API_OPEN"},
	} {
		types, event := schema.name+"/types.proto", schema.eventPackage+"/event.proto"
		m.Write(types, schemaWriter{random, schema.syntax, *messages}.file(schema.name))
		m.Write(event, eventOn(schema.eventPackage, types, "."+schema.name+".Each"))
		generate(t, m, "default_api_level="+schema.level, types)
		generate(t, m, "default_api_level="+schema.eventLevel, event)
	}
	writeCELSchema(t, m)
	writeRandomCELSchema(t, m, random, *rules)
	copyInto(t, m, "oracle", "internal/oracle/oracle.go", "internal/oracle/random.go")
	copyInto(t, m, "agree", "testdata/agree_test.go")
	m.CopyInternal("randompb")
	m.Go("vet", "./...")
	t.Log(m.Go("test", "-vet=off", "-v", "./agree"))
	t.Log(m.Go("test", "-vet=off", "-v", "-tags=protoopaque", "-run=TestAgree/hybrid", "./agree"))
}
