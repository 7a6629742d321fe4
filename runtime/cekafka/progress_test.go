package cekafka

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// These tests are internal: a broker cannot be made to go through so many owners, or to lose records.

func inherit(p progress) *partition {
	return &partition{inherited: p, next: kgo.EpochOffset{Offset: p.Offset}}
}

// Owners come and go on a log with gaps. Each reads part of it, acknowledges some
// of that and saves retry states, and may commit by way of a snapshot. None may
// skip a pending record, repeat an acknowledged one, or forget a state.
func TestOwnersHandOverExactly(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var log []int64
		for offset := int64(0); len(log) < 100; offset += 1 + random.Int64N(3) {
			log = append(log, offset)
		}
		acknowledged, attempts, stored := map[int64]bool{}, map[int64]int{}, progress{}
		for len(acknowledged) < len(log) {
			p := inherit(stored)
			from, _ := slices.BinarySearch(log, stored.Offset)
			var pending []*message
			for _, offset := range log[from:min(from+random.IntN(60), len(log))] {
				m := &message{partition: p, at: kgo.EpochOffset{Offset: offset}}
				admitted := p.admit(m, false)
				if admitted == acknowledged[offset] || admitted && m.Retry.Attempts != attempts[offset] {
					t.Fatalf("seed %d: offset %d was admitted: %v, with %+v", seed, offset, admitted, m.Retry)
				}
				if admitted {
					pending = append(pending, m)
				}
			}
			handleSome := func() {
				pending = slices.DeleteFunc(pending, func(m *message) bool {
					switch offset := m.at.Offset; random.IntN(4) {
					case 0:
						m.Acknowledge()
						acknowledged[offset] = true
					case 1:
						attempts[offset]++
						m.SaveRetry(cedelivery.RetryState{Attempts: attempts[offset]})
					}
					return acknowledged[m.at.Offset]
				})
			}
			handleSome()
			snapshot, _ := p.checkpoint(true)
			handleSome()
			last, _ := p.checkpoint(true)
			if stored = parseProgress(last.Offset, last.metadata()); random.IntN(2) == 0 {
				stored = parseProgress(last.Offset, last.since(snapshot.progress, 0).metadata()).onTopOf(snapshot.progress)
			}
			if slices.ContainsFunc(log, func(offset int64) bool { return offset < stored.Offset && !acknowledged[offset] }) {
				t.Fatalf("seed %d: the commit at %d is past a pending record", seed, stored.Offset)
			}
		}
	}
}

func TestStaleProgressSkipsNothing(t *testing.T) {
	// Both say that offsets 11 to 15 of epoch 2 are acknowledged.
	for _, metadata := range []string{"settled/1 10 2 1 5", `progress/2 {"offset":10,"acknowledged":[11,5],"epoch":2}`} {
		for name, c := range map[string]struct {
			committed int64
			records   []kgo.EpochOffset
			handled   bool
		}{
			"current":          {10, []kgo.EpochOffset{{Offset: 12, Epoch: 2}}, false},
			"offset was reset": {5, []kgo.EpochOffset{{Offset: 12, Epoch: 2}}, true},
			"record replaced":  {10, []kgo.EpochOffset{{Offset: 12, Epoch: 3}}, true},
			"log begun anew":   {10, []kgo.EpochOffset{{Offset: 0}, {Offset: 12}}, true},
		} {
			p, handled := inherit(parseProgress(c.committed, metadata)), false
			for _, at := range c.records {
				handled = p.admit(&message{at: at}, false)
			}
			if handled != c.handled {
				t.Errorf("%s, %s: handled is %v", metadata, name, handled)
			}
		}
	}
}

func FuzzParseProgress(f *testing.F) {
	f.Add(uint32(10), "settled/1 10 2 1 5 3 1")
	f.Add(uint32(10), "settled/1 10 2 9223372036854775807 9223372036854775807")
	f.Add(uint32(10), `progress/2 {"offset":10,"acknowledged":[11,5],"retries":{"10":[1,1,0,1800000000000]},"snapshot":4}`)
	f.Add(uint32(0), "kgo-1f0c")
	f.Fuzz(func(t *testing.T, offset uint32, metadata string) {
		p := parseProgress(int64(offset), metadata)
		at := int64(-1)
		for _, s := range p.Acknowledged {
			if s.start <= at || s.end <= s.start {
				t.Fatalf("%v is out of order", p)
			}
			at = s.end
		}
		again := parseProgress(p.Offset, p.metadata())
		if !slices.Equal(again.Acknowledged, p.Acknowledged) || !maps.Equal(again.Retries, p.Retries) {
			t.Errorf("%v became %v", p, again)
		}
	})
}
