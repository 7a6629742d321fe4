package generator_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"buf.build/go/protovalidate"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/opaque"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/options"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/proto2"
)

var scannedAt = time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC)

func parcel() *options.ParcelScanned {
	return &options.ParcelScanned{
		Code: "PX-88", State: options.ParcelScanned_STATE_INBOUND, Grams: proto.Int32(0),
		Scan: &options.ParcelScanned_Scan{Dock: "a/b c:é", Sequence: 1 << 60, At: timestamppb.New(scannedAt)},
	}
}

func encode(t *testing.T, e cetest.Event) *runtime.Event {
	t.Helper()
	encoded, err := e.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("error = %v, want one with %q", err, text)
		}
	}
}

func TestConstructorFillsInTemplates(t *testing.T) {
	e := encode(t, options.NewParcelScannedEvent(parcel()))
	for _, check := range [][2]string{
		{e.ID, "PX-88-1152921504606846976"},
		{e.Source, "/depot/a%2Fb%20c%3A%C3%A9/scanners"},
		{e.Subject, "{STATE_INBOUND}"},
		{e.Type, "com.example.parcel.scanned.v2"},
		{e.SpecVersion, "1.0"},
		{e.DataSchema, "https://example.com/schemas/parcel"},
		{e.DataContentType, "application/json"},
		{e.Time.String(), scannedAt.String()},
		{e.Extensions.String(), `{"grams":"0" "partitionkey":"PX-88" "region":"eu"}`},
	} {
		if check[0] != check[1] {
			t.Errorf("got %s, want %s", check[0], check[1])
		}
	}
}

func TestIDAndTimeAreFixedOnce(t *testing.T) {
	before := time.Now()
	e := options.NewHeartbeatEvent(&options.AuditEvent_Heartbeat{})
	if id, err := uuid.Parse(e.ID); err != nil || id.Version() != 7 || e.Time.Before(before) || e.Source != "/depot" {
		t.Errorf("attributes = %+v", e.Attributes)
	}
	if again := encode(t, e); again.ID != e.ID || !again.Time.Equal(e.Time) || e.Raw() != nil {
		t.Errorf("Encode gave %+v", again.Attributes)
	}
}

func TestEmptyOrUnsetPlaceholderMakesTheEventInvalid(t *testing.T) {
	noGrams, noScan, noDock := parcel(), parcel(), parcel()
	noGrams.Grams, noScan.Scan, noDock.Scan.Dock = nil, nil, ""
	wantError(t, options.NewParcelScannedEvent(noGrams).Validate(), "grams: ", "{grams}")
	wantError(t, options.NewParcelScannedEvent(noScan).Validate(), "id: ", "{scan.sequence}")
	wantError(t, options.NewParcelScannedEvent(noDock).Validate(), "source: ", "{scan.dock}")
	wantError(t, options.NewParcelScannedEvent(nil).Validate(), "payload is nil")
	wantError(t, proto2.NewMeterReadEvent(&proto2.MeterRead{}).Validate(), "{unit}")
	wantError(t, opaque.NewJobQueuedEvent(opaque.JobQueued_builder{Name: proto.String("x")}.Build()).Validate(), "{number}")

	byOption := options.NewParcelScannedEvent(noScan, runtime.WithID("7"), runtime.WithSource("/elsewhere"))
	afterwards := options.NewParcelScannedEvent(noGrams)
	afterwards.SetGrams(5)
	if err := errors.Join(byOption.Validate(), afterwards.Validate()); err != nil {
		t.Errorf("with the attributes set by the caller: %v", err)
	}
}

func TestPresenceAtEachAPILevel(t *testing.T) {
	reading := &proto2.MeterRead{Unit: proto.String("m3"), Detail: &proto2.MeterRead_Detail{Peak: proto.Bool(false)}}
	wantError(t, proto2.NewMeterReadEvent(reading).Validate(), "source: ", "WithSource")
	wantError(t, (&proto2.MeterReadEvent{Data: reading}).Validate(), "type: ", "New…Event")
	wantError(t, proto2.NewMeterReadEvent(reading, runtime.WithSource("/meters")).Validate(), "required", "value")
	reading.Value = proto.Int64(4)
	if e := encode(t, proto2.NewMeterReadEvent(reading, runtime.WithSource("/meters"))); e.Subject != "m3/false" {
		t.Errorf("subject = %q", e.Subject)
	}
	if e := encode(t, opaque.NewJobQueuedEvent(opaque.JobQueued_builder{Number: proto.Int32(0)}.Build())); e.Subject != "0" {
		t.Errorf("subject = %q", e.Subject)
	}
}

func TestBrokenRuleGivesProtovalidatesError(t *testing.T) {
	data := parcel()
	data.Code = ""
	var recorder cetest.Recorder
	err := options.SendParcelScanned(t.Context(), &recorder,
		options.NewParcelScannedEvent(parcel()), options.NewParcelScannedEvent(data), nil)
	violation, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok || violation.Violations[0].Proto.GetRuleId() != "string.min_len" {
		t.Errorf("Send = %v", err)
	}
	sendErr, ok := errors.AsType[*runtime.SendError](err)
	if !ok || len(sendErr.Failures) != 3 || !sendErr.Failures[0].Retryable || sendErr.Failures[1].Retryable || len(recorder.Events()) != 0 {
		t.Errorf("Send = %#v, with %d sent", err, len(recorder.Events()))
	}
}

func TestReceiversTakeEitherEncoding(t *testing.T) {
	for encoding, contentTypes := range map[runtime.Encoding][]string{
		runtime.EncodingJSON:     {"", "application/json", "Application/JSON; charset=utf-8", "application/vnd.depot+json"},
		runtime.EncodingProtobuf: {"application/protobuf", "application/x-protobuf", "application/vnd.depot+protobuf"},
	} {
		for _, contentType := range contentTypes {
			e := encode(t, options.NewParcelScannedEvent(parcel(), runtime.WithEncoding(encoding)))
			e.DataContentType = contentType
			if got, err := options.DecodeParcelScannedEvent(e); err != nil || !proto.Equal(got.Data, parcel()) || got.Raw() != e {
				t.Errorf("%q: got %v, %v", contentType, got, err)
			}
		}
	}
}

func TestDecodeRefusesForGood(t *testing.T) {
	unknownField := encode(t, options.NewParcelScannedEvent(parcel(), runtime.WithEncoding(runtime.EncodingProtobuf))).Data
	unknownField = append(unknownField, 0x78, 1)
	for want, change := range map[string]func(*runtime.Event){
		"wrong event type":         func(e *runtime.Event) { e.Type = "other" },
		"unsupported content type": func(e *runtime.Event) { e.DataContentType = "text/xml" },
		"no payload":               func(e *runtime.Event) { e.Data = nil },
		`"grams"`:                  func(e *runtime.Event) { e.Extensions.Set("grams", ceattr.String("many")) },
		"at least 3":               func(e *runtime.Event) { e.Data = []byte(`{"code":"x"}`) },
		"colour":                   func(e *runtime.Event) { e.Data = []byte(`{"code":"abc","colour":1}`) },
		"unknown field":            func(e *runtime.Event) { e.DataContentType, e.Data = "application/protobuf", unknownField },
		"not a protobuf":           func(e *runtime.Event) { e.DataContentType, e.Data = "application/protobuf", []byte{0x0A, 9} },
	} {
		e := encode(t, options.NewParcelScannedEvent(parcel()))
		change(e)
		_, err := options.DecodeParcelScannedEvent(e, runtime.RefuseUnknownFields())
		wantError(t, err, want)
		if runtime.ShouldRetry(e, err) {
			t.Errorf("%v would be retried", err)
		}
	}
}

func TestDecodeTolerates(t *testing.T) {
	e := encode(t, options.NewParcelScannedEvent(parcel()))
	e.Type, e.Data = "com.example.parcel.scanned.v1", []byte("\uFEFF{\"code\": \"x\",\r\n\"colour\": 1}\r\n")
	var got string
	mux := runtime.NewMux()
	options.ReceiveParcelScanned(mux, func(_ context.Context, e *options.ParcelScannedEvent) error {
		got = e.Data.GetCode()
		return nil
	}, runtime.SkipPayloadRules())
	if err := mux.Handle(t.Context(), e); err != nil || got != "x" {
		t.Errorf("got %q, %v", got, err)
	}

	heartbeat := encode(t, options.NewHeartbeatEvent(&options.AuditEvent_Heartbeat{}))
	heartbeat.Data = nil
	if _, err := options.DecodeHeartbeatEvent(heartbeat); err != nil {
		t.Errorf("a message without fields needs no payload: %v", err)
	}
}

func TestExtensionsKeepTheirTypesThroughText(t *testing.T) {
	sent := options.NewAuditEvent(&options.AuditEvent{}, "us", -3)
	sent.SetUrgent(false)
	sent.SetSeal([]byte{0xFB, 0xFF})
	sent.SetManualURI("urn:manual:1")
	sent.SetX2fa(scannedAt)
	e := encode(t, sent)
	for name, value := range e.Extensions.All() {
		e.Extensions.Set(name, ceattr.String(value.String()))
	}

	var got *options.AuditCloudEvent
	got, err := options.DecodeAuditEvent(e)
	if err != nil {
		t.Fatal(err)
	}
	urgent, hasUrgent := got.Urgent()
	seal, _ := got.Seal()
	manual, _ := got.ManualURI()
	when, _ := got.X2fa()
	_, hasDataref := got.Dataref()
	if got.Region() != "us" || got.Range() != -3 || urgent || !hasUrgent || hasDataref ||
		!bytes.Equal(seal, []byte{0xFB, 0xFF}) || manual != "urn:manual:1" || !when.Equal(scannedAt) {
		t.Errorf("extensions = %v", got.Extensions)
	}
	if value, _ := encode(t, got).Extensions.Get("range"); value != ceattr.Integer(-3) {
		t.Errorf("forwarded as a %v", value.Kind())
	}

	e.Extensions.Delete("region")
	_, err = options.DecodeAuditEvent(e)
	wantError(t, err, `"region"`, "required")
}

func TestDataFieldIsThePayload(t *testing.T) {
	settings := &structpb.Struct{Fields: map[string]*structpb.Value{"theme": structpb.NewStringValue("dark")}}
	e := encode(t, options.NewSettingsChangedEvent(settings))
	got, err := options.DecodeSettingsChangedEvent(e)
	if err != nil || !proto.Equal(got.Data, settings) || string(e.Data) != `{"theme":"dark"}` {
		t.Errorf("%s came back as %v, %v", e.Data, got, err)
	}
}
