package cehttp_test

import (
	"context"
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

func TestKnativeSenderFollowsTheEnvironment(t *testing.T) {
	received := make(chan *runtime.Event, 1)
	sink := httptest.NewTLSServer(cehttp.NewHandler(runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		received <- e
		return nil
	})))
	defer sink.Close()
	t.Setenv("K_SINK", sink.URL+"\n")
	t.Setenv("K_CA_CERTS", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sink.Certificate().Raw})))

	const own = `{"kept":"yes" "team":"own"}`
	for overrides, want := range map[string]string{
		"":   own,
		"{}": own,
		`{"extensions":{"team":"billing","Zone":"eu west","shard":42}}`: `{"kept":"yes" "shard":"42" "team":"billing" "zone":"eu west"}`,
	} {
		t.Setenv("K_CE_OVERRIDES", overrides)
		for _, opts := range [][]cehttp.SenderOption{nil, {cehttp.WithBatch(2)}} {
			sender, err := cehttp.NewKnativeSender(opts...)
			if err != nil {
				t.Fatal(err)
			}
			e := newEvent("i", runtime.WithExtension("team", "own"), runtime.WithExtension("kept", "yes"))
			if err := sender.Send(t.Context(), e); err != nil {
				t.Fatal(err)
			}
			if got := (<-received).Extensions.String(); got != want || e.Extensions.String() != own {
				t.Errorf("%s: the sink got %s, and the caller's event has %s", overrides, got, e.Extensions)
			}
		}
	}
}

func TestKnativeSenderNamesTheVariableAtFault(t *testing.T) {
	for _, c := range []struct{ name, value string }{
		{"K_SINK", ""},
		{"K_SINK", "broker.default.svc"},
		{"K_CE_OVERRIDES", "team=billing"},
		{"K_CE_OVERRIDES", `{"team":"billing"}`},
		{"K_CE_OVERRIDES", `{"extensions":{"type":"other"}}`},
		{"K_CE_OVERRIDES", `{"extensions":{"a b":"c"}}`},
		{"K_CE_OVERRIDES", `{"extensions":{"a":"line\nbreak"}}`},
		{"K_CA_CERTS", "not a certificate"},
	} {
		t.Setenv("K_SINK", "http://127.0.0.1")
		t.Setenv("K_CE_OVERRIDES", "")
		t.Setenv("K_CA_CERTS", "")
		t.Setenv(c.name, c.value)
		if _, err := cehttp.NewKnativeSender(); err == nil || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
