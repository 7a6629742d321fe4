package cehttp

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// SenderOption configures a [Sender] or [WriteRequest].
type SenderOption interface{ applyToSender(*config) }

// HandlerOption configures a handler, a server or [ReadRequest].
type HandlerOption interface{ applyToHandler(*config) }

// Option configures either end.
type Option interface {
	SenderOption
	HandlerOption
}

type option func(*config)

func (o option) applyToSender(c *config)  { o(c) }
func (o option) applyToHandler(c *config) { o(c) }

type config struct {
	tokens       []string
	logger       *slog.Logger
	maxBodyBytes int

	write       cebinding.WriteOptions
	header      http.Header
	host        string
	gzip        bool
	batchSize   int // Zero when not batching.
	client      *http.Client
	timeout     time.Duration // Zero when not set.
	attempts    int
	firstDelay  time.Duration
	concurrency int
	replies     runtime.Handler

	protocol        *cebinding.Protocol
	maxBatchEvents  int
	origins         []string
	stallTimeout    time.Duration
	shutdownTimeout time.Duration

	// err holds the mistakes in the options.
	err error
}

var defaults = config{
	maxBodyBytes:    16 << 20,
	attempts:        5,
	firstDelay:      100 * time.Millisecond,
	concurrency:     16,
	protocol:        cebinding.HTTP,
	maxBatchEvents:  10_000,
	stallTimeout:    10 * time.Second,
	shutdownTimeout: 25 * time.Second,
}

func configure[O any](opts []O, apply func(O, *config)) *config {
	if len(opts) == 0 {
		return &defaults
	}
	c := defaults
	for _, opt := range opts {
		apply(opt, &c)
	}
	if err := c.write.Check(); err != nil {
		c.refuse("%w", err)
	}
	return &c
}

func (c *config) refuse(format string, args ...any) {
	c.err = errors.Join(c.err, fmt.Errorf("cehttp: "+format, args...))
}

func (c *config) log() *slog.Logger { return cmp.Or(c.logger, slog.Default()) }

func positive[N int | time.Duration](c *config, optionName string, n N) N {
	if n <= 0 {
		c.refuse("%s needs a value above zero, not %v", optionName, n)
	}
	return n
}

// WithBearerToken has a sender present token, and a receiver demand it. A
// receiver given several takes any of them, which lets a token be rotated.
// White space around the token is dropped, and an empty token is an error.
func WithBearerToken(token string) Option {
	token = strings.TrimSpace(token)
	return option(func(c *config) {
		if token == "" {
			c.refuse("WithBearerToken was given an empty token")
		}
		c.tokens = append(c.tokens, token)
		c.setHeader("Authorization", "Bearer "+token)
	})
}

// WithLogger sets where refused events, handler errors and retries are logged.
// The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return option(func(c *config) { c.logger = logger })
}

// WithMaxBodyBytes limits the body of a request, or of a reply, before and after
// decompression. The default is 16 MiB.
func WithMaxBodyBytes(n int) Option {
	return option(func(c *config) { c.maxBodyBytes = positive(c, "WithMaxBodyBytes", n) })
}

// WithMaxBatchEvents limits the events in a received batch. The default is 10,000.
func WithMaxBatchEvents(n int) HandlerOption {
	return option(func(c *config) { c.maxBatchEvents = positive(c, "WithMaxBatchEvents", n) })
}

// WithoutPercentDecoding has a receiver take header values as they are. Use it
// when the senders use the Go, Java or JavaScript SDK, which do not encode, and
// an attribute can hold text such as "%20".
func WithoutPercentDecoding() HandlerOption {
	return option(func(c *config) { c.protocol = cebinding.HTTP.WithoutPercentDecoding() })
}

// WithAllowedOrigins has a receiver answer the webhook validation handshake, and
// consent to senders with these DNS names, or to all for "*". The handshake
// authenticates nobody: use [WithBearerToken] for that.
func WithAllowedOrigins(origins ...string) HandlerOption {
	return option(func(c *config) { c.origins = append(c.origins, origins...) })
}

// WithStallTimeout sets how long [Serve] waits for each 128 KiB of a request or
// a response. Headers get half of it. The default is 10 seconds.
func WithStallTimeout(d time.Duration) HandlerOption {
	return option(func(c *config) { c.stallTimeout = positive(c, "WithStallTimeout", d) })
}

// WithShutdownTimeout sets how long [Serve] lets running handlers finish before
// it cancels them. The default is 25 seconds.
func WithShutdownTimeout(d time.Duration) HandlerOption {
	return option(func(c *config) { c.shutdownTimeout = positive(c, "WithShutdownTimeout", d) })
}
