package validators_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/validators/internal/oracle"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/validators/internal/rulespb"
)

// standard returns a valid payload with n values under each rule.
func standard(n int) *rulespb.Standard {
	s := &rulespb.Standard{Counts: map[string]int32{}, Ratio: new(0.5)}
	for i := range n {
		s.Uuids = append(s.Uuids, fmt.Sprintf("123e4567-e89b-12d3-a456-%012x", i))
		s.Emails = append(s.Emails, fmt.Sprintf("ann.lee%d@mail.example.com", i))
		s.Hosts = append(s.Hosts, fmt.Sprintf("node-%d.eu-west.example.com", i))
		s.Uris = append(s.Uris, fmt.Sprintf("https://shop.example.com/orders/%d?view=full%%20page", i))
		s.Ips = append(s.Ips, []string{"192.168.10.1", "2001:db8::8a2e:370:7334"}[i%2])
		s.Skus = append(s.Skus, fmt.Sprintf("ABC-%06d", i))
		s.Slugs = append(s.Slugs, fmt.Sprintf("a-rather-long-title-%d", i))
		s.Names = append(s.Names, []string{"Mary O'Neil", "Zoë Müller"}[i%2])
		s.Currencies = append(s.Currencies, []string{"EUR", "USD"}[i%2])
		s.Tags = append(s.Tags, fmt.Sprint("tag-", i*7919%10007))
		s.Ids = append(s.Ids, int64(i*7919%10007))
		s.Keys = append(s.Keys, fmt.Appendf(nil, "k%040d", i))
		s.Counts[fmt.Sprint("count-", i)] = int32(i)
		s.Past = append(s.Past, timestamppb.New(time.Now().Add(-time.Hour)))
		s.Waits = append(s.Waits, durationpb.New(time.Second))
		s.Levels = append(s.Levels, rulespb.Standard_LEVEL_HIGH)
	}
	return s
}

func TestStandardRulesNeedNoCallToProtovalidate(t *testing.T) {
	calls := oracle.Watch(t)
	for _, n := range []int{0, 1, 5, 200} {
		payload := standard(n)
		event := rulespb.NewStandardEvent(payload)
		if !oracle.Agree(t, payload, event.Validate()) {
			t.Fatal("the payload is invalid")
		}
	}
	if *calls != (oracle.Calls{}) {
		t.Errorf("protovalidate was called: %+v", *calls)
	}
}

func TestStandardRulesDoNotAllocate(t *testing.T) {
	payload := standard(5)
	payload.Keys = payload.GetKeys()[:1] // Comparing bytes for unique copies them.
	fewest := math.Inf(1)
	// The race detector drops a quarter of what is put into a pool, and each pattern uses one.
	for tries := 0; tries < 10_000 && fewest > 0; tries++ {
		fewest = min(fewest, testing.AllocsPerRun(1, func() { _ = rulespb.StandardRules.Validate(payload) }))
	}
	if fewest > 0 {
		t.Errorf("got %v allocations", fewest)
	}
}

func chain(depth int) *rulespb.Node {
	var node *rulespb.Node
	for range depth {
		node = &rulespb.Node{Next: node, Children: []*rulespb.Node{{}}}
	}
	return node
}

func TestDelegatingChecksOnlyThePartNamed(t *testing.T) {
	calls := oracle.Watch(t)
	// CEL allocates for each rule that it evaluates, so allocations measure work without a clock.
	work := func(payload *rulespb.Node) float64 {
		event := rulespb.NewNodeEvent(payload)
		return testing.AllocsPerRun(1, func() {
			if err := event.Validate(); err != nil {
				t.Fatal(err)
			}
		})
	}
	if shallow, deep := work(chain(50)), work(chain(500)); deep > 20*shallow {
		t.Errorf("ten times the depth took %v allocations, up from %v", deep, shallow)
	}
	if calls.Whole > 0 {
		t.Errorf("protovalidate ran %d times on a whole valid payload", calls.Whole)
	}

	*calls = oracle.Calls{}
	unusual := &rulespb.Standard{Uris: strings.Fields(strings.Repeat("https://user@[::1]/ ", 100))}
	if err := rulespb.NewStandardEvent(unusual).Validate(); err != nil || *calls != (oracle.Calls{Parts: 1}) {
		t.Errorf("a list of unusual URIs gave %v after %+v, want one call for the field", err, *calls)
	}
}

func TestErrorIsProtovalidatesWithBoundedText(t *testing.T) {
	few := &rulespb.Standard{Uuids: []string{"x"}, Emails: []string{""}}
	got, want := rulespb.NewStandardEvent(few).Validate(), protovalidate.Validate(few)
	if !strings.HasSuffix(got.Error(), "data: "+want.Error()) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
	longKey := map[string]int32{strings.Repeat("é", 100_000): 0}
	for _, test := range []struct {
		payload    *rulespb.Standard
		violations int
		ending     string
	}{
		{&rulespb.Standard{Uuids: make([]string, 5000)}, 5000, "and 4980 more"},
		{&rulespb.Standard{Counts: longKey}, 1, "must be at most 20 characters"},
		{&rulespb.Standard{Counts: longKey, Uuids: []string{""}}, 2, "must be at most 20 characters"},
	} {
		err := rulespb.NewStandardEvent(test.payload).Validate()
		invalid, ok := errors.AsType[*protovalidate.ValidationError](err)
		if !ok || len(invalid.Violations) != test.violations {
			t.Fatalf("got %.200v, want %d violations", err, test.violations)
		}
		if text := err.Error(); len(text) > 2000 || !strings.HasSuffix(text, test.ending) {
			t.Errorf("got %d bytes of text, want few that end in %q: %.2000s", len(text), test.ending, text)
		}
	}
}

func TestHugeOrDeepPayloadListsOnlyItsFirstViolation(t *testing.T) {
	invalidChain := func(depth int) (node *rulespb.Node) {
		for range depth {
			node = &rulespb.Node{Low: -1, Next: node}
		}
		return node
	}
	for _, test := range []struct {
		name       string
		err        error
		violations int
	}{
		{"long", rulespb.NewStandardEvent(&rulespb.Standard{Uuids: make([]string, 60_000)}).Validate(), 1},
		{"deep", rulespb.NewNodeEvent(invalidChain(5000)).Validate(), 1},
		{"wide", rulespb.NewNodeEvent(&rulespb.Node{Children: slices.Repeat([]*rulespb.Node{{Low: -1}}, 10_000)}).Validate(), 1},
		{"within the limit", rulespb.NewNodeEvent(invalidChain(200)).Validate(), 200},
	} {
		if invalid, ok := errors.AsType[*protovalidate.ValidationError](test.err); !ok || len(invalid.Violations) != test.violations {
			t.Errorf("%s: got %.200v, want %d violations", test.name, test.err, test.violations)
		}
	}
}

func FuzzValidatorsAgreeWithProtovalidate(f *testing.F) {
	seeds := []proto.Message{standard(1), chain(3), &rulespb.Standard{Tags: standard(20).GetTags()}}
	for _, seed := range seeds {
		wire, err := proto.Marshal(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		if payload := new(rulespb.Standard); proto.Unmarshal(wire, payload) == nil {
			oracle.Agree(t, payload, rulespb.NewStandardEvent(payload).Validate())
		}
		if payload := new(rulespb.Node); proto.Unmarshal(wire, payload) == nil {
			oracle.Agree(t, payload, rulespb.NewNodeEvent(payload).Validate())
		}
	})
}
