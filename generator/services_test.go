package generator_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/options"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/testdata/golden/services"
)

type tracking struct{ handled []string }

func (h *tracking) Scanned(_ context.Context, e *options.ParcelScannedEvent) error {
	h.handled = append(h.handled, e.Data.GetCode())
	return nil
}

func (h *tracking) Reconfigure(context.Context, *options.SettingsChangedEvent) error {
	h.handled = append(h.handled, "settings")
	return nil
}

func TestRegisterRoutesEachEventToItsMethod(t *testing.T) {
	mux, h := runtime.NewMux(), &tracking{}
	services.RegisterTrackingEventHandler(mux, h, runtime.SkipPayloadRules())
	want := []string{"com.example.parcel.scanned.v1", "com.example.parcel.scanned.v2", "com.example.settings.changed.v1"}
	if got := mux.Types(); !slices.Equal(got, want) {
		t.Errorf("registered %q, want %q", got, want)
	}
	breaksARule := encode(t, options.NewParcelScannedEvent(parcel()))
	breaksARule.Type, breaksARule.Data = want[0], []byte(`{"code":"P"}`)
	for _, e := range []*runtime.Event{breaksARule, encode(t, options.NewSettingsChangedEvent(&structpb.Struct{}))} {
		if err := mux.Handle(t.Context(), e); err != nil {
			t.Error(err)
		}
	}
	if !slices.Equal(h.handled, []string{"P", "settings"}) {
		t.Errorf("handled %q", h.handled)
	}
}

// service is a schema whose service has the given methods on line 6.
func service(methods string) string {
	return preamble + `message E { option (cloudevents.event).type = "e"; }
message F { option (cloudevents.event) = {type: "f" data_field: "data"}; Data data = 1; }
message Data { string text = 1; } message None {}
service S { option (cloudevents.consumer) = {};
` + methods + "\n}\n"
}

func TestMistakesInAService(t *testing.T) {
	m := scratch.New(t)
	for schema, want := range map[string]string{
		service(`rpc A(None) returns (None);`):                            `6:1: method A takes p.None, which is not an event; give`,
		service(`rpc A(Data) returns (None);`):                            `6:1: method A takes p.Data, .* take p.F instead`,
		service(`rpc A(stream E) returns (None);`):                        `6:1: method A streams, .* remove the word stream`,
		service(`rpc A(E) returns (stream None);`):                        `6:1: method A streams`,
		service(`rpc A(E) returns (Data);`):                               `6:1: method A returns p.Data, .* return google.protobuf.Empty`,
		service(`rpc A(E) returns (None); rpc B(E) returns (None);`):      `6:26: method B takes p.E, as method A \(a.proto:6:1\) does, .* remove`,
		service(`rpc a_b(E) returns (None); rpc AB(F) returns (None);`):   `6:28: method AB has the Go name AB, as method a_b does`,
		service(`rpc E(E) returns (None);`):                               `6:7: .* is a method, not a message; .* package`,
		service(`rpc A(E) returns (None);`) + `message SEventHandler {}`:  `5:1: the Go name SEventHandler of service p.S clashes with that of p.SEventHandler`,
		service(``) + `service s { option (cloudevents.consumer) = {}; }`: `8:1: the Go name SEventHandler of service p.s clashes with that of service p.S`,
	} {
		m.Write("a.proto", schema)
		if err := m.Generate("", "a.proto"); err == nil || !regexp.MustCompile(`^a\.proto:`+want+`[^\n]*$`).MatchString(err.Error()) {
			t.Errorf("%s\ngot  %v\nwant %s", schema, err, want)
		}
	}
}

func TestAMissingHandlerDoesNotCompile(t *testing.T) {
	m := scratch.New(t)
	m.Write("p/a.proto", service(`rpc A(E) returns (None); rpc B(F) returns (None);`))
	if err := m.Generate("", "p"); err != nil {
		t.Fatal(err)
	}
	m.Write("p/handler.go", `package p
import "context"
type handler struct{}
func (handler) A(context.Context, *EEvent) error { return nil }
func init() { RegisterSEventHandler(nil, handler{}) }`)
	output, err := m.Command("go", "build", "./p").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "missing method B") {
		t.Errorf("got %v: %s", err, output)
	}
}
