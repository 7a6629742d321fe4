package bench_test

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"testing"

	sdkprotobuf "github.com/cloudevents/sdk-go/binding/format/protobuf/v2"
	"github.com/cloudevents/sdk-go/v2/binding"
	sdkhttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// A round trip constructs, validates and encodes an event, writes it to a
// request, and reads, decodes and validates it again. No socket is involved.

func BenchmarkRoundTripJSON(b *testing.B) {
	for _, s := range jsonSubjects(small, medium, large) {
		measure(b, s.name, "ours", ourRoundTrip(s, runtime.EncodingJSON))
		measure(b, s.name, "sdk-go", peerRoundTrip(context.Background(), s, jsonStack))
	}
}

func BenchmarkRoundTripProtobuf(b *testing.B) {
	for _, s := range subjects(small, medium, large) {
		measure(b, s.name, "ours", ourRoundTrip(s, runtime.EncodingProtobuf))
		measure(b, s.name, "sdk-go", peerRoundTrip(context.Background(), s, protobufStack))
		measure(b, s.name, "sdk-go+vtprotobuf+pgv", peerRoundTrip(context.Background(), s, generatedStack))
	}
}

func BenchmarkRoundTripStructured(b *testing.B) {
	structured := binding.WithForceStructured(context.Background())
	for _, s := range subjects(medium) {
		measure(b, "json-"+s.name, "ours", ourRoundTrip(s, runtime.EncodingJSON, cehttp.WithStructured()))
		measure(b, "json-"+s.name, "sdk-go", peerRoundTrip(structured, s, jsonStack))
	}
	for _, s := range subjects(medium) {
		measure(b, "protobuf-"+s.name, "ours", ourRoundTrip(s, runtime.EncodingProtobuf, cehttp.WithProtobufFormat()))
		measure(b, "protobuf-"+s.name, "sdk-go", peerRoundTrip(binding.UseFormatForEvent(structured, sdkprotobuf.Protobuf), s, protobufStack))
	}
}

var target = &url.URL{Scheme: "http", Host: "127.0.0.1", Path: "/"}

func newRequest() *http.Request {
	return &http.Request{Method: http.MethodPost, URL: target, Header: http.Header{}}
}

func ourRoundTrip(s subject, encoding runtime.Encoding, opts ...cehttp.SenderOption) func() error {
	eventOptions := []runtime.EventOption{runtime.WithEncoding(encoding)}
	return func() error {
		e, err := s.encode(eventOptions...)
		if err != nil {
			return err
		}
		request := newRequest()
		if err := cehttp.WriteRequest(request, e, opts...); err != nil {
			return err
		}
		received, err := cehttp.ReadRequest(request)
		if err != nil {
			return err
		}
		return s.decode(received[0])
	}
}

func peerRoundTrip(ctx context.Context, s subject, st stack) func() error {
	return func() error {
		e, err := st.encode(s)
		if err != nil {
			return err
		}
		request := newRequest()
		if err := errors.Join(e.Validate(), sdkhttp.WriteRequest(ctx, binding.ToMessage(e), request)); err != nil {
			return err
		}
		received, err := sdkhttp.NewEventFromHTTPRequest(request)
		if err != nil {
			return err
		}
		return errors.Join(received.Validate(), st.decode(s, received))
	}
}
