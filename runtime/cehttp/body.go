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

// maxUnseenBytes is the most memory that a declared length is trusted with.
const maxUnseenBytes = 128 << 10

func invalidf(format string, args ...any) error {
	return &runtime.InvalidEventError{Received: true, Err: fmt.Errorf(format, args...)}
}

func bodyTooLarge(limit int64) error {
	return invalidf("the body is %w: the limit is %d bytes", ErrTooLarge, limit)
}

// readBody returns a body, decompressed. A length of zero or less is unknown.
func readBody(header http.Header, content io.Reader, length int64, limit int, pace *pacer) ([]byte, error) {
	if length > int64(limit) {
		return nil, bodyTooLarge(int64(limit))
	}
	if content == nil || content == http.NoBody {
		return nil, nil
	}
	var encoding string
	if encodings := header["Content-Encoding"]; encodings != nil {
		encoding = strings.ToLower(strings.Join(encodings, ", "))
	}
	compressed := encoding == "gzip" || encoding == "x-gzip"
	if !compressed && encoding != "" && encoding != "identity" {
		return nil, invalidf("%w: the Content-Encoding is %.80q, and only gzip is read", runtime.ErrUnsupportedContentType, encoding)
	}
	body, err := readAtMost(content, int(length), limit, pace)
	if err != nil {
		if capped, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return nil, bodyTooLarge(capped.Limit)
		}
		return nil, err
	}
	if compressed && len(body) > 0 {
		return decompress(body, limit)
	}
	return body, nil
}

// readAtMost reads to the end of r. Memory grows with the bytes that arrive,
// and the expected length only saves copying and slack.
func readAtMost(r io.Reader, expected, limit int, pace *pacer) ([]byte, error) {
	size := 512
	if expected > 0 {
		size = min(expected, maxUnseenBytes)
	}
	body := make([]byte, 0, min(size, limit)+1) // The spare byte is room to see the end.
	for {
		n, err := r.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limit:
			return nil, bodyTooLarge(int64(limit))
		case err == io.EOF:
			return body, nil
		case err != nil:
			return nil, fmt.Errorf("reading the body: %w", err)
		case len(body) == cap(body):
			size = min(2*len(body), limit)
			if expected >= len(body) {
				size = min(size, expected)
			}
			body = append(make([]byte, 0, size+1), body...)
		}
		pace.received(len(body))
	}
}

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
)

func decompress(compressed []byte, limit int) (body []byte, err error) {
	input := bytes.NewReader(compressed)
	r := gzipReaders.Get().(*gzip.Reader)
	if err = r.Reset(input); err == nil {
		body, err = readAtMost(r, 0, limit, nil)
	}
	input.Reset(nil)
	gzipReaders.Put(r)
	if err != nil && !errors.Is(err, ErrTooLarge) {
		return nil, invalidf("the Content-Encoding is gzip, but the body is not: %w", err)
	}
	return body, err
}

func compress(body []byte) []byte {
	var compressed bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	w.Reset(&compressed)
	_, _ = w.Write(body) // A bytes.Buffer cannot fail.
	_ = w.Close()
	result := compressed.Bytes()
	compressed = bytes.Buffer{} // The pooled writer keeps its destination.
	gzipWriters.Put(w)
	return result
}
