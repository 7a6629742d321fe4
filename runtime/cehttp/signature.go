package cehttp

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Signer signs requests. Package cewebhook has one for Standard Webhooks.
type Signer interface {
	// Sign adds the signature of body to header. It is called again for each
	// attempt, and may be called concurrently. The message id is the same whenever
	// the same events are sent, and holds only letters, digits and underscores.
	Sign(header http.Header, messageID string, body []byte) error
}

// Verifier checks the signatures of requests. Package cewebhook has one for
// Standard Webhooks.
type Verifier interface {
	// Verify returns nil if header holds a valid signature of body. It may be called
	// concurrently. The text of its error is sent to the client.
	Verify(header http.Header, body []byte) error
}

// WithSigner signs every request. Events are then written in structured mode,
// because a signature covers only the body and has to cover the attributes too.
func WithSigner(signer Signer) SenderOption {
	return option(func(c *config) {
		if signer == nil {
			c.addError("WithSigner was given nil")
		}
		c.signer = signer
		c.write.Structured = true
	})
}

// WithVerifier makes a receiver answer 401 to a request without a valid
// signature. The event is read from the signed body alone, so a request in
// binary mode is refused.
func WithVerifier(verifier Verifier) HandlerOption {
	return option(func(c *config) {
		if verifier == nil {
			c.addError("WithVerifier was given nil")
		}
		c.verifier = verifier
	})
}

var errUnsignedAttributes = errors.New("a signed event has to be in structured mode, because the signature does not cover ce- headers")

// eventMessageID names an event for the receiver of a signed request, which may
// drop a second message with the same id. Two events get the same id only if
// their source, id, type and payload all match, so no distinct event is dropped.
func eventMessageID(e *runtime.Event) string {
	return hashMessageID(fmt.Appendf(nil, "%q %q %q ", e.Source, e.ID, e.Type), e.Data)
}

// batchMessageID names a batch after the events in it.
func batchMessageID(events []*outgoing) string {
	var ids []byte
	for _, o := range events {
		ids = append(ids, o.id...)
	}
	return hashMessageID(ids)
}

func hashMessageID(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return "msg_" + hex.EncodeToString(hash.Sum(nil)[:16])
}

// sign returns m with a signature made now, or m itself if there is no signer.
func (c *config) sign(m message) (message, error) {
	if c.signer == nil {
		return m, nil
	}
	m.header = maps.Clone(m.header) // net/http may still be reading the headers of an earlier attempt.
	if err := c.signer.Sign(m.header, m.id, m.body); err != nil {
		return message{}, fmt.Errorf("signing the request: %w", err)
	}
	return m, nil
}

// signatureError is a Verifier's refusal. It matches [ErrUnauthorized].
type signatureError struct{ cause error }

func (e signatureError) Error() string   { return "the signature is not accepted: " + e.cause.Error() }
func (e signatureError) Unwrap() []error { return []error{ErrUnauthorized, e.cause} }
