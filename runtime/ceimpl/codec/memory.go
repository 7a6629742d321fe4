package codec

import (
	"slices"
	"strings"
)

// Small values of one payload are allocated together, which saves most allocations.
// The price is that keeping one value keeps its neighbours alive, so the groups are small too.
const (
	// blockSize is about the most bytes in a block of strings, of numbers or of messages.
	blockSize = 512
	// longestShared is the size of the longest string that goes into a block.
	longestShared = 128
)

// blocks is the memory that the next short strings and short lists of numbers go into.
type blocks struct {
	text     strings.Builder
	int32s   block[int32]
	int64s   block[int64]
	uint32s  block[uint32]
	uint64s  block[uint64]
	float32s block[float32]
	float64s block[float64]
}

// unread estimates how many bytes of values are still to come, so that a small payload gets small blocks.
func (d *Decoder) unread() int {
	if d.binary {
		return len(d.data) - d.position
	}
	return (len(d.data) - d.offset()) / 2 // The other half is keys and punctuation.
}

// newString copies text into a string. A short one goes into the current block.
func (d *Decoder) newString(text []byte) string {
	if len(text) > longestShared || len(text) == 0 {
		return string(text)
	}
	if d.text.Cap()-d.text.Len() < len(text) {
		d.text.Reset()
		d.text.Grow(min(blockSize, len(text)+d.unread()))
	}
	start := d.text.Len()
	d.text.Write(text)
	return d.text.String()[start:]
}

// block hands out short lists of numbers.
type block[V any] struct {
	values []V
	used   int
}

// take returns a list of n zero values. It has no spare capacity, so appending to it
// harms no neighbour. A nil block allocates each list by itself.
func (b *block[V]) take(d *Decoder, n int) []V {
	const numbersInBlock = blockSize / 8
	if b == nil || n > numbersInBlock/4 {
		return make([]V, n)
	}
	if b.used+n > len(b.values) {
		b.values, b.used = make([]V, min(numbersInBlock, n+d.unread()/8)), 0
	}
	b.used += n
	return b.values[b.used-n : b.used : b.used]
}

// slab hands out the messages of one list.
type slab[M any] struct{ unused []M }

// take returns an empty message of type t. The argument expected is how many the list still needs.
func (s *slab[M]) take(t *messageType, expected int) *M {
	if len(s.unused) == 0 {
		s.unused = slices.Grow(s.unused, max(1, min(expected, blockSize/t.memory)))
		s.unused = s.unused[:cap(s.unused)] // The allocator rounds sizes up, so there may be room for more.
	}
	m := &s.unused[0]
	s.unused = s.unused[1:]
	return m
}
