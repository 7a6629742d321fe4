package cehttp_test

import (
	"errors"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

const (
	structured = "Content-Type: application/cloudevents+json"
	batch      = "Content-Type: application/cloudevents-batch+json"
	protobuf   = "Content-Type: application/cloudevents+protobuf"
)

func binaryHeaders(version, more string) string {
	return "ce-specversion: " + version + "\nce-id: i\nce-source: s\nce-type: t\n" + more
}

func envelope(version, more string) string {
	return `{"specversion":"` + version + `","id":"i","source":"s","type":"t"` + more + `}`
}

func field(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

func protobufEnvelope(more string) string {
	return field(1, "i") + field(2, "s") + field(3, "1.0") + field(4, "t") + more
}

func entry(name, value string) string { return field(5, field(1, name)+field(2, value)) }

// readings go beyond the vectors. Each has what the event prints as after its
// version, or else a word of the error.
var readings = []struct{ name, headers, body, want, refusal string }{
	{name: "identical repeats", headers: binaryHeaders("1.0", "ce-id: i\nce-a: 1\nce-a: %31"), want: ` extensions={"a":"1"}`},
	{name: "repeated extension", headers: binaryHeaders("1.0", "ce-lane: 1\nce-lane: 2"), want: ` extensions={"rawlane":"[\"1\",\"2\"]"}`},
	{name: "repeated specversion", headers: binaryHeaders("1.0", "ce-specversion: 0.3"), refusal: "specversion"},
	{name: "repeated content type", headers: binaryHeaders("1.0", "Content-Type: a/b\nContent-Type: a/c"), refusal: "datacontenttype"},
	{name: "content type repeated in another case", headers: binaryHeaders("1.0", "Content-Type: a/b\nContent-Type: A/B"), want: ` datacontenttype="A/B"`},
	{name: "tab in the content type", headers: binaryHeaders("1.0", "Content-Type: a/b;\tx=y"), want: ` datacontenttype="a/b; x=y"`},
	{name: "unquoted parameter", headers: binaryHeaders("1.0", "Content-Type: a/b; type=h/p.M"), want: ` datacontenttype="a/b; type=h/p.M"`},
	{name: "patch version", headers: binaryHeaders("1.0.2", "")},
	{name: "empty optional attributes", headers: binaryHeaders("1.0", "ce-subject:\nce-time:\nce-dataschema:")},
	{name: "ce-datacontenttype alone", headers: binaryHeaders("1.0", "ce-datacontenttype: a/b"), want: ` datacontenttype="a/b"`},
	{name: "Content-Type wins", headers: binaryHeaders("1.0", "ce-datacontenttype: a/b\nContent-Type: a/c; x=%41"), want: ` datacontenttype="a/c; x=%41"`},
	{name: "unencoded URI", headers: binaryHeaders("1.0", "ce-dataschema: urn:a%20b%E9"), want: ` dataschema="urn:a%20b%E9"`},
	{name: "two quoted strings", headers: binaryHeaders("1.0", `ce-subject: "a" "b"`), want: ` subject="\"a\" \"b\""`},
	{name: "escape at the end", headers: binaryHeaders("1.0", "ce-subject: %4%41"), want: ` subject="%4A"`},
	{name: "leap second", headers: binaryHeaders("1.0", "ce-time: 2016-12-31T23:59:60Z"), want: " time=2017-01-01T00:00:00Z"},
	{name: "ce-data", headers: binaryHeaders("1.0", "ce-data: x"), want: ` extensions={"data":"x"}`},
	{name: "Map header in 1.0", headers: binaryHeaders("1.0", "ce-a-b: x"), want: ` extensions={"a-b":"x"}`},
	{name: "Map headers in 0.3", headers: binaryHeaders("0.3", "ce-m-z: 1\nce-m-a: b%20c"), want: ` extensions={"m":"{\"a\":\"b c\",\"z\":\"1\"}"}`},
	{name: "Map headers in 0.2", headers: binaryHeaders("0.2", "ce-m-z: 1\nce-m-a: b"), want: ` extensions={"m":"{\"a\":\"b\",\"z\":1}"}`},
	{name: "plain tracing in 0.3", headers: binaryHeaders("0.3", "traceparent: p\ntracestate: a=1\ntracestate: b=2"), want: ` extensions={"traceparent":"p" "tracestate":"a=1,b=2"}`},
	{name: "0.2 decodes before it unquotes", headers: binaryHeaders("0.2", "ce-a: %22caf%C3%A9%22"), want: ` extensions={"a":"café"}`},
	{name: "leading digit in 0.3", headers: binaryHeaders("0.3", "ce-3pl: x"), want: ` extensions={"3pl":"x"}`},
	{name: "dataschema in 0.3", headers: binaryHeaders("0.3", "ce-dataschema: urn:x"), want: ` extensions={"dataschema":"urn:x"}`},
	{name: "unknown format", headers: binaryHeaders("1.0", "Content-Type: application/cloudevents+avro"), refusal: "unsupported"},

	{name: "whole event as plain JSON", headers: "Content-Type: application/json", body: envelope("1.0", "")},
	{name: "batch as plain JSON", headers: "Content-Type: application/json", body: "\uFEFF\r\n[" + envelope("1.0", "") + "]"},
	{name: "whole event as a form", headers: "Content-Type: application/x-www-form-urlencoded", body: envelope("1.0", ""), refusal: "specversion"},
	{name: "plain JSON that is no event", headers: "Content-Type: application/json", body: `{"a":1}`, refusal: "ce-specversion"},
	{name: "byte order mark", headers: structured, body: "\uFEFF" + envelope("1.0", "") + "\r\n"},
	{name: "byte order mark in a batch", headers: batch, body: "\uFEFF[" + envelope("1.0", "") + "]\r\n"},
	{name: "other letter case", headers: structured, body: envelope("1.0", `,"Lane":1,"DATA":2`), want: " datacontenttype=\"application/json\" extensions={\"lane\":\"1\"} data=`2`"},
	{name: "Kelvin sign", headers: structured, body: envelope("1.0", `,"\u212Aey":1`), want: " extensions={\"\u212Aey\":\"1\"}"},
	{name: "escaped name", headers: structured, body: envelope("1.0", `,"\u0073ubject":"x","id":"i"`), want: ` subject="x"`},
	{name: "repeated member", headers: structured, body: envelope("1.0", `,"ID":"j"`), refusal: "id"},
	{name: "repeated data", headers: structured, body: envelope("1.0", `,"data":1,"data":2`), refusal: "data"},
	{name: "numeric subject", headers: structured, body: envelope("1.0", `,"subject":5`), want: ` subject="5"`},
	{name: "exponent", headers: structured, body: envelope("1.0", `,"lane":1e2`), want: ` extensions={"lane":"1e2"}`},
	{name: "array extension", headers: structured, body: envelope("0.3", `,"lane":[]`), want: ` extensions={"lane":"[]"}`},
	{name: "object extension", headers: structured, body: envelope("1.0", `,"lane":{}`), want: ` extensions={"lane":"{}"}`},
	{name: "Latin-1 attribute", headers: structured, body: envelope("1.0", ",\"subject\":\"caf\xE9\""), want: ` subject="caf\xe9"`},
	{name: "Latin-1 payload", headers: structured, body: envelope("1.0", ",\"data\":\"caf\xE9\""), refusal: "data"},
	{name: "null beside base64", headers: structured, body: envelope("1.0", `,"data":null,"data_base64":"QQ=="`), want: " data=`A`"},
	{name: "null base64", headers: structured, body: envelope("1.0", `,"data_base64":null`)},
	{name: "null under a text type", headers: structured, body: envelope("1.0", `,"datacontenttype":"text/plain","data":null`), want: ` datacontenttype="text/plain"`},
	{name: "object under a text type", headers: structured, body: envelope("1.0", `,"datacontenttype":"text/plain","data":{}`), want: " datacontenttype=\"text/plain\" data=`{}`"},
	{name: "0.3 without a marker", headers: structured, body: envelope("0.3", `,"datacontenttype":"a/b","data":"QQ=="`), want: " datacontenttype=\"a/b\" data=`QQ==`"},
	{name: "0.3 with another encoding", headers: structured, body: envelope("0.3", `,"datacontentencoding":"hex","data":"41"`), refusal: "datacontentencoding"},
	{name: "data_base64 in 0.3", headers: structured, body: envelope("0.3", `,"data_base64":"QQ=="`), want: " data=`A`"},
	{name: "0.2 with a charset", headers: structured, body: envelope("0.2", `,"contenttype":"a/b; charset=utf-8","data":"QQ=="`), want: " datacontenttype=\"a/b; charset=utf-8\" data=`QQ==`"},
	{name: "two documents", headers: structured, body: envelope("1.0", "") + envelope("1.0", ""), refusal: "json"},
	{name: "empty body", headers: structured, refusal: "json"},
	{name: "array for one event", headers: structured, body: "[]", refusal: "json"},
	{name: "trailing comma", headers: batch, body: "[" + envelope("1.0", "") + ",]", refusal: "json"},
	{name: "null in a batch", headers: batch, body: "[" + envelope("1.0", "") + ",null]", refusal: "index 1"},

	{name: "Any without a content type", headers: protobuf, body: protobufEnvelope(field(8, field(2, "A"))), want: " datacontenttype=\"application/protobuf\" data=`A`"},
	{name: "empty bytes", headers: protobuf, body: protobufEnvelope(field(6, "")), want: " data=``"},
	{name: "attribute without a value", headers: protobuf, body: protobufEnvelope(entry("lane", ""))},
	{name: "integer time", headers: protobuf, body: protobufEnvelope(entry("time", "\x10\x05")), want: ` extensions={"rawtime":"5"}`},
	{name: "Timestamp out of range", headers: protobuf, body: protobufEnvelope(entry("time", field(7, "\x10\xFF\xFF\xFF\xFF\x07"))), want: ` extensions={"rawtime":"seconds:0 nanos:2147483647"}`},
	{name: "integer past 32 bits", headers: protobuf, body: protobufEnvelope(entry("lane", "\x10\x80\x80\x80\x80\x10")), want: ` extensions={"lane":"4294967296"}`},
	{name: "id in the map too", headers: protobuf, body: protobufEnvelope(entry("id", field(3, "j"))), refusal: "id"},
	{name: "broken text", headers: protobuf, body: protobufEnvelope(field(7, "\xFF")), refusal: "protobuf"},
}

func TestReadings(t *testing.T) {
	for _, c := range readings {
		t.Run(c.name, func(t *testing.T) {
			if c.refusal == "" {
				e := readOne(t, newRequest(c.headers, c.body))
				e.SpecVersion = ""
				if want := `Event{type="t" source="s" id="i"` + c.want + "}"; e.String() != want {
					t.Errorf("got  %v\nwant %s", e, want)
				}
				return
			}
			events, err := cehttp.ReadRequest(newRequest(c.headers, c.body))
			if invalid, ok := errors.AsType[*runtime.InvalidEventError](err); !ok || !invalid.Received || !hasWord(err.Error(), c.refusal) {
				t.Errorf("got %v, %v; want an invalid event, with the word %q", events, err, c.refusal)
			}
		})
	}
}

func TestPercentDecodingCanBeTurnedOff(t *testing.T) {
	events, err := cehttp.ReadRequest(newRequest(binaryHeaders("1.0", "ce-subject: a%20b"), ""), cehttp.WithoutPercentDecoding())
	if err != nil || events[0].Subject != "a%20b" {
		t.Errorf("got %v, %v", events, err)
	}
}

func TestEventsOfABatchShareNoMemory(t *testing.T) {
	element := envelope("1.0", `,"subject":"first","data":"first"`)
	events, err := cehttp.ReadRequest(newRequest(batch, "["+element+","+element+"]"))
	if err != nil {
		t.Fatal(err)
	}
	readOne(t, newRequest(structured, strings.ReplaceAll(element, "first", "later")))
	clear(events[0].Data[:cap(events[0].Data)])
	if e := events[1]; e.Subject != "first" || string(e.Data) != `"first"` || cap(e.Data) > 16 {
		t.Errorf("got %v, whose payload has room for %d bytes", e, cap(e.Data))
	}
}

// FuzzReadRequest checks that whatever is read can be forwarded in every way,
// and that reading and writing it once more changes nothing.
func FuzzReadRequest(f *testing.F) {
	for _, v := range loadVectors(f) {
		f.Add(v.headerLines(), v.body())
	}
	for _, c := range readings {
		f.Add(c.headers, c.body)
	}
	f.Fuzz(func(t *testing.T, headers, body string) {
		events, err := cehttp.ReadRequest(newRequest(headers, body))
		if err != nil && !runtime.IsPermanent(err) {
			t.Fatalf("%v does not say that the event is invalid", err)
		}
		for _, e := range events {
			for name, opts := range waysToWrite {
				forwarded := readOne(t, written(t, e, opts...))
				if again := readOne(t, written(t, forwarded, opts...)); !sameEvent(forwarded, again) {
					t.Errorf("%s: %v became %v", name, forwarded, again)
				}
			}
		}
	})
}
