package cekafka

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sort"
)

// span is the offsets from start up to, but not including, end.
type span struct{ start, end int64 }

// spans is a set of offsets. Its spans are in order, and none is empty or touches another.
type spans []span

// add returns the set with one more span, which starts no earlier than the last one.
func (s spans) add(start, end int64) spans {
	if start >= end {
		return s
	}
	if last := len(s) - 1; last >= 0 && start <= s[last].end {
		s[last].end = max(s[last].end, end)
		return s
	}
	return append(s, span{start, end})
}

func (s spans) union(other spans) (both spans) {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, next := range all {
		both = both.add(next.start, next.end)
	}
	return both
}

// from leaves out the spans that end at or before offset.
func (s spans) from(offset int64) spans {
	return s[sort.Search(len(s), func(i int) bool { return s[i].end > offset }):]
}

// firstOutside returns the first offset, from offset on, that is not in the set.
func (s spans) firstOutside(offset int64) int64 {
	if rest := s.from(offset); len(rest) > 0 && rest[0].start <= offset {
		return rest[0].end
	}
	return offset
}

func (s spans) contains(offset int64) bool { return s.firstOutside(offset) != offset }

// covers reports whether every offset of part is in the set.
func (s spans) covers(part span) bool { return s.firstOutside(part.start) >= part.end }

// countOutside returns how many offsets of whole are not in the set.
func (s spans) countOutside(whole span) int64 {
	count := max(whole.end-whole.start, 0)
	for _, part := range s {
		count -= max(min(part.end, whole.end)-max(part.start, whole.start), 0)
	}
	return count
}

// MarshalJSON writes two numbers for each span, which keeps them short: its
// distance from the end of the span before it, or from 0, and its length.
func (s spans) MarshalJSON() ([]byte, error) {
	numbers := make([]int64, 0, 2*len(s))
	var at int64
	for _, next := range s {
		numbers, at = append(numbers, next.start-at, next.end-next.start), next.end
	}
	return json.Marshal(numbers)
}

// UnmarshalJSON undoes MarshalJSON.
func (s *spans) UnmarshalJSON(text []byte) (err error) {
	var numbers []int64
	if err = json.Unmarshal(text, &numbers); err == nil {
		*s, err = spansAfter(0, numbers)
	}
	return err
}

var errBadSpans = errors.New("the numbers are no list of offset ranges")

// spansAfter reads pairs of a distance and a length, the first of which counts from at.
func spansAfter(at int64, numbers []int64) (s spans, err error) {
	if at < 0 || len(numbers)%2 != 0 {
		return nil, errBadSpans
	}
	for pair := range slices.Chunk(numbers, 2) {
		distance, length := pair[0], pair[1]
		if distance < 0 || length < 0 || length > math.MaxInt64-at-distance {
			return nil, errBadSpans
		}
		s, at = s.add(at+distance, at+distance+length), at+distance+length
	}
	return s, nil
}
