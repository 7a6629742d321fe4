// This test runs in a module whose events were generated before some of their messages changed.
package changed_test

import (
	"errors"
	"strings"
	"testing"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	"example.com/scratch/boxed"
	"example.com/scratch/dep"
	"example.com/scratch/grown"
	"example.com/scratch/hadnone"
	"example.com/scratch/hadsome"
	"example.com/scratch/stale"
	"example.com/scratch/vendored"
	"example.com/scratch/wellknown"
)

func wantViolation(t *testing.T, err error, path string) {
	t.Helper()
	invalid, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok || protovalidate.FieldPathString(invalid.Violations[0].Proto.GetField()) != path {
		t.Errorf("got %v, want a violation at %s", err, path)
	}
}

func TestRuleGainedByADependencyIsHonoured(t *testing.T) {
	wantViolation(t, hadnone.NewSampleEvent(&hadnone.Data{Address: &dep.Address{}}).Validate(), "address.zip")
	wantViolation(t, hadsome.NewSampleEvent(&hadsome.Data{Address: &dep.Address{}}).Validate(), "address.zip")

	encoded, err := hadsome.NewSampleEvent(&hadsome.Data{Address: &dep.Address{Zip: "8001"}}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	if decoded, err := hadsome.DecodeSampleEvent(encoded); err != nil || decoded.Data.GetAddress().GetZip() != "8001" {
		t.Errorf("the new field came back as %v, %v", decoded, err)
	}
	encoded.Data = []byte(`{"address": {"city": "Zurich"}}`)
	_, err = hadsome.DecodeSampleEvent(encoded)
	wantViolation(t, err, "address.zip")
}

func TestRuleThatCannotBeCheckedIsNotSkipped(t *testing.T) {
	err := stale.NewSampleEvent(&stale.Data{}).Validate()
	if err == nil || !strings.Contains(err.Error(), "stale.Inner.s has validation rules") || !strings.Contains(err.Error(), "regenerate") {
		t.Errorf("got %v, want to be told to regenerate", err)
	}
}

func TestPayloadsWithoutRulesAreValid(t *testing.T) {
	if err := errors.Join(grown.NewSampleEvent(&grown.Data{}).Validate(), wellknown.NewSampleEvent(&structpb.Struct{}).Validate()); err != nil {
		t.Error(err)
	}
}

func TestRuleInAPackageThatCannotBeImported(t *testing.T) {
	box := &vendored.Box{}
	if err := protojson.Unmarshal([]byte(`{"secrets": [{"s": "x"}, {}]}`), box); err != nil {
		t.Fatal(err)
	}
	wantViolation(t, boxed.NewSampleEvent(box).Validate(), "secrets[1].s")
}
