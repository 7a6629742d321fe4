package awkward_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/scratch/selected"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
)

func note[E any](calls *[]string, name string) func(context.Context, E) error {
	return func(context.Context, E) error {
		*calls = append(*calls, name)
		return nil
	}
}

func TestEventsOfOneTypeReachTheirOwnHandlers(t *testing.T) {
	var calls []string
	mux := runtime.NewMux()
	selected.ReceiveParcel(mux, note[*selected.ParcelEvent](&calls, "parcel"))
	selected.ReceiveInvoice(mux, note[*selected.InvoiceEvent](&calls, "invoice"))
	selected.ReceiveNorthRow(mux, note[*selected.NorthRowEvent](&calls, "north"))
	selected.ReceiveSouthRow(mux, note[*selected.SouthRowEvent](&calls, "south"))
	for _, e := range []cetest.Event{
		selected.NewInvoiceEvent(&selected.Invoice{}), selected.NewParcelEvent(&selected.Parcel{}),
		selected.NewSouthRowEvent(&selected.SouthRow{}), selected.NewNorthRowEvent(&selected.NorthRow{}),
	} {
		if err := cetest.Deliver(t, mux, e); err != nil {
			t.Error(err)
		}
	}
	if want := []string{"invoice", "parcel", "south", "north"}; !slices.Equal(calls, want) {
		t.Errorf("calls = %v, want %v", calls, want)
	}
	if got, want := mux.Types(), []string{"com.dapr.event.sent", "old", "row"}; !slices.Equal(got, want) {
		t.Errorf("Types = %v, want %v", got, want)
	}
}

func TestTheSelectorIsCheckedOnBothSides(t *testing.T) {
	parcel, err := selected.NewParcelEvent(&selected.Parcel{}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := selected.DecodeInvoiceEvent(parcel); !errors.Is(err, runtime.ErrWrongType) {
		t.Errorf("a parcel decodes as an invoice: %v", err)
	}
	_, err = selected.NewParcelEvent(&selected.Parcel{}, runtime.WithExtension("topic", "other")).Encode()
	if err == nil || !strings.Contains(err.Error(), "topic") {
		t.Errorf("a parcel with another topic encodes: %v", err)
	}
}

func TestTypedEventsUseTheJSONEventFormat(t *testing.T) {
	type stored struct {
		Value           selected.ParcelEvent
		Pointer, Absent *selected.SouthRowEvent
	}
	before := stored{
		Value:   *selected.NewParcelEvent(&selected.Parcel{}, runtime.WithPartitionKey("k")),
		Pointer: selected.NewSouthRowEvent(&selected.SouthRow{}),
	}
	text, err := json.Marshal(before)
	if err != nil || !strings.Contains(string(text), `"partitionkey":"k","topic":"parcels","data":{}`) {
		t.Fatalf("wrote %s (%v)", text, err)
	}
	var after stored
	if err := json.Unmarshal(text, &after); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(after); err != nil || string(again) != string(text) {
		t.Errorf("%s became %s (%v)", text, again, err)
	}
	if _, err := json.Marshal(selected.ParcelEvent{}); err == nil {
		t.Error("an invalid event was written")
	}
	row, _ := json.Marshal(before.Pointer)
	if err := json.Unmarshal(row, &after.Value); !errors.Is(err, runtime.ErrWrongType) || after.Value.ID != before.Value.ID {
		t.Errorf("reading a row as a parcel gave %v", err)
	}
}
