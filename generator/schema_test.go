package generator_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/options"
)

func loadGolden(t *testing.T) *generator.Schema {
	t.Helper()
	schema, err := generator.Load(t.Context(), generator.Input{Paths: []string{"../testdata/golden"}, ImportPaths: []string{"../testdata"}})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func loadText(t *testing.T, text string) *generator.Schema {
	t.Helper()
	m := scratch.New(t)
	m.Write("a.proto", text)
	schema, err := generator.Load(t.Context(), generator.Input{Paths: []string{filepath.Join(m.Dir, "a.proto")}})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// dynamicCopy returns a generated message as a payload of the loaded schema.
func dynamicCopy(t *testing.T, eventType *generator.EventType, message proto.Message) proto.Message {
	t.Helper()
	payload := eventType.NewPayload()
	wire, err := proto.Marshal(message)
	if err = errors.Join(err, proto.Unmarshal(wire, payload)); err != nil {
		t.Fatal(err)
	}
	return payload
}

func TestLoadedSchemaGivesTheEventsAndErrorsOfGeneratedCode(t *testing.T) {
	schema := loadGolden(t)
	fixed := []runtime.EventOption{runtime.WithID("1"), runtime.WithTime(scannedAt)}
	settings, _ := structpb.NewStruct(map[string]any{"a": []any{1, "b"}})
	withoutScan, shortCode := parcel(), parcel()
	withoutScan.Scan, shortCode.Code = nil, "P"
	for name, test := range map[string]struct {
		eventType string
		payload   proto.Message
		opts      []runtime.EventOption
		generated cetest.Event
	}{
		"templates":    {options.ParcelScannedEventType, parcel(), nil, options.NewParcelScannedEvent(parcel())},
		"unset parent": {options.ParcelScannedEventType, withoutScan, fixed, options.NewParcelScannedEvent(withoutScan, fixed...)},
		"broken rule":  {options.ParcelScannedEventType, shortCode, nil, options.NewParcelScannedEvent(shortCode)},
		"data field":   {options.SettingsChangedEventType, settings, fixed, options.NewSettingsChangedEvent(settings, fixed...)},
		"binary, with parameters": {
			options.AuditEventType, &options.AuditEvent{Note: "n"},
			append([]runtime.EventOption{runtime.WithExtension("region", "eu"), runtime.WithExtension("range", "7")}, fixed...),
			options.NewAuditEvent(&options.AuditEvent{Note: "n"}, "eu", 7, fixed...),
		},
	} {
		t.Run(name, func(t *testing.T) {
			eventType := schema.Lookup(test.eventType)[0]
			payload := dynamicCopy(t, eventType, test.payload)
			got, err := eventType.New(payload, test.opts...)
			want, wantErr := test.generated.Encode()
			if wantErr != nil {
				wantError(t, err, wantErr.Error())
				return
			} else if err != nil {
				t.Fatal(err)
			}
			gotJSON, _ := got.MarshalJSON()
			if wantJSON, _ := want.MarshalJSON(); !bytes.Equal(gotJSON, wantJSON) {
				t.Errorf("got  %s\nwant %s", gotJSON, wantJSON)
			}
			if decoded, err := schema.Match(want).Decode(want); err != nil || !proto.Equal(decoded, payload) {
				t.Errorf("decoded %v, %v", decoded, err)
			}
		})
	}
}

func TestExampleOfEveryGoldenEventIsValid(t *testing.T) {
	for _, eventType := range loadGolden(t).Events() {
		payload, opts := eventType.Example()
		if _, err := eventType.New(payload, opts...); err != nil {
			t.Error(err)
		}
		text, err := eventType.PayloadJSON(payload)
		if err != nil {
			t.Fatal(err)
		}
		if parsed, err := eventType.ParsePayload(text); err != nil || !proto.Equal(parsed, payload) {
			t.Errorf("%s gave %v, %v", text, parsed, err)
		}
	}
}

func TestLoadedSchemaRefusesBadPayloads(t *testing.T) {
	eventType := loadGolden(t).Lookup("com.example.parcel.scanned.v1")[0]
	_, err := eventType.ParsePayload([]byte(`{"kode": "PX-88"}`))
	wantError(t, err, "kode")
	_, err = eventType.ParsePayload([]byte(`{"state": "STATE_LOST"}`))
	wantError(t, err, "STATE_LOST")
	_, err = eventType.New(parcel())
	wantError(t, err, "NewPayload")
}

func TestRegisterTypesLetsAnAnyHoldAMessageOfTheSchema(t *testing.T) {
	schema := loadText(t, `syntax = "proto3"; package registered;
import "cloudevents/options.proto"; import "google/protobuf/any.proto";
message Wrapped { option (cloudevents.event) = {type: "w" source: "/s"}; google.protobuf.Any inner = 1; }
message Note { string text = 1; }`)
	if err := errors.Join(schema.RegisterTypes(), schema.RegisterTypes()); err != nil {
		t.Fatal(err)
	}
	const text = `{"inner":{"@type":"type.googleapis.com/registered.Note","text":"a"}}`
	eventType := schema.Events()[0]
	payload, err := eventType.ParsePayload([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if e, err := eventType.New(payload); err != nil || string(e.Data) != text {
		t.Errorf("got %v, %v", e, err)
	}
}
