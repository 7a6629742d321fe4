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

// Option configures either a sender or a receiver.
type Option interface {
	SenderOption
	HandlerOption
}

type option func(*config)

func (o option) applyToSender(c *config)  { o(c) }
func (o option) applyToHandler(c *config) { o(c) }

// config is the result of applying options. It does not change afterwards.
type config struct {
	// For both senders and receivers.
	tokens       []string
	logger       *slog.Logger
	maxBodyBytes int

	// For senders.
	write       cebinding.WriteOptions
	header      http.Header
	host        string
	gzip        bool
	signer      Signer
	overrides   runtime.Extensions // Set on every event that is sent.
	batchSize   int                // Zero when not batching.
	client      *http.Client
	timeout     time.Duration // Zero when not set.
	attempts    int
	firstDelay  time.Duration
	concurrency int
	replies     runtime.Handler

	// For receivers.
	protocol         *cebinding.Protocol
	maxBatchEvents   int
	batchConcurrency int
	maxBytesInFlight int
	origins          []string
	verifier         Verifier
	probes           map[string][]func() error // The checks for each path.
	stallTimeout     time.Duration
	shutdownTimeout  time.Duration
	serverOption     string // The name of a given option that only Serve can honour.

	// err reports every invalid option.
	err error
}

var defaults = config{
	protocol:         cebinding.HTTP,
	maxBodyBytes:     16 << 20,
	attempts:         5,
	firstDelay:       100 * time.Millisecond,
	concurrency:      16,
	maxBatchEvents:   10_000,
	batchConcurrency: 16,
	maxBytesInFlight: 64 << 20,
	stallTimeout:     10 * time.Second,
	shutdownTimeout:  25 * time.Second,
}

// configure applies opts to the defaults. The result may be shared, so a caller
// that wants to change it has to copy it first.
func configure[O any](opts []O, apply func(O, *config)) *config {
	if len(opts) == 0 {
		return &defaults
	}
	c := defaults
	for _, opt := range opts {
		apply(opt, &c)
	}
	if c.signer != nil && c.write.Binary {
		c.addError("WithSigner cannot be used with WithBinary: %w", errUnsignedAttributes)
	} else if err := c.write.Check(); err != nil {
		c.addError("%w", err)
	}
	return &c
}

func (c *config) addError(format string, args ...any) {
	c.err = errors.Join(c.err, fmt.Errorf("cehttp: "+format, args...))
}

func (c *config) log() *slog.Logger { return cmp.Or(c.logger, slog.Default()) }

// positive returns n, and records an error in c unless n is above zero.
func positive[N int | time.Duration](c *config, optionName string, n N) N {
	if n <= 0 {
		c.addError("%s needs a value above zero, not %v", optionName, n)
	}
	return n
}

// WithBearerToken makes a sender present token, and a receiver require it. A
// receiver that is given several tokens accepts any of them, so that a token can
// be rotated. White space around the token is dropped, and an empty token is an error.
func WithBearerToken(token string) Option {
	token = strings.TrimSpace(token)
	return option(func(c *config) {
		if token == "" {
			c.addError("WithBearerToken was given an empty token")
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

// WithMaxBodyBytes limits the body of a request, or of a reply, both before and
// after decompression. The default is 16 MiB.
func WithMaxBodyBytes(n int) Option {
	return option(func(c *config) { c.maxBodyBytes = positive(c, "WithMaxBodyBytes", n) })
}
