package levels_test

import (
	"strings"
	"testing"

	"example.com/scratch/levels"
	"google.golang.org/protobuf/encoding/protojson"
)

func TestTemplatesReadFieldsWithoutAStableGetter(t *testing.T) {
	data := new(levels.Local)
	if err := protojson.Unmarshal([]byte(`{"reset":3,"build":{"descriptor":{"build":1},"string":"aGk=","reset":-4,"marshal":"2020-01-01T00:00:00Z"}}`), data); err != nil {
		t.Fatal(err)
	}
	e := levels.NewLocalEvent(data, "a", "b")
	if err := e.Validate(); err != nil || e.Subject != "3/KIND_NIGHTLY/aGk=/-4" || e.Time.Year() != 2020 {
		t.Errorf("got %q at %v: %v", e.Subject, e.Time, err)
	}
	if err := levels.NewLocalEvent(new(levels.Local), "a", "b").Validate(); err == nil || !strings.Contains(err.Error(), "{reset}") {
		t.Errorf("an empty payload gave %v", err)
	}
	if levels.NewLocalEvent(nil, "a", "b").Validate() == nil {
		t.Error("a nil payload is valid")
	}
}
