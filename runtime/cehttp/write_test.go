package cehttp_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

var waysToWrite = map[string][]cehttp.SenderOption{
	"1.0-default":    nil,
	"1.0-binary":     {cehttp.WithBinary()},
	"1.0-structured": {cehttp.WithStructured()},
	"1.0-protobuf":   {cehttp.WithProtobufFormat()},
	"0.3-binary":     {cehttp.WithSpecVersion("0.3"), cehttp.WithBinary()},
	"0.3-structured": {cehttp.WithSpecVersion("0.3"), cehttp.WithStructured()},
	"0.2-binary":     {cehttp.WithSpecVersion("0.2"), cehttp.WithBinary()},
	"0.2-structured": {cehttp.WithSpecVersion("0.2"), cehttp.WithStructured()},
}

func withPayload(contentType string, data []byte) *runtime.Event {
	e := newEvent("i")
	e.DataContentType, e.Data = contentType, data
	return e
}

func TestDefaultMode(t *testing.T) {
	crowded := newEvent("i")
	for i := range 100 {
		crowded.Extensions.Set(fmt.Sprint("x", i), ceattr.String("y"))
	}
	for _, c := range []struct {
		e          *runtime.Event
		structured bool
	}{
		{newEvent("i", runtime.WithSubject("a/b+c")), false},
		{withPayload("text/plain; charset=utf-8", []byte("x")), false},
		{withPayload("", nil), false},
		{newEvent("i", runtime.WithSubject("a b")), true},
		{newEvent("é"), true},
		{newEvent("i", runtime.WithSource("/a%20b")), true},
		{newEvent("i", runtime.WithExtension("note", `"`)), true},
		{newEvent("i", runtime.WithSubject(strings.Repeat("x", 8000))), true},
		{crowded, true},
		{withPayload("application/protobuf", []byte{}), true},
		{withPayload("application/cloudevents+json", []byte(envelope("1.0", ""))), true},
	} {
		r := written(t, c.e)
		if structured := r.Header.Get("ce-id") == ""; structured != c.structured {
			t.Errorf("%v: structured is %t", c.e, structured)
		}
		if got := readOne(t, r); !sameEvent(got, c.e) {
			t.Errorf("%v became %v", c.e, got)
		}
	}
}

func TestPayloadInJSON(t *testing.T) {
	for _, c := range []struct{ version, contentType, data, want string }{
		{"1.0", "application/vnd.a+json", `{"n":9007199254740993}`, `"data":{"n":9007199254740993}`},
		{"1.0", "application/json", `{"n":`, `"data_base64":"eyJuIjo="`},
		{"1.0", "application/json", `1,"id":"j"`, `"data_base64":"MSwiaWQiOiJqIg=="`},
		{"1.0", "application/xml", `<a b="c"/>`, `"data":"<a b=\"c\"/>"`},
		{"1.0", "text/plain", "\xFF", `"data_base64":"/w=="`},
		{"1.0", "application/protobuf", "A", `"data_base64":"QQ=="`},
		{"1.0", "", "{}", `"data_base64":"e30="`},
		{"0.3", "application/protobuf", "A", `"datacontentencoding":"base64","data":"QQ=="`},
		{"0.2", "application/protobuf", "A", `"data":"QQ=="`},
		{"0.2", "", "{}", `"data":{}`},
	} {
		r := written(t, withPayload(c.contentType, []byte(c.data)), cehttp.WithStructured(), cehttp.WithSpecVersion(c.version))
		if body := readAll(r.Body); !strings.HasSuffix(body, ","+c.want+"}") {
			t.Errorf("%+v: got %s", c, body)
		}
	}
}

func TestOnlyTheNameOfAMessageBecomesATypeURL(t *testing.T) {
	for schema, isTypeURL := range map[string]bool{
		"https://example.com/depot.v1.Parcel": true, "type.googleapis.com/depot.Parcel.Label": true,
		"https://schemas.example.com": false, "https://example.com/depot.v1": false, "urn:depot.v1.Parcel": false,
		"https://example.com/parcel.proto": false, "https://example.com/parcel.binpb": false,
	} {
		e, want := withPayload("application/protobuf", []byte("A")), field(6, "A")
		if e.DataSchema = schema; isTypeURL {
			want = field(8, field(1, schema)+field(2, "A"))
		}
		if body := readAll(written(t, e, cehttp.WithProtobufFormat()).Body); !strings.HasSuffix(body, want) {
			t.Errorf("%s: got %q", schema, body)
		}
	}
}

func TestForwardingAdaptsWhatAVersionCannotSay(t *testing.T) {
	for _, c := range []struct{ from, members, to, want string }{
		{"0.3", `,"schemaurl":"/s/1"`, "1.0", `extensions={"schemaurl":"/s/1"}`},
		{"1.0", `,"schemaurl":"/s/1"`, "0.3", `dataschema="/s/1"`},
		{"1.0", `,"dataschema":"type.googleapis.com/p.M"`, "1.0", `dataschema="https://type.googleapis.com/p.M"`},
		{"1.0", `,"dataschema":"urn:a","schemaurl":"b","extschemaurl":"c"`, "0.3", `dataschema="urn:a" extensions={"extextschemaurl":"b" "extschemaurl":"c"}`},
		{"0.3", `,"schemaurl":"urn:a","dataschema":"b"`, "1.0", `dataschema="urn:a" extensions={"extdataschema":"b"}`},
		{"1.0", `,"datacontentencoding":"base64"`, "0.3", `extensions={"extdatacontentencoding":"base64"}`},
		{"1.0", `,"contenttype":"x","3pl":"y"`, "0.2", `extensions={"ext3pl":"y" "extcontenttype":"x"}`},
		{"1.0", `,"datacontenttype":"application/json","data_base64":"QQ=="`, "0.2", "datacontenttype=\"application/json\" data=`A`"},
	} {
		received := readOne(t, newRequest(structured, envelope(c.from, c.members)))
		for _, mode := range []cehttp.SenderOption{cehttp.WithBinary(), cehttp.WithStructured()} {
			got := readOne(t, written(t, received, mode, cehttp.WithSpecVersion(c.to)))
			if want := fmt.Sprintf(`Event{type="t" source="s" id="i" specversion=%q %s}`, c.to, c.want); got.String() != want {
				t.Errorf("got  %v\nwant %s", got, want)
			}
		}
	}
}

func TestWriteRequestReplacesOnlyTheEvent(t *testing.T) {
	r := newRequest("ce-stale: 1\nContent-Encoding: gzip\nContent-Type: a/b\nX-Own: kept", "old")
	if err := cehttp.WriteRequest(r, newEvent("")); err == nil || r.Header.Get("ce-stale") == "" {
		t.Fatalf("an invalid event gave %v, and left %v", err, r.Header)
	}
	e := withPayload("", []byte("new"))
	if err := cehttp.WriteRequest(r, e, cehttp.WithHeader("Host", "other")); err != nil {
		t.Fatal(err)
	}
	r.Header.Add("Ce-Id", "i") // Must not spill into the next header's value.
	again, _ := r.GetBody()
	if got := readOne(t, r); !sameEvent(got, e) || r.Header.Get("X-Own") != "kept" || r.Host != "other" || readAll(again) != "new" {
		t.Errorf("got %v with %v", got, r.Header)
	}
}

func randomEvent(random *rand.Rand) *runtime.Event {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := func() (s string) {
		for range 1 + random.IntN(4) {
			s += pick("a", "Z", "7", " ", `"`, `\`, "%", "%41", "+", ",", "é", "倉", "📦", "\u2028", "{}", "true")
		}
		return s
	}
	e := &runtime.Event{Attributes: runtime.Attributes{
		ID: text(), Type: text(), Subject: pick("", text()), Source: pick("a", "/a%20b", "/%2541", "https://h/?q=1#f"),
		DataSchema: pick("", "urn:a%C3", "https://h/p.M"), Time: time.Unix(random.Int64N(1<<33), random.Int64N(1e9)),
		DataContentType: pick("application/json", "a/b+json", "text/plain; charset=utf-8", "application/protobuf", "image/png"),
	}}
	if data := pick("none", `{"n":9007199254740993}`, `"x"`, "null", "\xFF\x00", "\uFEFF{}", "a"+text()); data != "none" {
		e.Data = []byte(data)
	}
	values := []runtime.Value{
		ceattr.String(text()), ceattr.String(""), ceattr.Boolean(false), ceattr.Integer(int32(random.Uint32())),
		ceattr.Binary([]byte(text())), ceattr.URI("urn:a%20b"), ceattr.URIRef("../a"), ceattr.Timestamp(e.Time),
	}
	for range random.IntN(4) {
		e.Extensions.Set(pick("a", "b2", "partitionkey", "traceparent"), values[random.IntN(len(values))])
	}
	return e
}

func TestRoundTripOverTheWire(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		e := randomEvent(random)
		for name, opts := range waysToWrite {
			var wire bytes.Buffer
			if err := written(t, e, opts...).Write(&wire); err != nil {
				t.Fatal(err)
			}
			r, err := http.ReadRequest(bufio.NewReader(&wire))
			if err != nil {
				t.Fatal(err)
			}
			if got := readOne(t, r); !sameEvent(got, e) || got.SpecVersion != name[:3] {
				t.Fatalf("%s:\n%v became\n%v", name, e, got)
			}
		}
	}
}
