package cepg

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

func FuzzAttributesComeBack(f *testing.F) {
	f.Add("o-1", "partitionkey", "c-7", uint8(0), int64(0))
	f.Add(`"\`, "a\x00\xff", "line\nbreak\u2028", uint8(2), int64(1e18))
	f.Fuzz(func(t *testing.T, subject, name, value string, kind uint8, nanoseconds int64) {
		got := runtime.Attributes{ID: "1", Source: "/", Type: "t"}
		want := got
		want.SpecVersion, want.Subject, want.Time = "1.0", subject, time.Unix(0, nanoseconds).UTC()
		want.Extensions.Set("x"+name, ceattr.Of(ceattr.Kind(kind)%(ceattr.KindTimestamp+1), value))
		text := writeAttributes(&want)
		if !json.Valid([]byte(text)) || strings.Contains(text, "\n") || strings.Contains(text, `\u0000`) {
			t.Errorf("PostgreSQL cannot store or query %q", text)
		}
		err := readAttributes(&got, text)
		if err != nil || got.Subject != subject || !got.Time.Equal(want.Time) ||
			!maps.Equal(maps.Collect(got.Extensions.All()), maps.Collect(want.Extensions.All())) {
			t.Errorf("%s came back as %+v, with the error %v", text, got, err)
		}
	})
}

func FuzzReadAttributes(f *testing.F) {
	for _, seed := range []string{``, `[]`, `{"time":7}`, `{"later":[1,{}], "extensions": {"a":"\u0041"},"types":{"a":"?"}}`, `{"extensions":{"a"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a := runtime.Attributes{ID: "1", Source: "/", Type: "t"}
		if readAttributes(&a, text) == nil && !strings.HasPrefix(strings.TrimSpace(text), "{") {
			t.Errorf("%q was read, and is no object", text)
		}
	})
}
