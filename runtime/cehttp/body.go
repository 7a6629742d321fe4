package cehttp

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

func invalidf(format string, args ...any) error {
	return &runtime.InvalidEventError{Received: true, Err: fmt.Errorf(format, args...)}
}

func bodyTooLarge(limit int64) error {
	return invalidf("the body is %w: the limit is %d bytes", ErrTooLarge, limit)
}

// readBody reads the body of a request or a response, checks its signature if
// one is required, and decompresses it. A length of zero or less means unknown.
func (c *config) readBody(header http.Header, content io.Reader, length int64, u *upload) (body []byte, err error) {
	if length > int64(c.maxBodyBytes) {
		return nil, bodyTooLarge(int64(c.maxBodyBytes))
	}
	var compressed bool
	if content != nil && content != http.NoBody {
		if compressed, err = isCompressed(header); err != nil {
			return nil, err
		}
		if compressed || length <= 0 {
			u.expect(c.maxBodyBytes)
		} else {
			u.expect(int(length))
		}
		if body, err = readAtMost(content, int(length), c.maxBodyBytes, u); err != nil {
			if capped, ok := errors.AsType[*http.MaxBytesError](err); ok {
				return nil, bodyTooLarge(capped.Limit)
			}
			return nil, err
		}
	}
	if c.verifier != nil {
		if err := c.verifier.Verify(header, body); err != nil {
			return nil, signatureError{err}
		}
	}
	if compressed && len(body) > 0 {
		return decompress(body, c.maxBodyBytes, u)
	}
	return body, nil
}

// isCompressed reports whether a body is in gzip. Any other encoding is an error.
func isCompressed(header http.Header) (bool, error) {
	switch encoding := strings.ToLower(strings.Join(header["Content-Encoding"], ", ")); encoding {
	case "", "identity":
		return false, nil
	case "gzip", "x-gzip":
		return true, nil
	default:
		return false, invalidf("%w: the Content-Encoding is %.80q, and only gzip is read", runtime.ErrUnsupportedContentType, encoding)
	}
}

// chunk is the unit in which a long body is read, so that a client cannot make
// the receiver allocate much for bytes that it never sends.
type chunk [smallBodyBytes]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// readAtMost reads to the end of r. A short body of the expected length is read
// straight into its final buffer. Any other is collected in pooled chunks and
// joined at the end, so that refusing it leaves no garbage.
func readAtMost(r io.Reader, expected, limit int, u *upload) ([]byte, error) {
	var (
		current  []byte   // The buffer being filled.
		filled   [][]byte // The buffers before it.
		borrowed []*chunk
		total    int
	)
	if 0 < expected && expected < len(chunk{}) {
		current = make([]byte, 0, expected+1) // The spare byte leaves room for the read that reports EOF.
	}
	defer func() {
		for _, c := range borrowed {
			chunks.Put(c)
		}
	}()
	for ended := false; !ended; {
		if len(current) == cap(current) {
			c := chunks.Get().(*chunk)
			borrowed = append(borrowed, c)
			filled = append(filled, current)
			current = c[:0]
		}
		n, err := r.Read(current[len(current):cap(current)])
		current = current[:len(current)+n]
		total += n
		ended = err == io.EOF
		if total > limit {
			return nil, bodyTooLarge(int64(limit))
		}
		if err != nil && !ended {
			return nil, fmt.Errorf("reading the body: %w", err)
		}
		if err := u.received(total, ended); err != nil {
			return nil, err
		}
	}
	if borrowed == nil {
		return current, nil
	}
	return bytes.Join(append(filled, current), nil), nil
}

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
)

func decompress(compressed []byte, limit int, u *upload) (body []byte, err error) {
	input := bytes.NewReader(compressed)
	r := gzipReaders.Get().(*gzip.Reader)
	if err = r.Reset(input); err == nil {
		body, err = readAtMost(r, 0, limit, u)
	}
	input.Reset(nil) // The pooled reader still points to input, and must not keep the body alive.
	gzipReaders.Put(r)
	if err != nil && !errors.Is(err, ErrTooLarge) && !errors.Is(err, errBusy) {
		return nil, invalidf("the Content-Encoding is gzip, but the body is not: %w", err)
	}
	return body, err
}

func compress(body []byte) []byte {
	var compressed bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	w.Reset(&compressed)
	_, _ = w.Write(body) // Writing to a bytes.Buffer cannot fail.
	_ = w.Close()
	result := compressed.Bytes()
	compressed = bytes.Buffer{} // The pooled writer still points to this buffer, and must not keep the result alive.
	gzipWriters.Put(w)
	return result
}
