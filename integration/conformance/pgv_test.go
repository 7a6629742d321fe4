package conformance_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/bench/benchpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl"
)

const pgvSchema = `syntax = "proto3";
import "buf/validate/validate.proto";
import "cloudevents/options.proto";
import "google/protobuf/timestamp.proto";
import "validate/validate.proto";
option go_package = "example.com/pgv";
message Event { option (cloudevents.event).type = "event"; map<string, Inner> inner = 1; }
message Inner { %s }`

func TestPGVRulesAreEnforcedUnlessMigrated(t *testing.T) {
	pgvModule, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "github.com/envoyproxy/protoc-gen-validate").Output()
	if err != nil {
		t.Fatal(err)
	}
	const old, migrated = "(validate.rules).", "(buf.validate.field)."
	field := func(fieldType string, options ...string) string {
		return fmt.Sprintf("%s f = 1 [%s];", fieldType, strings.Join(options, ", "))
	}
	const timestamp = "google.protobuf.Timestamp"
	for _, test := range []struct {
		body     string
		enforced bool
	}{
		{field("string", old+"string.email = true"), true},
		{field("string", old+"string.email = true", migrated+"required = true"), true},
		{field("string", old+"string.min_len = 2", migrated+"string.min_len = 1"), true},
		{field("string", old+"string.min_len = 1", old+"string.max_len = 2", migrated+"string = {min_len: 1 max_len: 2}"), false},
		{field("Inner", old+"message.required = true"), true},
		{field("Inner", old+"message.required = true", migrated+"required = true"), false},
		{field(timestamp, old+"timestamp.required = true", migrated+"timestamp.lt_now = true"), true},
		{field(timestamp, old+"timestamp = {required: true lt_now: true}", migrated+"required = true",
			migrated+"timestamp.lt_now = true"), false},
		{"oneof o { option (validate.required) = true; string f = 1; }", true},
		{"oneof o { option (validate.required) = false; string f = 1; }", false},
		{"option (validate.disabled) = true;" + field("string", old+"string.email = true"), false},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "pgv.proto"), fmt.Appendf(nil, pgvSchema, test.body), 0o666); err != nil {
			t.Fatal(err)
		}
		input := generator.Input{Paths: []string{dir}, ImportPaths: []string{dir, strings.TrimSpace(string(pgvModule))}}
		request, err := generator.Compile(t.Context(), input)
		if err != nil {
			t.Fatal(err)
		}
		response := generator.Plugin(request)
		if response.Error != nil || strings.Contains(response.String(), "ceimpl.WithPGV(") != test.enforced {
			t.Errorf("%s: want enforced to be %t; error: %q", test.body, test.enforced, response.GetError())
		}
	}
}

type acceptAll struct{}

func (acceptAll) Validate(proto.Message) error { return nil }

func TestPGVErrorNamesTheFieldInBoundedText(t *testing.T) {
	validator, payload := ceimpl.WithPGV(acceptAll{}), benchpb.SampleRollout(250)
	if err := validator.Validate(payload); err != nil {
		t.Fatal(err)
	}
	payload.Root.Probe = &benchpb.Rollout_Probe{Target: &benchpb.Rollout_Probe_Port{Port: 70000}}
	err := validator.Validate(payload)
	_, ok := errors.AsType[benchpb.RolloutValidationError](err)
	if !ok || !strings.HasPrefix(err.Error(), "Root.Probe.Port: value must be") {
		t.Errorf("got %v, want the generated error for the port", err)
	}
	for range 2000 {
		payload.Root = &benchpb.Rollout_Component{Host: "a", Parts: map[string]*benchpb.Rollout_Component{"part": payload.GetRoot()}}
	}
	if text := validator.Validate(payload).Error(); len(text) > 600 || !strings.HasSuffix(text, "65535") {
		t.Errorf("got %d bytes of text, want few that end in the reason: %.600s", len(text), text)
	}
}
