package awkward_test

import (
	"testing"

	"example.com/scratch/eventarc"
	"example.com/scratch/names"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

var _ = []any{names.NewTypeEvent, names.SendFunc, names.NewEvent, names.ReceiveEventLowerCase_Deeper, names.DecodeCodeSentEvent}

func TestEventarc(t *testing.T) {
	e := &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "//library", Type: "com.example.book.v1.shelved"}, Data: []byte(`{"title":"Dune"}`)}
	runtime.WithExtension("shelfname", "fiction")(&e.Attributes)
	book, err := eventarc.DecodeBookShelvedEvent(e)
	if err != nil {
		t.Fatal(err)
	}
	if shelf, _ := book.ShelfName(); shelf != "fiction" || book.Data.GetTitle() != "Dune" {
		t.Errorf("got %v on %q", book.Data, shelf)
	}
}
