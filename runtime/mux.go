package runtime

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Handler processes received events, and is called concurrently.
type Handler interface {
	// Handle returns nil once e is processed. If it returns an error, e is delivered again,
	// unless the error is marked with [Permanent]. A handler may keep e and its payload.
	Handle(ctx context.Context, e *Event) error
}

// HandlerFunc lets a function be a [Handler].
type HandlerFunc func(ctx context.Context, e *Event) error

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, e *Event) error { return f(ctx, e) }

// Middleware wraps a handler in another.
type Middleware func(next Handler) Handler

// Mux is a [Handler] that routes events by type, and by [Selector] where events
// share a type. It is safe for concurrent use.
type Mux struct {
	mu         sync.RWMutex
	routes     map[string]*routes
	fallback   Handler
	middleware []Middleware
	chain      Handler
}

// routes holds the handlers of one event type.
type routes struct {
	// attribute is what the type's selectors look at, and selected maps its values to handlers.
	attribute string
	selected  map[string]Handler
	// others takes the events that no selector matches. It may be nil.
	others Handler
}

// NewMux returns a Mux without handlers. Generated Receive functions add them.
func NewMux() *Mux { return &Mux{} }

// Register routes events of one type to h. It panics if the type already has a
// handler, so two schemas that declare the same type are found at start-up.
func (m *Mux) Register(eventType string, h Handler) { m.RegisterSelected(eventType, Selector{}, h) }

// RegisterSelected routes to h the events of one type that match selector. Events
// that match no selector go to the handler that [Mux.Register] gave the type, or
// else to the fallback. It panics if the selector already has a handler, or if
// another selector of the type names a different attribute.
func (m *Mux) RegisterSelected(eventType string, selector Selector, h Handler) {
	if eventType == "" || h == nil {
		panic("cloudevents: Register needs an event type and a handler")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.routes[eventType]
	if r == nil {
		r = &routes{selected: map[string]Handler{}}
	}
	if err := r.add(selector, h); err != nil {
		panic(fmt.Sprintf("cloudevents: event type %q %v", eventType, err))
	}
	if m.routes == nil {
		m.routes = map[string]*routes{}
	}
	m.routes[eventType] = r
}

func (r *routes) add(selector Selector, h Handler) error {
	switch {
	case selector == Selector{} && r.others != nil:
		return errors.New("already has a handler on this Mux")
	case selector == Selector{}:
		r.others = h
	case selector.Attribute == "" || selector.Equals == "":
		return errors.New("has a selector that lacks an attribute or a value")
	case r.attribute != "" && r.attribute != selector.Attribute:
		return fmt.Errorf("is selected by %s on this Mux, so it cannot also be selected by %s", r.attribute, selector.Attribute)
	case r.selected[selector.Equals] != nil:
		return fmt.Errorf("already has a handler for %v on this Mux", selector)
	default:
		r.attribute, r.selected[selector.Equals] = selector.Attribute, h
	}
	return nil
}

// Types returns the event types that have a handler, aliases included, in sorted order.
func (m *Mux) Types() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Sorted(maps.Keys(m.routes))
}

// Fallback routes events that have no handler to h. Without a fallback
// they fail permanently with [ErrNoHandler].
func (m *Mux) Fallback(h Handler) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fallback = h
}

// IgnoreUnknown accepts and drops events that have no handler. It is for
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
	return resultFor(e, chain.Handle(ctx, e))
}

// handlerFor returns the handler for e, or an error that wraps ErrNoHandler.
func (m *Mux) handlerFor(e *Event) (Handler, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	r := m.routes[e.Type]
	if r != nil && r.attribute != "" {
		if h := r.selected[e.text(r.attribute)]; h != nil {
			return h, nil
		}
	}
	switch {
	case r != nil && r.others != nil:
		return r.others, nil
	case m.fallback != nil:
		return m.fallback, nil
	case r != nil:
		return nil, fmt.Errorf("%w %.200q with %v", ErrNoHandler, e.Type, Selector{r.attribute, e.text(r.attribute)})
	default:
		return nil, fmt.Errorf("%w %.200q", ErrNoHandler, e.Type)
	}
}

func (m *Mux) route(ctx context.Context, e *Event) error {
	h, err := m.handlerFor(e)
	if err != nil {
		return e.invalid(err, true)
	}
	if _, ignores := h.(ignoreEvent); ignores {
		noteRouting(ctx, routedNowhere)
	} else {
		noteRouting(ctx, routedToHandler)
	}
	return resultFor(e, h.Handle(ctx, e))
}
