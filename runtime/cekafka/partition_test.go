package cekafka

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// These tests are internal: a broker cannot be made to go through so many owners, or to lose records.

// Owners come and go on a log with gaps, each reading part of it and settling
// some of that. None may skip an unsettled record, or repeat a settled one.
func TestOwnersHandOverExactly(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var log []int64
		for offset := int64(0); len(log) < 100; offset += 1 + random.Int64N(3) {
			log = append(log, offset)
		}
		settled, commit := map[int64]bool{}, progress{}
		for len(settled) < len(log) {
			p := &partition{}
			p.inherit(commit)
			from, _ := slices.BinarySearch(log, commit.offset)
			for _, offset := range log[from:min(from+random.IntN(60), len(log))] {
				m := &message{partition: p, at: kgo.EpochOffset{Offset: offset}}
				if admitted := p.admit(&kgo.Record{Offset: offset}, m); admitted == settled[offset] {
					t.Fatalf("seed %d: offset %d was admitted: %v, and settled: %v", seed, offset, admitted, settled[offset])
				} else if admitted && random.IntN(2) == 0 {
					m.Settle()
					settled[offset] = true
				}
			}
			if at, metadata, changed := p.checkpoint(); changed {
				commit = parseProgress(at.Offset, metadata)
			}
			if slices.ContainsFunc(log, func(offset int64) bool { return offset < commit.offset && !settled[offset] }) {
				t.Fatalf("seed %d: the commit at %d is past an unsettled record", seed, commit.offset)
			}
		}
	}
}

func TestStaleProgressSkipsNothing(t *testing.T) {
	const metadata = "settled/1 10 2 1 5" // As stored today: offsets 11 to 15 of epoch 2.
	for name, c := range map[string]struct {
		committed int64
		records   []kgo.Record
		handled   bool
	}{
		"current":          {10, []kgo.Record{{Offset: 12, LeaderEpoch: 2}}, false},
		"offset was reset": {5, []kgo.Record{{Offset: 12, LeaderEpoch: 2}}, true},
		"record replaced":  {10, []kgo.Record{{Offset: 12, LeaderEpoch: 3}}, true},
		"log begun anew":   {10, []kgo.Record{{Offset: 0}, {Offset: 12}}, true},
	} {
		p, handled := &partition{}, false
		p.inherit(parseProgress(c.committed, metadata))
		for _, r := range c.records {
			handled = p.admit(&r, &message{})
		}
		if handled != c.handled {
			t.Errorf("%s: handled is %v", name, handled)
		}
	}
}

func TestMetadataFitsTheBroker(t *testing.T) {
	var long progress
	for i := range int64(10_000) {
		long.settled = append(long.settled, span{2*i + 1, 2*i + 2})
	}
	metadata := long.metadata()
	kept := parseProgress(0, metadata).settled
	if len(metadata) > 4096 || len(kept) < 1000 || !slices.Equal(kept, long.settled[:len(kept)]) {
		t.Errorf("%d bytes hold %d spans", len(metadata), len(kept))
	}
}

func FuzzParseProgress(f *testing.F) {
	f.Add(uint32(10), "settled/1 10 2 1 5 3 1")
	f.Add(uint32(0), "kgo-1f0c")
	f.Fuzz(func(t *testing.T, offset uint32, metadata string) {
		p := parseProgress(int64(offset), metadata)
		at := p.offset
		for _, s := range p.settled {
			if s.start < at || s.end < s.start {
				t.Fatalf("%v is out of order", p)
			}
			at = s.end
		}
		if again := parseProgress(p.offset, p.metadata()); len(metadata) < maxMetadataBytes && !slices.Equal(again.settled, p.settled) {
			t.Errorf("%v became %v", p, again)
		}
	})
}
