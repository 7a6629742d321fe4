package cesdk_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2"
	"github.com/cloudevents/sdk-go/v2/protocol"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cesdk"
)

func newEvent(id string, opts ...runtime.EventOption) *runtime.Event {
	e := &runtime.Event{Attributes: runtime.Attributes{SpecVersion: "1.0", ID: id, Source: "/s", Type: "t"}}
	for _, opt := range opts {
		opt(&e.Attributes)
	}
	return e
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestConversionKeepsEveryType(t *testing.T) {
	when := time.Date(2026, 3, 14, 9, 26, 53, 1, time.UTC)
	e := newEvent("i", runtime.WithSubject("é"), runtime.WithTime(when), runtime.WithExtension("a", "x"), runtime.WithExtension("b", false),
		runtime.WithExtension("c", -7), runtime.WithExtension("d", []byte{0xFF}), runtime.WithExtension("e", when),
		runtime.WithExtension("f", ceattr.URI("urn:a")), runtime.WithExtension("anamelongerthantwentyletters", ceattr.URIRef("../a%20b")))
	e.DataSchema = "https://example.com/s"
	if got := must(cesdk.FromSDK(must(cesdk.ToSDK(e)))); !reflect.DeepEqual(got, e) {
		t.Errorf("got  %v\nwant %v", got, e)
	}
}

func TestConversionKeepsTheExactText(t *testing.T) {
	for _, source := range []string{"URN:a:b", "/a#", "#", "https://h%41/a", "//u%41@h/"} {
		e := newEvent(" i ", runtime.WithSource(source), runtime.WithSubject("objects/a "))
		e.Type = "t "
		var got runtime.Event
		if err := json.Unmarshal(must(json.Marshal(must(cesdk.ToSDK(e)).Clone())), &got); err != nil || !reflect.DeepEqual(&got, e) {
			t.Errorf("%v became %v (%v)", e, got, err)
		}
	}
	if got, err := cesdk.ToSDK(newEvent("i", runtime.WithSubject(" "))); err != nil || got.Subject() != "" {
		t.Errorf("a blank subject gave %v, %v", got, err)
	}
}

func TestPayloadsSurviveTheSDKsJSON(t *testing.T) {
	for _, c := range [][2]string{
		{"application/json", `{"n":9007199254740993}`}, {"application/json", `{"n":`}, {"application/vnd.a+json", `{}`},
		{"text/plain", "é"}, {"text/plain", "\xFF"}, {"application/protobuf", "\x08\xF4\x03"}, {"", "x"},
	} {
		e := newEvent("i")
		e.DataContentType, e.Data = c[0], []byte(c[1])
		var got runtime.Event
		if err := json.Unmarshal(must(json.Marshal(must(cesdk.ToSDK(e)))), &got); err != nil || !reflect.DeepEqual(&got, e) {
			t.Errorf("%v became %v (%v)", e, got, err)
		}
	}
}

func TestBase64OfVersion03IsDecodedOnce(t *testing.T) {
	built := cloudevents.NewEvent(cloudevents.VersionV03)
	var parsed cloudevents.Event
	built.SetID("i")
	built.SetSource("/s")
	built.SetType("t")
	built.SetDataContentEncoding(cloudevents.Base64)
	document := `{"specversion":"0.3","id":"i","source":"/s","type":"t","datacontenttype":"text/plain","datacontentencoding":"base64","data":"RE9DSw=="}`
	if err := errors.Join(built.SetData("text/plain", "DOCK"), json.Unmarshal([]byte(document), &parsed)); err != nil {
		t.Fatal(err)
	}
	for _, in := range []cloudevents.Event{built, parsed} {
		if e, err := cesdk.FromSDK(in); err != nil || string(e.Data) != "DOCK" || e.SpecVersion != "0.3" {
			t.Errorf("got %v, %v", e, err)
		}
	}
}

func TestInvalidEventsAreNotConverted(t *testing.T) {
	for _, in := range []cloudevents.Event{{}, cloudevents.NewEvent()} {
		if _, err := cesdk.FromSDK(in); !runtime.IsPermanent(err) {
			t.Errorf("FromSDK gave %v", err)
		}
	}
	for _, e := range []*runtime.Event{nil, newEvent("")} {
		if _, err := cesdk.ToSDK(e); err == nil {
			t.Errorf("ToSDK took %v", e)
		}
	}
}

// failByID fails as an event's id says.
var failByID = runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
	switch e.ID {
	case "down":
		return fmt.Errorf("private: %w", protocol.ResultACK)
	case "bad":
		return runtime.Permanent(errors.New("private"))
	case "100%41":
		return nil
	}
	return fmt.Errorf("the id %q was garbled, or not held back", e.ID)
})

func TestSender(t *testing.T) {
	server := httptest.NewServer(cehttp.NewHandler(failByID))
	defer server.Close()
	sender, key := cesdk.NewSender(must(cloudevents.NewClientHTTP(cloudevents.WithTarget(server.URL)))), runtime.WithPartitionKey("k")
	// With retries, sdk-go wraps its results once more.
	for _, ctx := range []context.Context{t.Context(), cloudevents.ContextWithRetriesConstantBackoff(t.Context(), time.Millisecond, 1)} {
		err := sender.Send(ctx, newEvent("down", key), newEvent("held", key), newEvent("bad"), newEvent("100%41"))
		sendErr, _ := errors.AsType[*runtime.SendError](err)
		if f := sendErr.Failures; len(f) != 3 || !f[0].Retryable || !errors.Is(f[1].Err, runtime.ErrNotSent) || f[2].Retryable {
			t.Errorf("got %+v", f)
		}
	}
}

func TestRefusedCredentialsDoNotCountAgainstTheEvent(t *testing.T) {
	server := httptest.NewServer(cehttp.NewHandler(failByID, cehttp.WithBearerToken("secret")))
	defer server.Close()
	sender := cesdk.NewSender(must(cloudevents.NewClientHTTP(cloudevents.WithTarget(server.URL))))
	if err := runtime.Forward(sender).Handle(t.Context(), newEvent("1")); !errors.Is(err, runtime.ErrTargetUnusable) || runtime.IsPermanent(err) {
		t.Errorf("got %v, want a retryable ErrTargetUnusable", err)
	}
}

func TestReceiver(t *testing.T) {
	server := httptest.NewServer(must(cloudevents.NewHTTPReceiveHandler(t.Context(), must(cloudevents.NewHTTP()), cesdk.Receiver(failByID))))
	defer server.Close()
	sender := must(cehttp.NewSender(server.URL, cehttp.WithRetry(1, 0)))
	for id, want := range map[string]string{"100%41": "<nil>", "down": "HTTP 500", "bad": "HTTP 422"} {
		if got := fmt.Sprint(sender.Send(t.Context(), newEvent(id))); !strings.Contains(got, want) || strings.Contains(got, "private") {
			t.Errorf("%s: got %s", id, got)
		}
	}
	if result := cesdk.Receiver(failByID)(t.Context(), must(cesdk.ToSDK(newEvent("down")))); protocol.IsACK(result) {
		t.Error("a broker would take a failure for an ACK")
	}
}

func TestHandler(t *testing.T) {
	for _, c := range []struct {
		result              protocol.Result
		accepted, permanent bool
	}{
		{nil, true, false},
		{protocol.ResultACK, true, false},
		{cloudevents.NewHTTPResult(202, "queued"), true, false},
		{protocol.ResultNACK, false, false},
		{cloudevents.NewHTTPResult(429, "later"), false, false},
		{cloudevents.NewHTTPResult(400, "never"), false, true},
		{cloudevents.NewHTTPResult(400, "%w", protocol.ResultNACK), false, false},
		{cloudevents.NewHTTPResult(500, "%w", protocol.ResultACK), false, false},
		{cloudevents.NewHTTPResult(307, "elsewhere"), false, false},
	} {
		err := cesdk.Handler(func(context.Context, cloudevents.Event) protocol.Result { return c.result }).Handle(t.Context(), newEvent("i"))
		if (err == nil) != c.accepted || runtime.IsPermanent(err) != c.permanent {
			t.Errorf("%v: got %v", c.result, err)
		}
	}
}

func TestAnEventThatOnlySDKGoAcceptsIsReadAndCorrected(t *testing.T) {
	in := cloudevents.NewEvent()
	in.SetID("i")
	in.SetType("t")
	in.SetSource("/orders?filter=[a b]")
	in.SetSubject("a\nb")
	e, err := cesdk.FromSDK(in)
	if err != nil || e.Source != in.Source() || e.Subject != in.Subject() {
		t.Fatalf("FromSDK = %v, %v", e, err)
	}
	if out, err := cesdk.ToSDK(e); err != nil || out.Source() != "/orders?filter=%5Ba%20b%5D" || out.Subject() != "a%0Ab" {
		t.Errorf("ToSDK = %v, %v", out, err)
	}
}
