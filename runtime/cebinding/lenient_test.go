package cebinding_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/textproto"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // The zone names must not depend on the machine.

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

func document(members string) string { return strings.TrimSuffix(envelope, "}") + "," + members + "}" }

func withoutIdentity(e *runtime.Event) string {
	return strings.TrimSuffix(strings.TrimPrefix(e.String(), `Event{type="t" source="s" id="i" specversion="1.0"`), "}")
}

func mustRead(t *testing.T, text string) *runtime.Event {
	t.Helper()
	e, err := kafka.Read(maps.All(headers{}), []byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

func TestTimes(t *testing.T) {
	for sent, want := range map[string]string{
		`1772357400146`:                                "2026-03-01T09:30:00.146Z",
		`"1772357400146"`:                              "2026-03-01T09:30:00.146Z",
		`"2026-03-01T09:30:00.5GMT"`:                   "2026-03-01T09:30:00.5Z",
		`"2026-03-01 09:30:00 UTC"`:                    "2026-03-01T09:30:00Z",
		`"2026-03-01T09:30:00Etc/UTC"`:                 "2026-03-01T09:30:00Z",
		`"2026-03-01T09:30Z[UTC]"`:                     "2026-03-01T09:30:00Z",
		`"2026-03-01T10:30:00+01:00[Europe/Paris]"`:    "2026-03-01T09:30:00Z",
		`"2026-03-01 10:30:00 +0100 CET"`:              "2026-03-01T09:30:00Z",
		`"2026-03-01T17:30:00GMT+08:00"`:               "2026-03-01T09:30:00Z",
		`"2026-03-01T10:30:00CET"`:                     "2026-03-01T09:30:00Z",
		`"2026-07-01T11:30:00Europe/Paris"`:            "2026-07-01T09:30:00Z",
		`"2026-03-01T06:30:00America/Argentina/Salta"`: "2026-03-01T09:30:00Z",
		`"Sun, 01 Mar 2026 09:30:00 GMT"`:              "2026-03-01T09:30:00Z",
		`"2026-03-01T09:30:00"`:                        "",
		`"2026-03-01"`:                                 "",
		`"2026-03-01T09:30:00CST"`:                     "", // Chicago or China.
		`"2026-07-01T09:30:00CET"`:                     "", // Not the offset in use on that day.
		`"2026-03-01T09:30:00Local"`:                   "",
		`"2026-03-29T02:30:00Europe/Paris"`:            "", // The clocks skip it.
		`"2026-10-25T02:30:00Europe/Paris"`:            "", // The clocks show it twice.
		`"2026-03-01T09:30:00Europe/../Europe/Paris"`:  "",
		`"9999-12-31T23:59:59-01:00"`:                  "",
		`1772357400`:                                   "",
		`{"seconds":5}`:                                "",
	} {
		e := mustRead(t, document(`"time":`+sent))
		raw, _ := e.Extensions.Get("rawtime")
		if want == "" && (!e.Time.IsZero() || raw.String() != strings.Trim(sent, `"`)) ||
			want != "" && (e.Time.UTC().Format(time.RFC3339Nano) != want || raw.String() != "") {
			t.Errorf("%s was read as %v", sent, e)
		}
	}
}

// departures are events that break the specification, with what a sender makes of them.
var departures = []struct{ document, sent string }{
	{document(`"dataschema":"#"`), ` extensions={"schemaurl":"#"}`},
	{document(`"dataschema":"https://x.example/a b"`), ` dataschema="https://x.example/a%20b"`},
	{document(`"subject":"a\r\nce-id: x"`), ` subject="a%0D%0Ace-id: x"`},
	{document(`"a_b":1,"a-b":2,"ab":3,"":4,"da_ta":5,"i-d":6`), ` extensions={"ab":"3" "ab2":"2" "ab3":"1" "ext":"4" "extdata":"5" "extid":"6"}`},
	{document(`"x\r\nce-id: y":"é\u0000"`), ` extensions={"xceidy":"é%00"}`},
	{document(`"datacontenttype":"a/b; c"`), ` datacontenttype="a/b" extensions={"rawdatacontenttype":"a/b; c"}`},
	{document(`"datacontenttype":"json\n"`), ` extensions={"rawdatacontenttype":"json%0A"}`},
	{`{"specversion":"1.0.2","id":"i","source":"s","type":"t"}`, ""},
	{`{"specversion":"0","id":"i","source":"s","type":"t"}`, ""},
	{`{"specversion":"0.3","id":"i","source":"s","type":"t","3pl":1,"dataschema":"x"}`, ` extensions={"3pl":"1" "extdataschema":"x"}`},
	{
		`{"cloudEventsVersion":"0.1","eventID":"i","source":"s","eventType":"t","schemaURL":"urn:x","extensions":{"Lane":7}}`,
		` dataschema="urn:x" extensions={"lane":"7"}`,
	},
}

func TestDeparturesAreReportedAndCorrected(t *testing.T) {
	for _, c := range departures {
		e := mustRead(t, c.document)
		before := e.String()
		if e.Validate() == nil {
			t.Errorf("Validate accepts %v", e)
		}
		if sent, err := runtime.Sendable(e); err != nil || withoutIdentity(sent) != c.sent || e.String() != before {
			t.Errorf("%s is sent as %v (%v), want %s", before, sent, err, c.sent)
		}
	}
}

func TestSourcesAreKeptAsTextAndSentAsURIs(t *testing.T) {
	for source, want := range map[string]string{
		"Order Service": "Order%20Service", "/subscriptions/{id}": "/subscriptions/%7Bid%7D", "urn:zürich:a%20b": "urn:z%C3%BCrich:a%20b",
		"/100%": "/100%25", "10.0.0.1:80": "10.0.0.1%3A80", "//my host/a": "%2F%2Fmy%20host%2Fa", "/a#b#c": "/a%23b%23c",
	} {
		e := mustRead(t, fmt.Sprintf(`{"specversion":"1.0","id":7,"source":%q,"type":"t"}`, source))
		if sent, err := runtime.Sendable(e); err != nil || e.Source != source || e.ID != "7" || sent.Source != want {
			t.Errorf("%v is sent as %v (%v), want the source %s", e, sent, err, want)
		}
	}
}

func TestOnlyWhatWasReceivedIsCorrected(t *testing.T) {
	for _, text := range []string{envelope, document(`"a_b":1`)} {
		for _, mistake := range []runtime.EventOption{
			runtime.WithSource("a b"), runtime.WithID(""), runtime.WithSubject("\n"), runtime.WithExtension("c_d", 1), runtime.WithExtension("a_b", 2),
		} {
			e := mustRead(t, text)
			mistake(&e.Attributes)
			if sent, err := runtime.Sendable(e); err == nil || runtime.IsPermanent(err) {
				t.Errorf("%v is sent as %v (%v)", e, sent, err)
			}
		}
	}
}

func TestAnOddIDCanBeACause(t *testing.T) {
	effect := event("", "", nil)
	runtime.CausedBy(mustRead(t, `{"specversion":"1.0","id":"a\nb","source":"s","type":"t"}`))(&effect.Attributes)
	if err := effect.Validate(); err != nil {
		t.Error(err)
	}
}

func TestUnusualMessages(t *testing.T) {
	const frame = "\x00\x00\x00\x00\x2A"
	const protobufEvent = "\x0A\x01i\x12\x01s\x1A\x031.0\x22\x01t"
	protobuf := headers{"content-type": "application/cloudevents+protobuf"}
	for name, c := range map[string]struct {
		headers    headers
		body, want string
	}{
		"hyphen for underscore":     {binary("ce-", headers{"ce-lane": "7"}), "", ` extensions={"lane":"7"}`},
		"both prefixes":             {headers{"ce_specversion": "1.0", "ce-id": "i", "ce_source": "s", "ce-type": "t"}, "", ""},
		"stray header of HTTP":      {binary("ce_", headers{"ce-id": "other"}), "", ""},
		"contentType":               {binary("ce_", headers{"contentType": `"a/b"`}), "", ` datacontenttype="a/b"`},
		"content-type wins":         {binary("ce_", headers{"contentType": "a/b", "content-type": "a/c"}), "", ` datacontenttype="a/c"`},
		"structured by contentType": {headers{"contentType": "application/cloudevents+json"}, envelope, ""},
		"all values quoted": {
			headers{"ce_specversion": `"1.0"`, "ce_id": `"i"`, "ce_source": `"s"`, "ce_type": `"t"`, "ce_subject": `"a\/b"`}, "", ` subject="a/b"`,
		},
		"id quoted by Spring":    {binary("ce_", headers{"ce_id": `"i"`, "spring_json_header_types": "{}"}), "", ""},
		"subject with quotes":    {binary("ce_", headers{"ce_subject": `"a"`}), "", ` subject="\"a\""`},
		"frame before JSON":      {nil, frame + envelope, ""},
		"frame before protobuf":  {protobuf, frame + "\x00" + protobufEvent, ""},
		"frame with a path":      {protobuf, frame + "\x04\x02\x00" + protobufEvent, ""},
		"frame before a payload": {binary("ce_", nil), frame, ` data="\x00\x00\x00\x00*"`},
	} {
		var body []byte
		if c.body != "" {
			body = []byte(c.body)
		}
		if e, err := kafka.Read(maps.All(c.headers), body); err != nil || withoutIdentity(e) != c.want {
			t.Errorf("%s: got %v (%v), want %s", name, e, err, c.want)
		}
	}
}

func TestVersion01OverHTTP(t *testing.T) {
	e, err := cebinding.HTTP.Read(maps.All(headers{
		"CE-CloudEventsVersion": `"0.1"`, "CE-EventID": `"i"`, "CE-Source": "s", "CE-EventType": "t", "CE-X-Lane": "7", "Content-Type": "a/b",
	}), nil)
	if want := `Event{type="t" source="s" id="i" specversion="0.1" datacontenttype="a/b" extensions={"lane":"7"}}`; err != nil || e.String() != want {
		t.Errorf("got %v (%v)", e, err)
	}
}

func TestTheMostExtensionsCanStillBeSent(t *testing.T) {
	members := []string{`"dataschema":"#"`}
	for i := range 1000 {
		members = append(members, fmt.Sprintf(`"a%c":1`, 0x4E00+i)) // All of them are corrected to one name.
	}
	e := mustRead(t, document(strings.Join(members, ",")))
	if sent, err := runtime.Sendable(e); err != nil || sent.Extensions.Len() != 1000 {
		t.Errorf("Sendable: %v", err)
	}
	if _, err := kafka.Read(maps.All(headers{}), []byte(document(strings.Join(members, ",")+`,"b":1`))); !runtime.IsPermanent(err) {
		t.Errorf("one more gives %v", err)
	}
}

// FuzzForward checks that whatever is received, as a header or in a document, can be written by
// every protocol in every mode, keeps the structure of the headers, and arrives as a valid event.
func FuzzForward(f *testing.F) {
	for _, c := range departures {
		f.Add("ce_a", "b", c.document)
	}
	for _, name := range []string{"ce_id", "ce_source", "ce_type", "ce_subject", "ce_dataschema", "ce_time", "content-type", "ce_a: b\r\nc", "ce_traceparent"} {
		for _, value := range []string{"a\r\nce-id: x\r\n\r\n", " \"é\xFF%0A\" ", `"\"t\""`, "a/b; c=\"\n\""} {
			f.Add(name, value, envelope)
		}
	}
	f.Fuzz(func(t *testing.T, name, value, body string) {
		for _, received := range []headers{binary("ce_", headers{name: value}), {name: value}} {
			if e, err := kafka.Read(maps.All(received), []byte(body)); err == nil {
				checkForwarding(t, e)
			} else if !runtime.IsPermanent(err) {
				t.Fatalf("%v does not say that the event is invalid", err)
			}
		}
	})
}

func checkForwarding(t *testing.T, e *runtime.Event) {
	want, err := runtime.Sendable(e)
	if err != nil {
		t.Fatalf("%v cannot be sent: %v", e, err)
	}
	check := func(how string, got *runtime.Event, err error) {
		if err != nil || got.Validate() != nil || got.ID != want.ID || got.Source != want.Source || got.Type != want.Type ||
			got.Subject != want.Subject || !got.Time.Equal(want.Time) {
			t.Fatalf("%s: %v arrives as %v (%v)", how, want, got, err)
		}
	}
	var stored runtime.Event
	text, err := json.Marshal(e)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	check("encoding/json", &stored, err)

	for protocolName, protocol := range map[string]*cebinding.Protocol{"HTTP": cebinding.HTTP, "NATS": nats, "Kafka": kafka} {
		for _, options := range []cebinding.WriteOptions{{}, {Binary: true}, {Structured: true}, {Protobuf: true}, {SpecVersion: "0.3"}} {
			how, written := fmt.Sprintf("%s %+v", protocolName, options), headers{}
			body, err := protocol.Write(e, options, func(name, value string) { written[name] = value })
			if err != nil {
				t.Fatalf("%s: %v cannot be written: %v", how, e, err)
			}
			checkHeaderStructure(t, how, written)
			got, err := protocol.Read(maps.All(written), body)
			check(how, got, err)
		}
	}
}

// checkHeaderStructure checks that a parser of header lines finds the headers that were written, and no others.
func checkHeaderStructure(t *testing.T, how string, written headers) {
	var block bytes.Buffer
	for name, value := range written {
		if err := ceattr.KindString.Check(name + value); err != nil {
			t.Fatalf("%s: %v", how, err)
		}
		fmt.Fprintf(&block, "%s: %s\r\n", name, value)
	}
	block.WriteString("\r\n")
	parsed, err := textproto.NewReader(bufio.NewReader(&block)).ReadMIMEHeader()
	if err != nil || len(parsed) != len(written) {
		t.Fatalf("%s: %q is parsed as %q (%v)", how, written, parsed, err)
	}
}
