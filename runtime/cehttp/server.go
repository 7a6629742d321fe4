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
	// maxHeaderBytes has room for an event of 64 KiB that is all attributes, as the
	// specification says that consumers should accept events of that size.
	maxHeaderBytes = 128 << 10
	// idleTimeout is longer than load balancers keep an idle connection: Google's keep
	// one for 600 seconds. If the server closed first, a request in transit would get a 502.
	idleTimeout = 620 * time.Second

	maxHTTP2Streams   = 100
	http2StreamBuffer = 256 << 10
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
// that stall. It speaks HTTP/1.1 and HTTP/2, with or without TLS.
//
// When ctx ends, Serve closes the listener, lets running handlers finish and returns
// nil. A handler's context has the values of ctx, but is not cancelled with it. It is
// cancelled at the shutdown timeout, and Serve then returns an error.
func Serve(ctx context.Context, listener net.Listener, h runtime.Handler, opts ...HandlerOption) error {
	receiver, err := newHandler(h, opts)
	if err != nil {
		listener.Close()
		return err
	}
	receiver.ownsServer = true
	handlerCtx, cancelHandlers := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelHandlers()
	server := newServer(handlerCtx, receiver)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	select {
	case err = <-failed:
	case <-ctx.Done():
		defer func() { <-failed }() // The listener is closed by the time that server.Serve returns.
	}
	drainCtx, cancel := context.WithTimeout(handlerCtx, receiver.shutdownTimeout)
	defer cancel()
	if server.Shutdown(drainCtx) != nil && drainCtx.Err() != nil {
		server.Close()
		return fmt.Errorf("cehttp: requests were still running after the shutdown timeout of %v: %w", receiver.shutdownTimeout, drainCtx.Err())
	}
	return err
}

// newServer returns a server for h whose requests have contexts derived from ctx.
func newServer(ctx context.Context, h *handler) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true) // Knative and Cloud Run end TLS at their proxy.
	var unused unusedConns
	server := &http.Server{
		Handler:           h,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState:         unused.track,
		ErrorLog:          slog.NewLogLogger(h.log().Handler(), slog.LevelWarn),
		ReadHeaderTimeout: h.stallTimeout / 2,
		ReadTimeout:       h.stallTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		Protocols:         &protocols,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:      maxHTTP2Streams,
			MaxReceiveBufferPerStream: http2StreamBuffer,
			// The connection can buffer as much as all its streams together, so a request
			// that waits for the memory budget does not block the others.
			MaxReceiveBufferPerConnection: maxHTTP2Streams * http2StreamBuffer,
			MaxReadFrameSize:              smallBodyBytes,
			WriteByteTimeout:              h.stallTimeout,
		},
	}
	server.RegisterOnShutdown(unused.close)
	return server
}

// unusedConns tracks the connections on which no request has arrived. Clients open
// such spare connections, and Shutdown would wait five seconds for them.
type unusedConns struct{ set sync.Map }

func (u *unusedConns) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		u.set.Store(conn, nil)
	case http.StateIdle:
		// A connection is active before it is idle, so it has already been removed.
	default:
		// Looking first avoids a lock on every request.
		if _, ok := u.set.Load(conn); ok {
			u.set.Delete(conn)
		}
	}
}

func (u *unusedConns) close() {
	for conn := range u.set.Range {
		conn.(net.Conn).Close()
	}
}
