package cehttp

import (
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// WithSpecVersion sets the version of CloudEvents that is written: "1.0", which is
// the default, "0.3" or "0.2". The version that an event was received in does not matter.
func WithSpecVersion(version string) SenderOption {
	return option(func(c *config) { c.write.SpecVersion = version })
}

// WithStructured writes each event as one JSON document in the body.
func WithStructured() SenderOption {
	return option(func(c *config) { c.write.Structured = true })
}

// WithProtobufFormat writes each event, or each batch, in the protobuf event
// format. It does not change how the payload inside is encoded.
func WithProtobufFormat() SenderOption {
	return option(func(c *config) { c.write.Protobuf = true })
}

// WithBinary always uses binary mode, for a receiver that reads no other. Attributes
// are then percent-encoded where they need it, and not every SDK decodes them.
func WithBinary() SenderOption {
	return option(func(c *config) { c.write.Binary = true })
}

// WithBatch sends the events of one Send call in batches of up to size events
// and about 1 MiB. Use it only if the receiver is known to take batches.
func WithBatch(size int) SenderOption {
	return option(func(c *config) { c.batchSize = positive(c, "WithBatch", size) })
}

// WithGzip compresses request bodies. Use it only if the receiver is known to take them.
func WithGzip() SenderOption {
	return option(func(c *config) { c.gzip = true })
}

// WithHeader sets a header on every request. It cannot be one that carries the event.
func WithHeader(name, value string) SenderOption {
	return option(func(c *config) {
		switch {
		case carriesEvent(name):
			c.addError("WithHeader cannot set %q, which carries the event", name)
		case strings.EqualFold(name, "Host"):
			c.host = value // net/http takes it from a field of the request.
		default:
			c.setHeader(name, value)
		}
	})
}

// carriesEvent reports whether a header is part of how an event is written.
func carriesEvent(header string) bool {
	return cebinding.HTTP.IsAttributeHeader(header) || strings.EqualFold(header, "Content-Type") ||
		strings.EqualFold(header, "Content-Encoding") || strings.EqualFold(header, "Content-Length")
}

func (c *config) setHeader(name, value string) {
	notToken := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
	if name == "" || strings.ContainsFunc(name, notToken) {
		c.addError("a header name is empty, or holds a character that HTTP does not allow, such as a space or a colon")
	} else if strings.ContainsFunc(value, unicode.IsControl) {
		c.addError("the value for the header %s holds a control character", name)
	}
	if c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
}

// addHeader adds a value to a header that may already have some.
func (c *config) addHeader(name, value string) {
	c.setHeader(name, strings.Join(append(c.header.Values(name), value), ", "))
}

// WithOrigin follows the CloudEvents webhook specification: every request names
// origin, which is a DNS name, and has a content type and a body. See [Sender.Handshake].
func WithOrigin(origin string) SenderOption {
	return option(func(c *config) {
		if origin == "" {
			c.addError("WithOrigin was given an empty origin")
		}
		c.write.NeedBody = true
		c.setHeader(requestOriginHeader, origin)
		c.setHeader("Origin", origin) // Version 1.0.0 of the specification used this header instead.
	})
}

// WithClient sends through a copy of client that follows no redirects.
func WithClient(client *http.Client) SenderOption {
	return option(func(c *config) { c.client = client })
}

// WithTimeout limits each attempt. The default is the Timeout of the client given
// to [WithClient] if it has one, and otherwise 30 seconds.
func WithTimeout(d time.Duration) SenderOption {
	return option(func(c *config) { c.timeout = positive(c, "WithTimeout", d) })
}

// WithRetry sets the total number of attempts for an event, and the delay before
// the second one. Delays double, with jitter, up to 30 seconds. The default is 5
// attempts and 100 milliseconds. One attempt turns retries off.
func WithRetry(attempts int, firstDelay time.Duration) SenderOption {
	return option(func(c *config) {
		c.attempts, c.firstDelay = positive(c, "WithRetry", attempts), max(firstDelay, 0)
	})
}

// WithConcurrency limits the requests that one Send call has in flight. The default is 16.
func WithConcurrency(n int) SenderOption {
	return option(func(c *config) { c.concurrency = positive(c, "WithConcurrency", n) })
}

// WithReplyHandler asks for reply events and passes them to h before Send
// returns. If h fails, so does the delivery that brought the reply, which is
// retried like any other unless the error is permanent.
func WithReplyHandler(h runtime.Handler) SenderOption {
	return option(func(c *config) {
		c.replies = h
		c.addHeader("Prefer", "reply")
	})
}
