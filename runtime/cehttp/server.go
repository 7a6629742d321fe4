package cehttp

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

const (
	// Room for an event of 64 KiB, which consumers should take, in headers alone.
	maxHeaderBytes = 128 << 10
	// Longer than clients and load balancers usually keep a connection, so that they close it first.
	idleTimeout = 2 * time.Minute
)

// ListenAndServe listens on the TCP address addr and calls [Serve].
func ListenAndServe(ctx context.Context, addr string, h runtime.Handler, opts ...HandlerOption) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return Serve(ctx, listener, h, opts...)
}

// Serve receives events on every path, as [NewHandler] does, and cuts off clients
// that stall. When ctx ends it closes the listener and lets running handlers
// finish, then returns nil. Their contexts have the values of ctx, and are
// cancelled only at the shutdown timeout, which makes Serve return an error.
func Serve(ctx context.Context, listener net.Listener, h runtime.Handler, opts ...HandlerOption) error {
	c := configure(opts, HandlerOption.applyToHandler)
	if c.err != nil {
		listener.Close()
		return c.err
	}
	handlerCtx, cancelHandlers := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelHandlers()
	var unused unusedConns
	server := &http.Server{
		Handler:           &handler{config: c, next: h, paced: true},
		BaseContext:       func(net.Listener) context.Context { return handlerCtx },
		ConnState:         unused.track,
		ErrorLog:          slog.NewLogLogger(c.log().Handler(), slog.LevelWarn),
		ReadHeaderTimeout: c.stallTimeout / 2,
		ReadTimeout:       c.stallTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
	}
	server.RegisterOnShutdown(unused.close)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		defer func() { <-failed }() // Only then is the listener sure to be closed.
	}
	drainCtx, cancel := context.WithTimeout(handlerCtx, c.shutdownTimeout)
	defer cancel()
	if server.Shutdown(drainCtx) != nil && drainCtx.Err() != nil {
		server.Close()
		return fmt.Errorf("cehttp: requests were still running after the shutdown timeout of %v: %w", c.shutdownTimeout, drainCtx.Err())
	}
	return err
}

// unusedConns is the connections on which no request has arrived. Clients keep
// such spares, and Shutdown would wait five seconds for them.
type unusedConns struct{ set sync.Map }

func (u *unusedConns) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		u.set.Store(conn, nil)
	} else if _, ok := u.set.Load(conn); ok {
		u.set.Delete(conn)
	}
}

func (u *unusedConns) close() {
	for conn := range u.set.Range {
		conn.(net.Conn).Close()
	}
}

// pacer moves the deadlines of a connection, so that they cut off a client that
// stalls, and never a large body or a slow handler. A nil pacer does nothing.
type pacer struct {
	w       http.ResponseWriter
	timeout time.Duration
	steps   int
}

// stepBytes is how much has to pass within each timeout.
const stepBytes = 128 << 10

func (p *pacer) received(total int) {
	if p != nil && total/stepBytes > p.steps {
		p.steps = total / stepBytes
		_ = http.NewResponseController(p.w).SetReadDeadline(time.Now().Add(p.timeout))
	}
}

func (p *pacer) responding(size int) {
	if p != nil {
		// One step more, as net/http first waits for a body that was left unread.
		steps := time.Duration(2 + size/stepBytes)
		_ = http.NewResponseController(p.w).SetWriteDeadline(time.Now().Add(steps * p.timeout))
	}
}
