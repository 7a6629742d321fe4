package cepg

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// leaseConnection is the connection on which the consumers of a DB renew their
// leases and store their progress. Handlers cannot take it from them.
type leaseConnection struct {
	pool  pool
	users atomic.Int64

	// turn is a lock that can be waited for with a context. It guards conn.
	turn chan struct{}
	conn connection
}

// open adds a user, who has to call close.
func (l *leaseConnection) open(ctx context.Context) error {
	if l.pool.reservesFromPool() && l.pool.limit() == 1 {
		return errors.New("the pool allows one connection, and a consumer needs two; raise SetMaxOpenConns")
	}
	l.users.Add(1)
	err := l.use(ctx, func(querier) error { return nil })
	if err != nil {
		l.close()
	}
	return err
}

func (l *leaseConnection) close() {
	if l.users.Add(-1) > 0 {
		return
	}
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.conn != nil && l.users.Load() == 0 {
		l.conn.discard()
		l.conn = nil
	}
}

// use runs do while nobody else has the connection. After an error the next call
// gets a new one, in case this one leads to a server that is no longer the primary.
func (l *leaseConnection) use(ctx context.Context, do func(querier) error) (err error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.conn == nil {
		if l.conn, err = l.pool.reserve(ctx); err != nil {
			return err
		}
	}
	if err = do(l.conn); err != nil {
		l.conn.discard()
		l.conn = nil
	}
	return err
}

// transactionSlots limits the transactions that [Once] has open on a DB.
type transactionSlots struct {
	mu      sync.Mutex
	taken   int
	waiting []chan struct{}
}

// transactionLimit leaves one connection of the pool free, if it can. Otherwise
// handlers that each hold a transaction and also use the pool would wait for each other.
func (db *DB) transactionLimit() (limit int, limited bool) {
	limit = db.pool.limit()
	if limit == 0 {
		return 0, false
	}
	if db.pool.reservesFromPool() && db.leases.users.Load() > 0 {
		limit--
	}
	return max(limit-1, 1), true
}

// takeSlot waits for its turn to open a transaction. After a nil result, call freeSlot.
func (db *DB) takeSlot(ctx context.Context) error {
	granted := make(chan struct{})
	db.slots.mu.Lock()
	db.slots.waiting = append(db.slots.waiting, granted)
	db.grantSlots()
	db.slots.mu.Unlock()
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}

	db.slots.mu.Lock()
	defer db.slots.mu.Unlock()
	if i := slices.Index(db.slots.waiting, granted); i >= 0 {
		db.slots.waiting = slices.Delete(db.slots.waiting, i, i+1)
		return ctx.Err()
	}
	return nil
}

func (db *DB) freeSlot() {
	db.slots.mu.Lock()
	defer db.slots.mu.Unlock()
	db.slots.taken--
	db.grantSlots()
}

// grantSlots reads the limit each time, since a pool can be resized and consumers come and go.
func (db *DB) grantSlots() {
	limit, limited := db.transactionLimit()
	for s := &db.slots; len(s.waiting) > 0 && (!limited || s.taken < limit); s.taken++ {
		close(s.waiting[0])
		s.waiting = s.waiting[1:]
	}
}
