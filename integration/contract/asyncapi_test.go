package contract_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cekafka"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cenats"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/options"
)

const patience = time.Minute

// wireMessage is what a server got from one of our senders.
type wireMessage struct {
	headers map[string]any
	body    []byte
}

// A tap returns a sender with default settings, and a function that returns the next message that it sent.
type tap func(t *testing.T) (runtime.Sender, func() wireMessage)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tapHTTP(t *testing.T) (runtime.Sender, func() wireMessage) {
	received := make(chan wireMessage, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		message := wireMessage{headers: map[string]any{}}
		for name := range r.Header {
			message.headers[strings.ToLower(name)] = r.Header.Get(name)
		}
		message.body, _ = io.ReadAll(r.Body) // A short body fails validation.
		received <- message
	}))
	t.Cleanup(receiver.Close)
	sender, err := cehttp.NewSender(receiver.URL)
	must(t, err)
	return sender, func() wireMessage { return <-received }
}

func tapJetStream(t *testing.T) (runtime.Sender, func() wireMessage) {
	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
	})
	must(t, err)
	broker.Start()
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	if !broker.ReadyForConnections(patience) {
		t.Fatal("nats-server did not start")
	}
	conn, err := nats.Connect(broker.ClientURL(), nats.Timeout(patience))
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(patience))
	must(t, err)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"events.>"}})
	must(t, err)
	sender, err := cenats.NewSender(js, "events")
	must(t, err)
	return sender, func() wireMessage {
		stored, err := stream.GetLastMsgForSubject(t.Context(), "events.>")
		must(t, err)
		message := wireMessage{map[string]any{}, stored.Data}
		for name := range stored.Header {
			message.headers[name] = stored.Header.Get(name)
		}
		return message
	}
}

func tapKafka(t *testing.T) (runtime.Sender, func() wireMessage) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events"))
	must(t, err)
	t.Cleanup(cluster.Close)
	connect := func(opts ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(cluster.ListenAddrs()...))...)
		must(t, err)
		t.Cleanup(client.Close)
		return client
	}
	sender, err := cekafka.NewSender(connect(), "events")
	must(t, err)
	reader := connect(kgo.ConsumeTopics("events"))
	return sender, func() wireMessage {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		fetches := reader.PollRecords(ctx, 1)
		must(t, fetches.Err())
		record := fetches.Records()[0]
		message := wireMessage{map[string]any{}, record.Value}
		for _, header := range record.Headers {
			message.headers[header.Key] = string(header.Value)
		}
		return message
	}
}

// asyncAPI is a document, whose schemas can be compiled by their place in it.
type asyncAPI struct {
	t        *testing.T
	compiler *validator.Compiler

	Channels   map[string]struct{ Messages map[string]asyncAPIMessage }
	Operations map[string]struct {
		Action  string
		Channel asyncAPIMessage
	}
	Components struct{ Messages map[string]asyncAPIMessage }
}

type asyncAPIMessage struct {
	Ref         string `json:"$ref"`
	ContentType string
	Headers     *struct{ Properties map[string]any }
	Examples    []struct {
		Headers map[string]any
		Payload json.RawMessage
	}
}

func readAsyncAPI(t *testing.T, text []byte) *asyncAPI {
	t.Helper()
	d := &asyncAPI{t: t, compiler: validator.NewCompiler()}
	d.compiler.AssertFormat()
	value, err := validator.UnmarshalJSON(bytes.NewReader(text))
	must(t, errors.Join(err, json.Unmarshal(text, d), d.compiler.AddResource("urn:asyncapi", value)))
	return d
}

// matches returns the channel's messages against which a message is valid, and why it is not against the others.
func (d *asyncAPI) matches(channel string, got wireMessage) (names []string, refusals error) {
	for name, message := range d.Channels[channel].Messages {
		place := "#/channels/" + channel + "/messages/" + name
		if message.Ref != "" {
			place, message = message.Ref, d.Components.Messages[strings.TrimPrefix(message.Ref, "#/components/messages/")]
		}
		if err := d.check(place, message, got); err != nil {
			refusals = errors.Join(refusals, fmt.Errorf("%s: %w", name, err))
		} else {
			names = append(names, name)
		}
	}
	return names, refusals
}

func (d *asyncAPI) check(place string, message asyncAPIMessage, got wireMessage) error {
	var hasContentType bool
	for name, value := range got.headers {
		hasContentType = hasContentType || value == message.ContentType
		isAttribute := strings.HasPrefix(name, "ce-") || strings.HasPrefix(name, "ce_")
		if isAttribute && (message.Headers == nil || message.Headers.Properties[name] == nil) {
			return fmt.Errorf("the header %s is not described", name)
		}
	}
	if !hasContentType {
		return fmt.Errorf("no header says %s", message.ContentType)
	}
	if message.Headers != nil {
		if err := d.compiler.MustCompile("urn:asyncapi" + place + "/headers").Validate(got.headers); err != nil {
			return err
		}
	}
	payload := d.compiler.MustCompile("urn:asyncapi" + place + "/payload")
	if !strings.HasSuffix(message.ContentType, "json") {
		return payload.Validate(string(got.body))
	}
	return validate(d.t, payload, got.body)
}

func TestRealMessagesMatchTheAsyncAPIDocument(t *testing.T) {
	t.Parallel()
	parcel := func(dock string) cetest.Event {
		return options.NewParcelScannedEvent(&options.ParcelScanned{
			Code: "PX-" + dock, Grams: new(int32(5)), Scan: &options.ParcelScanned_Scan{Dock: dock, Sequence: 1 << 60},
		})
	}
	audit := options.NewAuditEvent(&options.AuditEvent{Note: "n"}, "eu", -7)
	audit.SetUrgent(true)
	audit.SetSeal([]byte{0xff, 0})
	audit.SetManualURI("https://example.com/manual")
	audit.SetX2fa(time.Now())
	golden := filepath.Join(scratch.Root(), "testdata")

	for protocol, tap := range map[string]tap{"http": tapHTTP, "nats": tapJetStream, "kafka": tapKafka} {
		t.Run(protocol, func(t *testing.T) {
			document := readAsyncAPI(t,
				describe(t, scratch.New(t), "asyncapi", "--protocol", protocol, "-I", golden, filepath.Join(golden, "golden")))
			sender, next := tap(t)
			for _, test := range []struct {
				message string
				event   cetest.Event
				// fallsBack is true if only Kafka sends the event in binary mode.
				fallsBack bool
			}{
				{"ParcelScanned", parcel("north"), false},
				{"ParcelScanned", parcel("São Paulo"), true},
				{"AuditEvent", audit, false},
				{"AuditEvent", options.NewAuditEvent(&options.AuditEvent{}, "eu", 1), true},
				{"AuditEvent.Heartbeat", options.NewHeartbeatEvent(&options.AuditEvent_Heartbeat{}), false},
			} {
				e, err := test.event.Encode()
				must(t, err)
				must(t, sender.Send(t.Context(), e))
				channel, got := "golden.options."+test.message, next()
				want := channel
				if test.fallsBack && protocol != "kafka" {
					want += "-structured"
				}
				if names, refusals := document.matches(channel, got); !slices.Equal(names, []string{want}) {
					t.Errorf("%v with %q matches %q, want only %s: %v", got.headers, got.body, names, want, refusals)
				}
				if names, _ := document.matches("golden.options.SettingsChanged", got); len(names) > 0 {
					t.Errorf("%v matches the message of another event: %q", got.headers, names)
				}
			}
			for channel, message := range document.Components.Messages {
				example := message.Examples[0]
				names, refusals := document.matches(channel, wireMessage{example.Headers, example.Payload})
				if !slices.Equal(names, []string{channel}) {
					t.Errorf("the example of %s matches %q: %v", channel, names, refusals)
				}
			}
		})
	}
}
