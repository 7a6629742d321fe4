package cehttp_test

import (
	"bufio"
	"bytes"
	"flag"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

var record = flag.String("record", "", "write the wire output to a new folder of this name in testdata/wire")

const wireFolder = "../../testdata/wire"

// wireEvents are in every recording, so they never change.
func wireEvents() []*runtime.Event {
	when := time.Date(2026, 3, 14, 9, 26, 53, 250e6, time.UTC)
	full := newEvent("full", runtime.WithSubject("parcels/88"), runtime.WithTime(when),
		runtime.WithExtension("text", "a"), runtime.WithExtension("flag", true), runtime.WithExtension("count", -7),
		runtime.WithExtension("bytes", []byte{0xFB, 0xFF}), runtime.WithExtension("expirytime", when),
		runtime.WithExtension("uri", ceattr.URI("urn:a")), runtime.WithExtension("dataref", ceattr.URIRef("../b")),
		runtime.WithExtension("traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"))
	message, text := withPayload("application/protobuf", []byte{0x08, 0xF4, 0x03}), withPayload("text/plain", []byte("Łódź\n"))
	message.DataSchema, text.Subject = "https://example.com/depot.v1.Parcel", `Zürich "100%"`
	return []*runtime.Event{full, message, text, withPayload("", nil)}
}

// recorder is a transport that keeps requests as they would be sent.
type recorder struct{ bytes.Buffer }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, request.Write(r)
}

// TestWireOutput compares what senders write with the newest recording.
func TestWireOutput(t *testing.T) {
	ways := maps.Clone(waysToWrite)
	ways["1.0-batch"] = []cehttp.SenderOption{cehttp.WithBatch(10)}
	ways["1.0-protobuf-batch"] = []cehttp.SenderOption{cehttp.WithBatch(10), cehttp.WithProtobufFormat()}
	ways["0.3-batch"] = []cehttp.SenderOption{cehttp.WithBatch(10), cehttp.WithSpecVersion("0.3")}
	for name, opts := range ways {
		var wire recorder
		opts = append(opts, cehttp.WithClient(&http.Client{Transport: &wire}), cehttp.WithConcurrency(1))
		if err := newSender(t, "http://127.0.0.1/", opts...).Send(t.Context(), wireEvents()...); err != nil {
			t.Fatal(err)
		}
		if *record != "" {
			_ = os.Mkdir(filepath.Join(wireFolder, *record), 0o755)
			if err := os.WriteFile(filepath.Join(wireFolder, *record, name+".http"), wire.Bytes(), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		paths, _ := filepath.Glob(filepath.Join(wireFolder, "*", name+".http"))
		if len(paths) == 0 {
			t.Fatalf("%s has no recording", name)
		}
		if want, err := os.ReadFile(slices.Max(paths)); err != nil || !bytes.Equal(wire.Bytes(), want) {
			t.Errorf("the output differs from %s (%v):\n%s", slices.Max(paths), err, &wire)
		}
	}
}

// TestRecordingsStayReadable reads what every release has written.
func TestRecordingsStayReadable(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(wireFolder, "*", "*.http"))
	if len(paths) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var got []*runtime.Event
		for wire := bufio.NewReader(bytes.NewReader(content)); ; {
			r, err := http.ReadRequest(wire)
			if err != nil {
				break
			}
			events, err := cehttp.ReadRequest(r)
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
			got = append(got, events...)
		}
		if !slices.EqualFunc(got, wireEvents(), sameEvent) {
			t.Errorf("%s reads as %v", path, got)
		}
	}
}
