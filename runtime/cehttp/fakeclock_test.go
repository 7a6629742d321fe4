package cehttp_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// pipeListener is a listener without a socket, for running Serve on a fake clock.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	dials  atomic.Int32
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { close(l.closed); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	l.dials.Add(1)
	l.conns <- far
	return near, nil
}

// pipeServer is a Serve that runs on a fake clock, with a client for it.
type pipeServer struct {
	*pipeListener
	client *http.Client
}

// startFunc starts a pipeServer, which runs until the test ends.
type startFunc func(runtime.HandlerFunc, ...cehttp.HandlerOption) pipeServer

// onFakeClock runs test once with HTTP/1.1, and once with HTTP/2 without TLS.
func onFakeClock(t *testing.T, test func(t *testing.T, start startFunc)) {
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		t.Run(protocol, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, func(h runtime.HandlerFunc, opts ...cehttp.HandlerOption) pipeServer {
					listener := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
					transport := &http.Transport{DialContext: listener.dial, Protocols: new(http.Protocols)}
					transport.Protocols.SetHTTP1(protocol == "HTTP/1.1")
					transport.Protocols.SetUnencryptedHTTP2(protocol == "HTTP/2.0")
					result := make(chan error)
					go func() { result <- cehttp.Serve(t.Context(), listener, h, append(opts, quiet)...) }()
					t.Cleanup(func() {
						transport.CloseIdleConnections()
						if err := <-result; err != nil {
							t.Error(err)
						}
					})
					return pipeServer{listener, &http.Client{Transport: transport}}
				})
			})
		})
	}
}

// send makes one attempt to send e, and waits as long as that takes.
func (s pipeServer) send(t *testing.T, e *runtime.Event, opts ...cehttp.SenderOption) error {
	opts = append(opts, cehttp.WithClient(s.client), cehttp.WithRetry(1, 0), cehttp.WithTimeout(24*time.Hour))
	return newSender(t, "http://127.0.0.1", opts...).Send(t.Context(), e)
}

// post sends an event whose payload is read from body.
func (s pipeServer) post(t *testing.T, body io.Reader, length int) (status int) {
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1", body)
	r.Header, r.ContentLength = newRequest(binaryHeaders("1.0", "Content-Type: image/png"), "").Header, int64(length)
	response, err := s.client.Do(r)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// slowZeros yields zeros at 32 KiB a second.
type slowZeros struct{}

func (slowZeros) Read(p []byte) (int, error) {
	p = p[:min(len(p), 32<<10)]
	time.Sleep(time.Duration(len(p)) * time.Second / (32 << 10))
	return zeros{}.Read(p)
}
