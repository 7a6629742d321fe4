// This test runs in a module whose events were generated before some of their messages changed.
package changed_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	"example.com/scratch/boxed"
	"example.com/scratch/broken"
	"example.com/scratch/dep"
	"example.com/scratch/dividing"
	"example.com/scratch/grown"
	"example.com/scratch/hadnone"
	"example.com/scratch/hadsome"
	"example.com/scratch/legacy"
	"example.com/scratch/stale"
	"example.com/scratch/vendored"
	"example.com/scratch/wellknown"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

func wantViolation(t *testing.T, err error, path string) {
	t.Helper()
	invalid, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok || protovalidate.FieldPathString(invalid.Violations[0].Proto.GetField()) != path {
		t.Errorf("got %v, want a violation at %s", err, path)
	}
}

func TestRuleGainedByADependencyIsHonoured(t *testing.T) {
	wantViolation(t, hadnone.NewSampleEvent(&hadnone.Data{Address: &dep.Address{}}).Validate(), "address.zip")
	wantViolation(t, hadsome.NewSampleEvent(&hadsome.Data{Address: &dep.Address{}}).Validate(), "address.zip")

	encoded, err := hadsome.NewSampleEvent(&hadsome.Data{Address: &dep.Address{Zip: "8001"}}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	if decoded, err := hadsome.DecodeSampleEvent(encoded); err != nil || decoded.Data.GetAddress().GetZip() != "8001" {
		t.Errorf("the new field came back as %v, %v", decoded, err)
	}
	encoded.Data = []byte(`{"address": {"city": "Zurich"}}`)
	_, err = hadsome.DecodeSampleEvent(encoded)
	wantViolation(t, err, "address.zip")
}

func TestRuleThatCannotBeCheckedIsNotSkipped(t *testing.T) {
	err := stale.NewSampleEvent(&stale.Data{}).Validate()
	if err == nil || !strings.Contains(err.Error(), "stale.Inner.s has validation rules") || !strings.Contains(err.Error(), "regenerate") {
		t.Errorf("got %v, want to be told to regenerate", err)
	}
}

// The events were generated for rules that compile, or for none. Both faults are the receiver's.
func TestReceiversOwnFaultIsRetriedAndLogged(t *testing.T) {
	mux := runtime.NewMux()
	stale.ReceiveSample(mux, func(context.Context, *stale.SampleEvent) error { return nil })
	broken.ReceiveSample(mux, func(context.Context, *broken.SampleEvent) error { return nil })
	for eventType, cause := range map[string]string{"stale": "regenerate", "broken": "compilation error"} {
		e := &runtime.Event{Data: []byte("{}")}
		e.SpecVersion, e.ID, e.Source, e.Type = "1.0", "1", "/test", eventType
		err := mux.Handle(t.Context(), e)
		_, blamesEvent := errors.AsType[*runtime.InvalidEventError](err)
		if blamesEvent || runtime.IsPermanent(err) || !runtime.ShouldRetry(e, err) {
			t.Errorf("%s: got %v, want an error that is retried", eventType, err)
		}

		var log strings.Builder
		request, response := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
		if err := cehttp.WriteRequest(request, e); err != nil {
			t.Fatal(err)
		}
		cehttp.NewHandler(mux, cehttp.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))).ServeHTTP(response, request)
		if response.Code != http.StatusInternalServerError {
			t.Errorf("%s: got status %d, want 500", eventType, response.Code)
		}
		if !strings.Contains(log.String(), "the fault is in the program") || !strings.Contains(log.String(), cause) {
			t.Errorf("%s: the log does not name the fault and %q: %s", eventType, cause, &log)
		}
	}
}

func TestExpressionThatFailsOnOnePayloadBlamesTheEvent(t *testing.T) {
	e := &runtime.Event{Data: []byte(`{"n": 0}`)}
	e.SpecVersion, e.ID, e.Source, e.Type = "1.0", "1", "/test", "dividing"
	_, err := dividing.DecodeSampleEvent(e)
	if _, failed := errors.AsType[*protovalidate.RuntimeError](err); !failed || runtime.ShouldRetry(e, err) {
		t.Errorf("got %v, want a division by zero that is not retried", err)
	}
}

func TestPGVRulesAreCheckedByTheMessagesOwnValidator(t *testing.T) {
	// Only Item has a validator, so it has to be found inside the payload.
	for path, payload := range map[string]*legacy.Data{
		"one":     {One: &legacy.Item{}},
		"list":    {List: []*legacy.Item{{Name: "a"}, {}}},
		"by_name": {ByName: map[string]*legacy.Item{"a": {}}},
	} {
		err := legacy.NewSampleEvent(payload).Validate()
		if !errors.Is(err, legacy.ErrNoName) || !strings.Contains(err.Error(), "data: "+path+": ") {
			t.Errorf("got %v, want the validator's error at %s", err, path)
		}
	}
	e, err := legacy.NewSampleEvent(&legacy.Data{One: &legacy.Item{Name: "a"}}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	e.Data = []byte(`{"one": {}}`)
	if _, err := legacy.DecodeSampleEvent(e); !errors.Is(err, legacy.ErrNoName) || runtime.ShouldRetry(e, err) {
		t.Errorf("decoding gave %v, want the validator's error, and no retry", err)
	}
}

func TestPayloadsWithoutRulesAreValid(t *testing.T) {
	if err := errors.Join(grown.NewSampleEvent(&grown.Data{}).Validate(),
		wellknown.NewSampleEvent(&structpb.Struct{}).Validate()); err != nil {
		t.Error(err)
	}
}

func TestRuleInAPackageThatCannotBeImported(t *testing.T) {
	box := &vendored.Box{}
	if err := protojson.Unmarshal([]byte(`{"secrets": [{"s": "x"}, {}]}`), box); err != nil {
		t.Fatal(err)
	}
	wantViolation(t, boxed.NewSampleEvent(box).Validate(), "secrets[1].s")
}
