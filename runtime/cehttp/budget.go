package cehttp

import (
	"context"
	"sync"
)

// budget limits the bytes that many requests hold at once.
type budget struct {
	size int

	mu   sync.Mutex
	held int
	// freed is closed when bytes are given back. It is nil while nobody waits.
	freed chan struct{}
}

// claim is the part of a budget that one request holds: what it uses, or what it
// has reserved if that is more. The budget's mutex guards its fields.
type claim struct {
	budget         *budget
	used, reserved int
}

// resize changes the claim, and reports whether the budget had room. A claim that
// is alone always fits, so that no body within the size limit is refused for ever.
// The caller holds the budget's mutex.
func (c *claim) resize(used, reserved int) bool {
	b := c.budget
	before, after := max(c.used, c.reserved), max(used, reserved)
	others := b.held - before
	if after > before && others > 0 && others+after > b.size {
		return false
	}
	b.held = others + after
	c.used, c.reserved = used, reserved
	if after < before && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
	return true
}

// reserve sets n bytes aside, waiting for room until ctx ends. The claim has to be
// empty: requests that waited while holding bytes could block each other.
func (c *claim) reserve(ctx context.Context, n int) bool {
	b := c.budget
	for {
		b.mu.Lock()
		if c.resize(0, n) {
			b.mu.Unlock()
			return true
		}
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		freed := b.freed
		b.mu.Unlock()

		select {
		case <-freed:
		case <-ctx.Done():
			return false
		}
	}
}

// use records that the request holds at least n bytes, and reports whether they fit.
func (c *claim) use(n int) bool {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.resize(max(c.used, n), c.reserved)
}

// cancelReservation gives back the bytes that are reserved but not used.
func (c *claim) cancelReservation() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.resize(c.used, 0)
}

func (c *claim) release() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.resize(0, 0)
}
