package cehttp_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// vector is a request, and either the events in it or a word of the error.
type vector struct {
	Name       string
	Headers    [][2]string
	Body       string
	BodyBase64 []byte `json:"body_base64"`
	Want       []wanted
	Reject     string
}

type wanted struct {
	SpecVersion, ID, Source, Type, Subject, DataContentType, DataSchema string

	Time       time.Time
	Extensions map[string]string
	DataJSON   json.RawMessage `json:"data_json"`
	DataBase64 []byte          `json:"data_base64"`
}

func loadVectors(t testing.TB) (vectors []vector) {
	content, err := os.ReadFile("../../testdata/http-vectors.json")
	if err == nil {
		err = json.Unmarshal(content, &vectors)
	}
	if err != nil || len(vectors) == 0 {
		t.Fatal("no vectors: ", err)
	}
	return vectors
}

func (v vector) headerLines() (lines string) {
	for _, header := range v.Headers {
		lines += header[0] + ": " + header[1] + "\n"
	}
	return lines
}

func (v vector) body() string { return v.Body + string(v.BodyBase64) }

func sameJSON(a, b []byte) bool {
	var values [2]any
	for i, text := range [][]byte{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&values[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(values[0], values[1])
}

func (w wanted) matches(got *runtime.Event) bool {
	want := &runtime.Event{Data: w.DataBase64, Attributes: runtime.Attributes{
		ID: w.ID, Source: w.Source, Type: w.Type, Subject: w.Subject, DataContentType: w.DataContentType, DataSchema: w.DataSchema, Time: w.Time,
	}}
	for name, text := range w.Extensions {
		want.Extensions.Set(name, ceattr.String(text))
	}
	if w.DataJSON != nil {
		if !sameJSON(got.Data, w.DataJSON) {
			return false
		}
		want.Data, want.DataContentType = got.Data, cmp.Or(w.DataContentType, "application/json")
	}
	return got.SpecVersion == w.SpecVersion && sameEvent(got, want)
}

func hasWord(text, word string) bool {
	return regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(word) + `\b`).MatchString(text)
}

func TestVectors(t *testing.T) {
	handled := make(chan *runtime.Event, 10)
	url := serve(t, cehttp.NewHandler(runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		handled <- e
		return nil
	}), quiet))
	for _, v := range loadVectors(t) {
		t.Run(v.Name, func(t *testing.T) {
			request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(v.body()))
			for _, header := range v.Headers {
				request.Header[header[0]] = append(request.Header[header[0]], header[1])
			}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			var problem struct{ Detail string }
			_ = json.NewDecoder(response.Body).Decode(&problem)
			if v.Reject != "" && (response.StatusCode != http.StatusBadRequest || !hasWord(problem.Detail, v.Reject)) ||
				v.Reject == "" && response.StatusCode != http.StatusNoContent {
				t.Errorf("got %s %q; the word to refuse with is %q", response.Status, problem.Detail, v.Reject)
			}
			if len(handled) != len(v.Want) {
				t.Errorf("%d events were handled, want %d", len(handled), len(v.Want))
			}
			for i := 0; len(handled) > 0; i++ {
				if got := <-handled; i < len(v.Want) && !v.Want[i].matches(got) {
					t.Errorf("got %v, want %+v", got, v.Want[i])
				}
			}
		})
	}
}
