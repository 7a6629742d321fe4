package cehttp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

var (
	// ErrTooLarge is the cause when a body or a batch is past its limit.
	ErrTooLarge = errors.New("too large")

	// ErrUnauthorized is the cause when a request lacks the token given to
	// [WithBearerToken], or the signature that [WithVerifier] requires.
	ErrUnauthorized = errors.New("unauthorized")

	errWrongToken = fmt.Errorf("%w: the bearer token is missing or wrong", ErrUnauthorized)
)

// ReadRequest returns the event in r, or the events of a batch. It follows the
// options for tokens, signatures and the size of a request. If what was sent is
// not a readable event, its error is a [*runtime.InvalidEventError].
func ReadRequest(r *http.Request, opts ...HandlerOption) ([]*runtime.Event, error) {
	c := configure(opts, HandlerOption.applyToHandler)
	if c.err != nil {
		return nil, c.err
	}
	events, _, err := c.readRequest(r, nil)
	return events, err
}

// readRequest authenticates r and reads its events. A nil upload sets no limit on
// time, or on the memory of all requests together.
func (c *config) readRequest(r *http.Request, u *upload) (events []*runtime.Event, batch bool, err error) {
	if !c.hasValidToken(r) {
		return nil, false, errWrongToken
	}
	body, err := c.readBody(r.Header, r.Body, r.ContentLength, u)
	if err != nil {
		return nil, false, err
	}
	if !u.reserveForParsing(len(body)) {
		return nil, false, errBusy
	}
	if c.verifier == nil {
		return c.parseEvents(r.Header, body)
	}
	// The signature covers only the body, so no other header may add to the event.
	events, batch, err = c.parseEvents(http.Header{"Content-Type": r.Header["Content-Type"]}, body)
	if err != nil && hasAttributeHeaders(r.Header) {
		err = signatureError{errUnsignedAttributes}
	}
	return events, batch, err
}

// parseEvents returns the events in a request or a response.
func (c *config) parseEvents(header http.Header, body []byte) (events []*runtime.Event, batch bool, err error) {
	events, batch, err = c.protocol.ReadAll(cebinding.Pairs(header), body, c.maxBatchEvents)
	if errors.Is(err, cebinding.ErrBatchTooLong) {
		err = invalidf("the batch is %w: the limit is %d events", ErrTooLarge, c.maxBatchEvents)
	}
	return events, batch, err
}

// WriteRequest validates e and makes it the headers and body of r, in place of
// any event that r held. It follows the options for version, mode, format, gzip,
// headers, tokens and signatures. The body may share memory with e.Data.
func WriteRequest(r *http.Request, e *runtime.Event, opts ...SenderOption) error {
	c := configure(opts, SenderOption.applyToSender)
	switch {
	case c.err != nil:
		return c.err
	case e == nil:
		return runtime.ErrNilEvent
	}
	// An empty map is reused. One with headers is not, so that an error leaves r unchanged.
	var reusable http.Header
	if len(r.Header) == 0 && c.signer == nil {
		reusable = r.Header
	}
	m, err := c.eventMessage(e, reusable)
	if err == nil {
		m, err = c.sign(m)
	}
	if err != nil {
		return err
	}
	if reusable == nil {
		for name, values := range r.Header {
			if _, replaced := m.header[name]; !replaced && !carriesEvent(name) {
				m.header[name] = values
			}
		}
	}
	m.attachTo(r)
	r.Host = cmp.Or(c.host, r.Host)
	return nil
}
