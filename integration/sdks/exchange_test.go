package sdks_test

import (
	"context"
	"fmt"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/sdks/parcelpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// description is an event as canonical strings and bytes, apart from any wire format.
type description struct {
	Attributes map[string]string `json:"attributes"`
	Data       []byte            `json:"data"`
}

// peer is another SDK, at both ends of HTTP.
type peer struct {
	// url is its receiver, which puts what it has understood on read.
	url  string
	read chan description
	// send has it build events and send them to target.
	send func(target, mode string, events []description) error
	// exchanges lists what it supports, as version/mode.
	exchanges []string
	// cannot gives the reason if the SDK, and not the wire, rules out a case.
	cannot func(c exchange) string
}

// exchange is one case.
type exchange struct {
	version, mode string
	encoding      runtime.Encoding
	nonASCII      bool
	// fromPeer is the direction.
	fromPeer bool
}

var modeOptions = map[string][]cehttp.SenderOption{
	"binary":     nil,
	"structured": {cehttp.WithStructured()},
	"protobuf":   {cehttp.WithProtobufFormat()},
	"batch":      {cehttp.WithBatch(10)},
}

// parcel has a serial that a float64 would round, and a label that is not UTF-8.
var parcel = &parcelpb.ParcelScanned{Serial: 1<<53 + 1, Depot: "north", City: "Łódź 📦", Label: []byte{0, 0xFF, 0xFE, '"'}}

var scannedAt = time.Date(2026, 3, 14, 9, 26, 53, 250e6, time.UTC)

func (c exchange) subject() string {
	if c.nonASCII {
		return `Zürich → 倉庫 📦 "100%"`
	}
	return "parcels/PX-88"
}

func (c exchange) attributes(id string) map[string]string {
	attributes := map[string]string{
		"specversion": c.version, "id": id, "source": "/depots/north", "type": parcelpb.ParcelScannedEventType,
		"subject": c.subject(), "time": scannedAt.Format(time.RFC3339Nano), "datacontenttype": string(c.encoding),
		"partitionkey": "9007199254740993", "lane": "-7", "fragile": "true",
	}
	schemaName := "schemaurl"
	if c.version == "1.0" {
		schemaName = "dataschema"
	}
	attributes[schemaName] = "https://example.com/interop.v1.ParcelScanned"
	return attributes
}

var ids = []string{"scan-1", "scan-2"}

// exchangeAll tries every case that p supports, in both directions.
func exchangeAll(t *testing.T, p peer) {
	for _, supported := range p.exchanges {
		version, mode, _ := strings.Cut(supported, "/")
		for _, encoding := range []runtime.Encoding{runtime.EncodingJSON, runtime.EncodingProtobuf} {
			for _, variant := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
				c := exchange{version, mode, encoding, variant[0], variant[1]}
				name := fmt.Sprintf("%s %s nonASCII=%t fromPeer=%t", supported, encoding, c.nonASCII, c.fromPeer)
				switch {
				case p.cannot != nil && p.cannot(c) != "":
					t.Logf("%s: left out, as %s", name, p.cannot(c))
				case c.fromPeer:
					t.Run(name, func(t *testing.T) { receiveFrom(t, p, c) })
				default:
					t.Run(name, func(t *testing.T) { sendTo(t, p, c) })
				}
			}
		}
	}
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("the event was accepted, but never arrived")
	}
	return value
}

func sendTo(t *testing.T, p peer, c exchange) {
	sender, err := cehttp.NewSender(p.url, append(modeOptions[c.mode], cehttp.WithSpecVersion(c.version), cehttp.WithRetry(1, 0))...)
	if err != nil {
		t.Fatal(err)
	}
	var events []*parcelpb.ParcelScannedEvent
	for _, id := range ids {
		e := parcelpb.NewParcelScannedEvent(parcel, runtime.WithID(id), runtime.WithSubject(c.subject()),
			runtime.WithTime(scannedAt), runtime.WithEncoding(c.encoding))
		e.SetLane(-7)
		e.SetFragile(true)
		events = append(events, e)
	}
	if err := parcelpb.SendParcelScanned(t.Context(), sender, events...); err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		got := next(t, p.read)
		if when, err := time.Parse(time.RFC3339, got.Attributes["time"]); err == nil {
			got.Attributes["time"] = when.UTC().Format(time.RFC3339Nano)
		}
		delete(got.Attributes, "datacontentencoding") // Some SDKs keep it after decoding.
		if want := c.attributes(id); !maps.Equal(got.Attributes, want) {
			t.Errorf("the peer read\n%q, want\n%q", got.Attributes, want)
		}
		unmarshal, data := protojson.Unmarshal, new(parcelpb.ParcelScanned)
		if c.encoding == runtime.EncodingProtobuf {
			unmarshal = proto.Unmarshal
		}
		if err := unmarshal(got.Data, data); err != nil || !proto.Equal(data, parcel) {
			t.Errorf("the peer read the payload %q (%v)", got.Data, err)
		}
	}
}

// typedReceiver returns the URL of a receiver of parcels, and what reaches its handler.
func typedReceiver(t *testing.T) (string, <-chan *parcelpb.ParcelScannedEvent) {
	received, mux := make(chan *parcelpb.ParcelScannedEvent, len(ids)), runtime.NewMux()
	parcelpb.ReceiveParcelScanned(mux, func(_ context.Context, e *parcelpb.ParcelScannedEvent) error {
		received <- e
		return nil
	})
	server := httptest.NewServer(cehttp.NewHandler(mux))
	t.Cleanup(server.Close)
	return server.URL, received
}

func receiveFrom(t *testing.T, p peer, c exchange) {
	// Other languages' protobuf libraries write int64 as a string, as this does.
	data, err := protojson.Marshal(parcel)
	if c.encoding == runtime.EncodingProtobuf {
		data, err = proto.Marshal(parcel)
	}
	if err != nil {
		t.Fatal(err)
	}
	url, received := typedReceiver(t)
	if err := p.send(url, c.mode, []description{{c.attributes(ids[0]), data}, {c.attributes(ids[1]), data}}); err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		e := next(t, received)
		e.Extensions.Delete("traceparent") // sdk-go v1 adds one.
		lane, _ := e.Lane()
		fragile, _ := e.Fragile()
		if e.ID != id || e.SpecVersion != c.version || e.Source != "/depots/north" || e.Subject != c.subject() ||
			!e.Time.Equal(scannedAt) || e.DataSchema != "https://example.com/interop.v1.ParcelScanned" ||
			e.PartitionKey() != "9007199254740993" || lane != -7 || !fragile || e.Extensions.Len() != 3 || !proto.Equal(e.Data, parcel) {
			t.Errorf("received %v", e.Raw())
		}
	}
}
