package cehttp_test

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// loopbackChannel is a sender, and the listener that it sends to.
type loopbackChannel struct {
	*cehttp.Sender
	listener net.Listener
}

func (c loopbackChannel) Receive(ctx context.Context, h runtime.Handler) error {
	return cehttp.Serve(ctx, c.listener, h, cehttp.WithLogger(slog.New(slog.DiscardHandler)))
}

func TestSharedSuite(t *testing.T) {
	transporttest.RunChannel(t, func(t *testing.T) transporttest.Channel {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		transporttest.Check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		sender, err := cehttp.NewSender("http://" + listener.Addr().String())
		transporttest.Check(t, err)
		return loopbackChannel{sender, listener}
	})
}
