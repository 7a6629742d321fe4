package scratch_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"example.com/scratch/internal/differential"
	"example.com/scratch/newer"
	"example.com/scratch/opaque"
	"example.com/scratch/opaquelib"
	"example.com/scratch/open"
	"example.com/scratch/openlib"
	"example.com/scratch/usesknownlib"
	"example.com/scratch/usesopaquelib"
	"example.com/scratch/usesopenlib"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const everyMessage = "Edition Edition_Clash Edition_Inner Kinds Known Legacy Legacy_MainPart Lists"

func wantDispatched(t *testing.T, dispatched map[string]bool, want string) {
	t.Helper()
	delete(dispatched, "Holder")
	if got := strings.Join(slices.Sorted(maps.Keys(dispatched)), " "); got != want {
		t.Errorf("generated code read %q, want %q", got, want)
	}
}

func agree[Kinds, Legacy, Edition proto.Message](t *testing.T) {
	differential.Run[Kinds](t, 200)
	differential.Run[Legacy](t, 200)
	differential.Run[Edition](t, 200)
	differential.RunOddValues[Kinds](t)
	differential.RunOddValues[Edition](t)
}

func TestOpen(t *testing.T) {
	agree[*open.Kinds, *open.Legacy, *open.Edition](t)
	wantDispatched(t, open.Dispatched, everyMessage)
}

func TestOpaque(t *testing.T) {
	agree[*opaque.Kinds, *opaque.Legacy, *opaque.Edition](t)
	wantDispatched(t, opaque.Dispatched, everyMessage)
}

func TestLazyFieldsThatAreStillBytes(t *testing.T) {
	child := opaque.Edition_builder{Implicit: 1}.Build()
	wire, _ := proto.Marshal(opaque.Edition_builder{LazyChild: child, LazyChildren: []*opaque.Edition{child}}.Build())
	m := new(opaque.Edition)
	if err := proto.Unmarshal(wire, m); err != nil {
		t.Fatal(err)
	}
	differential.Encode(t, m)
}

func TestImportedOpaque(t *testing.T) {
	differential.Run[*usesknownlib.Holder](t, 200)
	wantDispatched(t, usesknownlib.Dispatched, everyMessage)
}

func TestImportedOpenTakenForOpaque(t *testing.T) {
	differential.Run[*usesopenlib.Holder](t, 30)
	agree[*openlib.Kinds, *openlib.Legacy, *openlib.Edition](t)
	wantDispatched(t, usesopenlib.Dispatched, "")
}

func TestImportedOpaqueTakenForOpen(t *testing.T) {
	differential.Run[*usesopaquelib.Holder](t, 30)
	agree[*opaquelib.Kinds, *opaquelib.Legacy, *opaquelib.Edition](t)
}

func TestNewerImports(t *testing.T) {
	decode := func(data string, opts ...runtime.DecodeOption) *newer.PaidEvent {
		raw, err := newer.NewPaidEvent(&newer.Paid{}).Encode()
		if err != nil {
			t.Fatal(err)
		}
		raw.Data = []byte(data)
		event, err := newer.DecodePaidEvent(raw, opts...)
		if err != nil {
			t.Fatal(err)
		}
		return event
	}

	const data = `{"amount":{"currency":"EUR","cents":"5"},"payer":{"nickName":"Al","fullName":"Alice"}}`
	event := decode(data)
	if event.Data.Amount.Currency != "EUR" || event.Data.Payer.NickName != "Al" {
		t.Errorf("read %v", event.Data)
	}
	if raw, err := event.Encode(); err != nil || string(raw.Data) != data {
		t.Errorf("wrote %v (%v)", raw, err)
	}

	event = decode(`{"payer":{"nickName":"Al","nick_name":"Al","age":3,"size":"SIZE_LARGE"}}`)
	if _, err := event.Encode(); event.Data.Payer.Size != -1 || err == nil || !strings.Contains(err.Error(), "payer.size") {
		t.Errorf("read %v, and encoding gave %v", event.Data, err)
	}
	wantDispatched(t, newer.Dispatched, "Paid")
}
