package runtime_test

import (
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

func TestEncodingOfKnowsEachSpelling(t *testing.T) {
	for contentType, want := range map[string]runtime.Encoding{
		"application/json":                   runtime.EncodingJSON,
		"Application/LD+JSON; charset=utf-8": runtime.EncodingJSON,
		"application/protobuf":               runtime.EncodingProtobuf,
		"application/x-protobuf; proto=a.B":  runtime.EncodingProtobuf,
		"text/plain":                         "",
		"":                                   "",
	} {
		if got := runtime.EncodingOf(contentType); got != want {
			t.Errorf("EncodingOf(%q) = %q, want %q", contentType, got, want)
		}
	}
}
