package main

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	kubernetesv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/kubernetes/gen/kubernetes/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), sample, &out); err != nil {
		t.Fatal(err)
	}
	const want = `5b0e7c1a-42d6-4f83-9a57-c3d81e6f20b9-774213 from /apis/v1/namespaces/shop/events
Warning BackOff on Pod/checkout-6f7c9d-x2k4p, 12 times: Back-off restarting failed container "checkout"
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestSampleDecodesWhole(t *testing.T) {
	data, err := parse(sample, runtime.RefuseUnknownFields())
	if err != nil {
		t.Fatal(err)
	}
	e, err := kubernetesv1.NewObjectEvent(data).Encode()
	if err != nil {
		t.Fatal(err)
	}
	var got, want map[string]any
	if err := json.Unmarshal(e.Data, &got); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(sample, &want); err != nil {
		t.Fatal(err)
	}
	delete(want, "eventTime") // It is null, which is unset.
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
