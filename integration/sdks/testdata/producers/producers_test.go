package producers

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"testing"
	"time"

	sdkhttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cesdk"
)

// producerCase is a message in some producer's shape. The cases are model-written.
type producerCase struct {
	Name, Transport, Body string
	BodyEncoding          string `json:"body_encoding"`
	Headers               map[string]string
	Expect                struct {
		// Attributes has some of the event's attributes. An empty one is unset.
		Attributes map[string]string
		// Data is the payload as protobuf JSON.
		Data json.RawMessage
	}
}

// typedEvent is what every generated event has.
type typedEvent interface {
	Raw() *runtime.Event
	Encode() (*runtime.Event, error)
}

func payloadOf(e typedEvent) proto.Message {
	return reflect.ValueOf(e).Elem().FieldByName("Data").Interface().(proto.Message)
}

func keep[E typedEvent](handled chan<- typedEvent) func(context.Context, E) error {
	return func(_ context.Context, e E) error {
		handled <- e
		return nil
	}
}

func newMux(handled chan<- typedEvent) *runtime.Mux {
	mux := runtime.NewMux()
	ReceiveOrder(mux, keep[*OrderEvent](handled))
	ReceiveBlobCreated(mux, keep[*BlobCreatedEvent](handled))
	ReceiveSecretVersionCreated(mux, keep[*SecretVersionCreatedEvent](handled))
	ReceiveCosObjectCreated(mux, keep[*CosObjectCreatedEvent](handled))
	ReceiveOssObjectCreated(mux, keep[*OssObjectCreatedEvent](handled))
	ReceiveS3ObjectCreated(mux, keep[*S3ObjectCreatedEvent](handled))
	ReceiveRowChanged(mux, keep[*RowChangedEvent](handled))
	ReceiveKafkaAuthentication(mux, keep[*KafkaAuthenticationEvent](handled))
	ReceiveTaskRunChanged(mux, keep[*TaskRunChangedEvent](handled))
	ReceiveProjectCreateTriggered(mux, keep[*ProjectCreateTriggeredEvent](handled))
	ReceiveProjectCreateStarted(mux, keep[*ProjectCreateStartedEvent](handled))
	ReceiveOciObjectCreated(mux, keep[*OciObjectCreatedEvent](handled))
	ReceiveDaprOrder(mux, keep[*DaprOrderEvent](handled))
	ReceiveDaprParcel(mux, keep[*DaprParcelEvent](handled))
	ReceiveStorageObjectFinalized(mux, keep[*StorageObjectFinalizedEvent](handled))
	return mux
}

var kafka = cebinding.NewProtocol(cebinding.Settings{Prefix: "ce_", ContentTypeHeader: "content-type", Tombstones: true})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c producerCase) deliver(t *testing.T, mux *runtime.Mux) {
	body := []byte(c.Body)
	if c.BodyEncoding == "base64" {
		body = must(base64.StdEncoding.DecodeString(c.Body))
	}
	if c.Transport == "kafka" {
		e, err := kafka.Read(maps.All(c.Headers), body)
		if err == nil {
			err = mux.Handle(t.Context(), e)
		}
		if err != nil {
			t.Fatal(err)
		}
		return
	}
	server := httptest.NewServer(cehttp.NewHandler(mux))
	defer server.Close()
	request := must(http.NewRequest(http.MethodPost, server.URL, bytes.NewReader(body)))
	for name, value := range c.Headers {
		request.Header[name] = []string{value}
	}
	response := must(server.Client().Do(request))
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		t.Fatalf("%s: %s", response.Status, must(io.ReadAll(response.Body)))
	}
}

func attribute(e *runtime.Event, name string) string {
	switch name {
	case "id":
		return e.ID
	case "source":
		return e.Source
	case "dataschema":
		return e.DataSchema
	case "subject":
		return e.Subject
	case "time":
		if e.Time.IsZero() {
			return ""
		}
		return e.Time.UTC().Format(time.RFC3339Nano)
	}
	value, _ := e.Extensions.Get(name)
	return value.String()
}

func (c producerCase) checkPayload(t *testing.T, when string, e typedEvent) {
	got := payloadOf(e)
	want := got.ProtoReflect().New().Interface()
	if err := protojson.Unmarshal(c.Expect.Data, want); err != nil || !proto.Equal(got, want) {
		t.Errorf("%s, the payload is {%v}, want %s (%v)", when, got, c.Expect.Data, err)
	}
}

// throughSDK sends e to sdk-go, which is strict, and returns what that has read.
func throughSDK(t *testing.T, e *runtime.Event, opts ...cehttp.SenderOption) *runtime.Event {
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	if err := cehttp.WriteRequest(request, e, opts...); err != nil {
		t.Fatal(err)
	}
	read, err := sdkhttp.NewEventFromHTTPRequest(request)
	if err == nil {
		err = read.Validate()
	}
	if err != nil {
		t.Fatalf("sdk-go refuses %v: %v", e, err)
	}
	return must(cesdk.FromSDK(*read))
}

func TestCases(t *testing.T) {
	var cases []producerCase
	if err := json.Unmarshal(must(os.ReadFile("cases.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal("no cases: ", err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			handled := make(chan typedEvent, 1)
			mux := newMux(handled)
			c.deliver(t, mux)
			e := <-handled
			c.checkPayload(t, "on arrival", e)
			for name, want := range c.Expect.Attributes {
				if got := attribute(e.Raw(), name); got != want {
					t.Errorf("%s is %q, want %q", name, got, want)
				}
			}
			c.checkForwarding(t, e)
		})
	}
}

// checkForwarding sends e on in each way that a handler can, and checks that its payload arrives.
func (c producerCase) checkForwarding(t *testing.T, e typedEvent) {
	encoded, err := e.Encode()
	if err != nil {
		t.Fatal(err)
	}
	handled := make(chan typedEvent, 1)
	mux := newMux(handled)
	for when, forwarded := range map[string]*runtime.Event{
		"forwarded":                    throughSDK(t, e.Raw()),
		"forwarded in structured mode": throughSDK(t, e.Raw(), cehttp.WithStructured()),
		"encoded again":                throughSDK(t, encoded),
	} {
		if err := mux.Handle(t.Context(), forwarded); err != nil {
			t.Fatalf("%s: %v", when, err)
		}
		c.checkPayload(t, when, <-handled)
		if got, want := forwarded.Extensions.Len(), e.Raw().Extensions.Len(); got < want {
			t.Errorf("%s, the event has %d extensions, want at least %d", when, got, want)
		}
	}
}
