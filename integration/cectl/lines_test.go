package cectl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

func post(t *testing.T, url string, header map[string]string, body string) int {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	tt.Check(t, err)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	tt.Check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestWhatTailPrintsIsSentAgainWithoutLoss(t *testing.T) {
	t.Parallel()
	const protobuf, partURL = "application/protobuf", "\x0a\x0ct/kinds.Part"
	for name, test := range map[string]struct {
		contentType, eventType, body string
		// shown is in the line. A warning has to say why a protobuf payload is not shown as JSON.
		shown, warning string
	}{
		"protobuf":             {protobuf, "", "\x0a\x01a\x1a\x03\x0a\x01p", `"data":{"label":"a","parts":[{"name":"p"}]}`, ""},
		"another content type": {"application/x-protobuf; proto=kinds.Box", "", "\x0a\x01a", `"data":{"label":"a"}`, ""},
		"extreme numbers":      {protobuf, "", "\x20\xff\xff\xff\xff\xff\xff\xff\xff\x7f\x29\x00\x00\x00\x00\x00\x00\x00\x80", `"9223372036854775807"`, ""},
		"Any":                  {protobuf, "", "\x12\x13" + partURL + "\x12\x03\x0a\x01p", `"@type":"t/kinds.Part"`, ""},
		"unknown field":        {protobuf, "", "\x0a\x01a\x78\x01", "data_base64", "lacks"},
		"nested unknown field": {protobuf, "", "\x1a\x02\x78\x01", "data_base64", "lacks"},
		"unknown field in Any": {protobuf, "", "\x12\x12" + partURL + "\x12\x02\x78\x01", "data_base64", "kept whole"},
		"unknown type in Any":  {protobuf, "", "\x12\x09\x0a\x03t/X\x12\x02\x78\x01", "data_base64", "t/X"},
		"wrong wire type":      {protobuf, "", "\x08\x01", "data_base64", "kept whole"},
		"truncated":            {protobuf, "", "\x0a\x09a", "data_base64", "kept whole"},
		"JSON called protobuf": {protobuf, "", `{"label":"a"}`, "data_base64", "kept whole"},
		"registry frame":       {protobuf, "", "\x00\x00\x00\x00\x01\x00\x0a\x01a", "data_base64", "Schema Registry"},
		"unknown event type":   {protobuf, "bax", "\x0a\x01a", "data_base64", `"box"`},
		"no payload":           {protobuf, "", "", `"type":"box"`, ""},
		"unlabelled protobuf":  {"", "", "\x0a\x01a", "data_base64", ""},
		"JSON, unknown key":    {"application/json", "", `{"label":"a","x":1.10}`, `"data":{"label":"a","x":1.10}`, ""},
		"broken JSON":          {"application/json", "", `{"label`, "data_base64", ""},
		"text":                 {"text/plain", "", "a\nb", `"data":"a\nb"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			url, tail := listen(t, "http", "--schema", kindsSchema, "--count", "1")
			post(t, url, map[string]string{
				"ce-specversion": "1.0", "ce-id": "1", "ce-source": "/s", "ce-type": cmp.Or(test.eventType, "box"), "Content-Type": test.contentType,
			}, test.body)
			line := tail.succeeds()
			wantText(t, line, test.shown)
			wantText(t, tail.stderr.String(), test.warning)
			wantEqual(t, "a warning", strings.Contains(tail.stderr.String(), "warning"), test.warning != "")

			url, in := startReceiver(t)
			cectl(t, "send", url, "--schema", kindsSchema, "--events", writeFile(t, line)).succeeds()
			got := in.await(t, 1)[0]
			wantEqual(t, "the content type", got.DataContentType, test.contentType)
			wantEqual(t, "the payload", strconv.Quote(string(got.Data)), strconv.Quote(test.body))
		})
	}
}

func TestAPayloadShownAsJSONNeedsTheSchema(t *testing.T) {
	t.Parallel()
	url, _ := startReceiver(t)
	line := `{"specversion":"1.0","id":"1","source":"/s","type":"box","datacontenttype":"application/protobuf","data":{"labl":"a"}}`
	cectl(t, "send", url, "--events", writeFile(t, line)).fails(1, "--schema")
	cectl(t, "send", url, "--events", writeFile(t, line), "--schema", kindsSchema).fails(1, "labl")
}

func TestLenientlyReceivedEventsArePrintedAndSentAgain(t *testing.T) {
	t.Parallel()
	received := []string{
		`{"specversion":"1.0","id":7,"source":"a b#c#d","type":"box","time":1767225600000,"my-ext":{"a":[1]},"data":{"label":"a"}}`,
		`{"specversion":"1.0.2","id":"2","source":"/s","type":"box","time":"yesterday","dataschema":"no uri","data":{` + "\r\n" + `"label":"a"}}`,
		`{"specversion":"0.3","id":"3","source":"/s","type":"box","datacontenttype":"application/protobuf","datacontentencoding":"base64","data":"CgFh"}`,
		`{"specversion":"0.2","id":"4","source":"/s","type":"box","contenttype":"application/protobuf","data":"CgFh"}`,
		`{"cloudEventsVersion":"0.1","eventID":"5","source":"/s","eventType":"box","data":{"label":"a"}}`,
	}
	url, tail := listen(t, "http", "--schema", kindsSchema, "--count", fmt.Sprint(len(received)))
	wantEqual(t, "the answer to no event", post(t, url, nil, "hello")/100, 4)
	for _, body := range received {
		wantEqual(t, body, post(t, url, map[string]string{"Content-Type": "application/cloudevents+json"}, body), http.StatusNoContent)
	}
	lines := tail.succeeds()
	wantEqual(t, "the readable payloads", strings.Count(lines, `"data":{"label":"a"}}`+"\n"), len(received))
	wantText(t, lines, `"rawtime":"yesterday"`, `"time":"2026-01-01T00:00:00Z"`)
	wantText(t, tail.stderr.String(), "warning")

	url, in := startReceiver(t)
	cectl(t, "send", url, "--schema", kindsSchema, "--events", "-").withInput(lines).succeeds()
	for _, e := range in.await(t, len(received)) {
		tt.Check(t, e.Validate())
		wantEqual(t, "the payload of "+e.ID, string(e.Data), map[bool]string{true: "\x0a\x01a", false: `{"label":"a"}`}[e.ID == "3" || e.ID == "4"])
	}
}

// asSaved returns a text in the encodings and line ends that editors and shells write.
func asSaved(t *testing.T, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	tt.Check(t, err)
	return map[string]string{"clean": text, "CRLF and BOM": "\uFEFF" + crlf, "PowerShell": utf16, "blank lines": "\n \n" + text + "\n\n"}
}

func indented(t *testing.T, text string) string {
	var out bytes.Buffer
	tt.Check(t, json.Indent(&out, []byte(text), "", "\t"))
	return out.String()
}

func TestFilesAsPeopleSaveThemGiveTheSameEvents(t *testing.T) {
	t.Parallel()
	first := `{"specversion":"1.0","id":"1","source":"/s","type":"box","partitionkey":"k","datacontenttype":"application/protobuf","data":{"label":"é"}}`
	second := `{"specversion":"1.0","id":"2","source":"/s","type":"box","partitionkey":"k","data":{"label":"é"}}`
	wantPayloads := func(name string, events []*runtime.Event, payloads ...string) {
		for i, e := range events {
			wantEqual(t, name, string(e.Data), payloads[i])
		}
	}
	for _, layout := range []string{
		first + "\n\n" + second, indented(t, first) + "\n" + indented(t, second), indented(t, "["+first+","+second+"]"),
	} {
		for name, text := range asSaved(t, layout) {
			url, in := startReceiver(t)
			cectl(t, "send", url, "--schema", kindsSchema, "--events", writeFile(t, text)).succeeds()
			wantPayloads(name, in.await(t, 2), "\x0a\x02é", `{"label":"é"}`)
		}
	}
	for name, text := range asSaved(t, indented(t, `{"label":"é"}`)) {
		url, in := startReceiver(t)
		cectl(t, "send", url, "--schema", kindsSchema, "--type", "box", "-d", "@"+writeFile(t, text)).succeeds()
		wantPayloads(name, in.await(t, 1), "\x0a\x02é")
	}
}

func TestCheckSaysWhatAReceiverWouldDo(t *testing.T) {
	t.Parallel()
	event := func(members string) string { return `{"specversion":"1.0","id":"1",` + members + "}\n" }
	good := event(`"source":"/s","type":"box","data":{"label":"a","colour":1,"parts":[{"size":2}]}`) +
		event(`"source":"a b","type":"row","table":"depots","data":{}`)
	bad := event(`"source":"/s","type":"box","data":{"serial":"x"}`) + event(`"source":"/s","type":"bax"`) +
		event(`"source":"/s","type":"row","table":"vans","data":{}`) + event(`"type":"box"`) + "{oops"
	type verdict struct {
		Line           int
		Accepted       bool
		Error, Warning string
		Ignored        []string
	}
	cectl(t, "check", "--schema", kindsSchema, "-").withInput(good).succeeds()
	check := cectl(t, "check", "--schema", kindsSchema, writeFile(t, good), writeFile(t, bad)).exits(1)
	wantText(t, check.stderr.String(), "refuse 5 of 7 events")
	verdicts := decodeLines[verdict](t, check.stdout.String())
	wantText(t, strings.Join(verdicts[0].Ignored, " "), "colour", "size")
	wantText(t, verdicts[1].Warning, "source")
	for i, phrase := range []string{"serial", `"box"`, "parcels", "source", "not valid JSON"} {
		wantEqual(t, "the line", verdicts[2+i].Line, i+1)
		wantText(t, verdicts[2+i].Error, phrase)
	}
	cectl(t, "check", "--schema", kindsSchema, writeFile(t, "\n")).fails(1, "no events")
}
