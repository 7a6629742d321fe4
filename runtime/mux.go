package runtime

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Handler processes received events, and is called concurrently.
type Handler interface {
	// Handle returns nil once e is dealt with. Any other result has e delivered
	// again, unless it is [Permanent]. A handler may keep e and its payload.
	Handle(ctx context.Context, e *Event) error
}

// HandlerFunc lets a function be a [Handler].
type HandlerFunc func(ctx context.Context, e *Event) error

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, e *Event) error { return f(ctx, e) }

// Middleware wraps a handler in another.
type Middleware func(next Handler) Handler

// Mux is a [Handler] that routes events by type. It is safe for concurrent use.
type Mux struct {
	mu         sync.RWMutex
	routes     map[string]Handler
	fallback   Handler
	middleware []Middleware
	chain      Handler
}

// NewMux returns a Mux without handlers. Generated Receive functions add them.
func NewMux() *Mux { return &Mux{} }

// Register routes events of one type to h. It panics if the type already has a
// handler, which is how two schemas that claim one type are caught at start-up.
func (m *Mux) Register(eventType string, h Handler) {
	if eventType == "" || h == nil {
		panic("cloudevents: Register needs an event type and a handler")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.routes[eventType] != nil {
		panic(fmt.Sprintf("cloudevents: event type %q already has a handler on this Mux", eventType))
	}
	if m.routes == nil {
		m.routes = map[string]Handler{}
	}
	m.routes[eventType] = h
}

// Types returns the event types that have a handler, aliases included, in sorted order.
func (m *Mux) Types() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Sorted(maps.Keys(m.routes))
}

// Fallback routes events whose type has no handler to h. Without a fallback
// they fail permanently with [ErrNoHandler].
func (m *Mux) Fallback(h Handler) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fallback = h
}

// IgnoreUnknown accepts and drops events whose type has no handler. It is for
// consumers of a topic that also carries other services' events.
func (m *Mux) IgnoreUnknown() {
	m.Fallback(ignoreEvent{})
}

type ignoreEvent struct{}

func (ignoreEvent) Handle(context.Context, *Event) error { return nil }

// Use adds middleware around the routing, so it sees every event, whenever its
// handler was registered. The middleware added first runs first.
func (m *Mux) Use(middleware ...Middleware) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.middleware = append(m.middleware, middleware...)
	m.chain = HandlerFunc(m.route)
	for _, wrap := range slices.Backward(m.middleware) {
		m.chain = wrap(m.chain)
	}
}

// Handle passes e through the middleware to the handler for its type.
func (m *Mux) Handle(ctx context.Context, e *Event) error {
	m.mu.RLock()
	chain := m.chain
	m.mu.RUnlock()
	if chain == nil {
		return m.route(ctx, e)
	}
	return chain.Handle(ctx, e)
}

func (m *Mux) route(ctx context.Context, e *Event) error {
	m.mu.RLock()
	h, ok := m.routes[e.Type]
	if !ok {
		h = m.fallback
	}
	m.mu.RUnlock()
	if h == nil {
		return &InvalidEventError{
			ID: e.ID, Source: e.Source, Type: e.Type, Received: true,
			Err: fmt.Errorf("%w %.200q", ErrNoHandler, e.Type),
		}
	}
	if _, ignores := h.(ignoreEvent); ignores {
		noteRouting(ctx, routedNowhere)
	} else {
		noteRouting(ctx, routedToHandler)
	}
	return h.Handle(ctx, e)
}
