package cectl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	shopv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/orders/gen/shop/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/opaque"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/options"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/proto2"
)

// constructor calls a generated constructor with a payload in binary protobuf.
type constructor func(payload []byte, opts ...runtime.EventOption) (*runtime.Event, error)

func generated[M any, P interface {
	*M
	proto.Message
}, E cetest.Event](newEvent func(P, ...runtime.EventOption) E) constructor {
	return func(wire []byte, opts ...runtime.EventOption) (*runtime.Event, error) {
		payload := P(new(M))
		if err := proto.Unmarshal(wire, payload); err != nil {
			return nil, err
		}
		return newEvent(payload, opts...).Encode()
	}
}

func TestSendWritesTheSameEventAsGeneratedCode(t *testing.T) {
	t.Parallel()
	constructors := map[string]constructor{
		options.ParcelScannedEventType:   generated(options.NewParcelScannedEvent),
		options.HeartbeatEventType:       generated(options.NewHeartbeatEvent),
		options.SettingsChangedEventType: generated(options.NewSettingsChangedEvent),
		opaque.JobQueuedEventType:        generated(opaque.NewJobQueuedEvent),
		proto2.MeterReadEventType:        generated(proto2.NewMeterReadEvent),
		options.AuditEventType: generated(func(data *options.AuditEvent, opts ...runtime.EventOption) *options.AuditCloudEvent {
			return options.NewAuditEvent(data, "eu", 7, opts...)
		}),
	}
	extraAttributes := map[string][]string{
		options.AuditEventType:    {"--attr", "region=eu", "--attr", "range=7"},
		proto2.MeterReadEventType: {"--attr", "source=/meters"},
	}
	schema, err := generator.Load(t.Context(), generator.Input{Paths: []string{"../../testdata/golden"}, ImportPaths: []string{"../../testdata"}})
	tt.Check(t, err)
	for _, eventType := range schema.Events() {
		t.Run(eventType.Type, func(t *testing.T) {
			if constructors[eventType.Type] == nil {
				t.Fatal("the test has no constructor for this event")
			}
			url, in := startReceiver(t)
			payload, _ := eventType.Example()
			text, textErr := eventType.PayloadJSON(payload)
			wire, wireErr := proto.Marshal(payload)
			tt.Check(t, errors.Join(textErr, wireErr))
			cectl(t, append([]string{
				"send", url, "--schema", "../../testdata/golden", "-I", "../../testdata", "--type", eventType.Type, "-d", string(text),
			}, extraAttributes[eventType.Type]...)...).succeeds()
			got := in.await(t, 1)[0]

			// Only an id or a time that the schema does not fix may differ.
			var opts []runtime.EventOption
			if eventType.Type == proto2.MeterReadEventType {
				opts = append(opts, runtime.WithSource("/meters"))
			}
			want, wantErr := constructors[eventType.Type](wire, opts...)
			again, againErr := constructors[eventType.Type](wire, opts...)
			sender, err := cehttp.NewSender(url)
			tt.Check(t, errors.Join(wantErr, againErr, err))
			if want.ID != again.ID {
				want.ID = got.ID
			}
			if time.Since(want.Time).Abs() < time.Hour {
				want.Time = got.Time
			}
			tt.Check(t, sender.Send(t.Context(), want))
			if want = in.await(t, 2)[1]; !reflect.DeepEqual(got, want) {
				t.Errorf("cectl sent\n%v\nand generated code\n%v", got, want)
			}
		})
	}
}

func TestSendSetsAttributesAndSelectors(t *testing.T) {
	t.Parallel()
	url, in := startReceiver(t)
	send := func(args ...string) *process {
		return cectl(t, append([]string{"send", url, "--schema", kindsSchema}, args...)...)
	}
	send("--type", "row", "--example").fails(1, "kinds.ParcelRow, kinds.DepotRow")
	send("--type", "kinds.DepotRow", "-d", `{"city": "Oslo"}`, "--attr", "ID=a,b=c", "--attr", "time=2026-01-02T03:04:05Z",
		"--attr", "datacontenttype=application/protobuf", "--attr", "partitionkey=k").succeeds()
	wantText(t, in.await(t, 1)[0].String(), `id="a,b=c"`, "time=2026-01-02T03:04:05Z", "depots", "partitionkey", `\n\x04Oslo`)
}

func TestTheSchemaMayBeADescriptorSetNamedInTheEnvironment(t *testing.T) {
	t.Parallel()
	request, err := generator.Compile(t.Context(), generator.Input{Paths: []string{ordersSchema}})
	tt.Check(t, err)
	set, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: request.GetProtoFile()})
	tt.Check(t, err)
	url, in := startReceiver(t)
	cectl(t, "send", url, "--type", "OrderShipped", "--example").withEnv("CECTL_SCHEMA=" + writeFile(t, string(set))).succeeds()
	_, err = shopv1.DecodeOrderShippedEvent(in.await(t, 1)[0])
	tt.Check(t, err)
}

func TestSendRefusesABadPayloadBeforeConnecting(t *testing.T) {
	t.Parallel()
	url, in := startReceiver(t)
	for data, phrases := range map[string][]string{
		`{"orderId": "x"}`:               {"order_id", "UUID", "customer_id"},
		`{"trackingcod": "x"}`:           {"trackingcod"},
		`{"orderId": 7}`:                 {"orderId"},
		"{\n\"orderId\": x}":             {"line 2", "not valid JSON"},
		`{} {}`:                          {"one JSON value"},
		"":                               {"empty"},
		kindsSchema:                      {"-d @" + kindsSchema},
		"@missing.json":                  {"missing.json"},
		"@" + writeFile(t, "{\x00}\x00"): {"UTF-16"},
	} {
		cectl(t, "send", url, "--schema", ordersSchema, "--type", "OrderShipped", "-d", data).fails(1, phrases...)
	}
	wantEqual(t, "the events sent", len(in.events()), 0)
}

func eventLine(n int) string {
	return fmt.Sprintf(`{"specversion":"1.0","id":"%d","source":"/s","type":"t","partitionkey":"k","data":{"n":%[1]d}}`+"\n", n)
}

func TestAMistakeInAFileStopsAllOfItAndInAPipeTheRest(t *testing.T) {
	t.Parallel()
	url, in := startReceiver(t)
	for _, mistake := range []string{`{"id": "3"}`, `{"id": }`, "null"} {
		text := eventLine(1) + "\n" + eventLine(2) + mistake + "\n" + eventLine(4)
		before := len(in.events())
		cectl(t, "send", url, "--events", writeFile(t, text)).fails(1, ":4: ", "nothing was sent")
		cectl(t, "send", url, "--events", "-").withInput(text).fails(1, "standard input:4: ", "sent 2 events")
		in.await(t, before+2)
	}
	cectl(t, "send", url, "--events", writeFile(t, "")).fails(1, "no events")
}

func TestEventsFromAPipeAreSentAsTheyArrive(t *testing.T) {
	t.Parallel()
	url, in := startReceiver(t)
	send := cectl(t, "send", url, "--events", "-")
	pipe, err := send.StdinPipe()
	tt.Check(t, err)
	send.start()
	for n := 1; n <= 3; n++ {
		_, err = io.WriteString(pipe, eventLine(n))
		tt.Check(t, err)
		in.await(t, n)
	}
	tt.Check(t, send.Process.Signal(os.Interrupt))
	send.fails(1, "interrupted; sent 3 events")
}

func TestARefusedEventSaysWhereToCarryOn(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(cehttp.NewHandler(runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		if e.ID == "3" {
			return runtime.Permanent(errors.New("no"))
		}
		return nil
	}), cehttp.WithLogger(quietPolicy.Logger)))
	defer server.Close()
	file := writeFile(t, strings.Join([]string{eventLine(1), eventLine(2), eventLine(3), eventLine(4)}, ""))
	cectl(t, "send", server.URL, "--events", file).fails(1, "422", "stopped at line 3", "sent 2 events")
}
