package cehttp

import (
	"slices"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// WithMaxBatchEvents limits the events in a received batch. The default is 10,000.
func WithMaxBatchEvents(n int) HandlerOption {
	return option(func(c *config) { c.maxBatchEvents = positive(c, "WithMaxBatchEvents", n) })
}

// WithBatchConcurrency limits how many events of one batch are handled at once.
// Events that share a partition key are always handled one at a time, in order.
// The default is 16. With 1, the whole batch is handled in order.
func WithBatchConcurrency(n int) HandlerOption {
	return option(func(c *config) { c.batchConcurrency = positive(c, "WithBatchConcurrency", n) })
}

// WithMaxBytesInFlight limits the total size of the request bodies that a
// receiver is reading or handling. The default is 64 MiB.
//
// A body above 64 KiB that does not fit waits up to 10 seconds for room, and then
// gets a 503. Smaller bodies have a separate budget of the same size, so that
// large requests cannot shut them out. A budget of four times the size covers the
// memory that payloads could take once they are decoded.
func WithMaxBytesInFlight(n int) HandlerOption {
	return option(func(c *config) { c.maxBytesInFlight = positive(c, "WithMaxBytesInFlight", n) })
}

// WithoutPercentDecoding makes a receiver take header values as they are. Use it
// when the senders use the Go, Java or JavaScript SDK, which do not encode, and
// an attribute can hold text such as "%20".
func WithoutPercentDecoding() HandlerOption {
	return option(func(c *config) { c.protocol = cebinding.HTTP.WithoutPercentDecoding() })
}

// WithAllowedOrigins makes a receiver answer the webhook validation handshake. It
// consents to senders with these DNS names, or to every sender for "*". The
// handshake authenticates nobody: use [WithBearerToken] or [WithVerifier] for that.
func WithAllowedOrigins(origins ...string) HandlerOption {
	return option(func(c *config) {
		if slices.Contains(origins, "") {
			c.addError("WithAllowedOrigins was given an empty origin")
		}
		c.origins = append(c.origins, origins...)
	})
}

// WithStallTimeout sets how long [Serve] waits for each 128 KiB of a request or
// a response. The headers of a request have to arrive in half that time. The
// default is 10 seconds. [NewHandler] does not accept this option.
func WithStallTimeout(d time.Duration) HandlerOption {
	return option(func(c *config) {
		c.serverOption = "WithStallTimeout"
		c.stallTimeout = positive(c, c.serverOption, d)
	})
}

// WithShutdownTimeout sets how long [Serve] lets running handlers finish before
// it cancels them. The default is 25 seconds. [NewHandler] does not accept this option.
func WithShutdownTimeout(d time.Duration) HandlerOption {
	return option(func(c *config) {
		c.serverOption = "WithShutdownTimeout"
		c.shutdownTimeout = positive(c, c.serverOption, d)
	})
}
