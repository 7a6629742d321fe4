package cehttp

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
)

// The test is inside the package to put the default transport on a fake clock.
func TestRetryLeavesADeadHTTP2Connection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		transport := defaultTransport.Clone()
		defer transport.CloseIdleConnections()
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetUnencryptedHTTP2(true)
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			near, far := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, far) }()
			return near, nil
		}
		sender, err := NewSender("http://127.0.0.1", WithRetry(2, time.Second), WithClient(&http.Client{Transport: transport}))
		if err != nil {
			t.Fatal(err)
		}
		err = sender.Send(t.Context(), &runtime.Event{Attributes: runtime.Attributes{ID: "i", Source: "s", Type: "t"}})
		if err == nil || dials.Load() != 2 {
			t.Errorf("got %v after %d connections", err, dials.Load())
		}
	})
}
