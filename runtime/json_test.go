package runtime_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

var eventDocuments = []string{
	`{"specversion":"1.0","id":"i","source":"s","type":"t"}`,
	`{"specversion":"1.0","id":"i","source":"s","type":"t","time":"2026-03-14T09:26:53.25Z","datacontenttype":"application/json","cold":true,"lane":7,"data":{"n":9007199254740993}}`,
	`{"specversion":"0.3","id":"i","source":"s","type":"t","schemaurl":"/s","datacontentencoding":"base64","data":"/w=="}`,
	`{"specversion":"0.2","id":"i","source":"s","type":"t","contenttype":"text/plain","data":"x"}`,
}

func TestEventsKeepTheirJSON(t *testing.T) {
	for _, document := range eventDocuments {
		text := `{"Value":` + document + `,"Pointer":` + document + `,"Absent":null}`
		var stored struct {
			Value           runtime.Event
			Pointer, Absent *runtime.Event
		}
		if err := json.Unmarshal([]byte(text), &stored); err != nil {
			t.Fatal(err)
		}
		if got, err := json.Marshal(stored); err != nil || string(got) != text {
			t.Errorf("got  %s (%v)\nwant %s", got, err, text)
		}
	}
}

func TestJSONOfInvalidEvents(t *testing.T) {
	var e runtime.Event
	if _, err := json.Marshal(e); err == nil || !strings.Contains(err.Error(), "id:") {
		t.Errorf("writing gave %v", err)
	}
	if err := json.Unmarshal([]byte(`{"specversion":"1.0","id":"i"}`), &e); !runtime.IsPermanent(err) || e.ID != "" {
		t.Errorf("reading gave %v and %v", err, e)
	}
}

func TestPayloadThatVersion02CannotCarry(t *testing.T) {
	e := runtime.Event{Attributes: runtime.Attributes{SpecVersion: "0.2", ID: "i", Source: "s", Type: "t"}, Data: []byte{0xFF}}
	if got, err := json.Marshal(e); string(got) != `{"specversion":"1.0","id":"i","source":"s","type":"t","data_base64":"/w=="}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEventPrintsOnOneShortLine(t *testing.T) {
	e := &runtime.Event{Attributes: runtime.Attributes{ID: "a\nb"}, Data: []byte("\x1B\n" + strings.Repeat("x", 5000))}
	want := `Event{type="" source="" id="a\nb" data="\x1b\n` + strings.Repeat("x", 254) + `"... (5002 bytes)}`
	if got := fmt.Sprint(e); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzEventJSON(f *testing.F) {
	for _, document := range eventDocuments {
		f.Add([]byte(document))
	}
	f.Add([]byte(`{"specversion":"0","id":1,"source":"a b","type":"t","datacontenttype":"json","data":{}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var first, second runtime.Event
		if first.UnmarshalJSON(text) != nil || first.ID == "" {
			return
		}
		if !json.Valid([]byte(strings.TrimPrefix(string(text), "\uFEFF"))) {
			t.Fatalf("%q was read, but is not JSON", text)
		}
		want, err := runtime.Sendable(&first)
		if err != nil {
			t.Fatalf("%v cannot be sent: %v", first, err)
		}
		written, err := first.MarshalJSON()
		if err == nil {
			err = second.UnmarshalJSON(written)
		}
		if err != nil || want.ID != second.ID || !want.Time.Equal(second.Time) || want.DataContentType != second.DataContentType ||
			!reflect.DeepEqual(want.Data, second.Data) {
			t.Errorf("%v became %v (%v)", want, second, err)
		}
	})
}
