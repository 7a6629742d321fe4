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

// chunk is the most memory that is set aside for bytes that have not arrived.
type chunk [64 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// readAtMost reads to the end of r. A short body of the expected length is read
// in place. Others collect in pooled chunks, so that refusing one leaves no garbage.
func readAtMost(r io.Reader, expected, limit int, pace *pacer) ([]byte, error) {
	var part []byte
	if 0 < expected && expected < len(chunk{}) {
		part = make([]byte, 0, expected+1) // The spare byte is room to see the end.
	}
	var filled [][]byte
	var borrowed []*chunk
	defer func() {
		for _, c := range borrowed {
			chunks.Put(c)
		}
	}()
	for total := 0; ; pace.received(total) {
		if len(part) == cap(part) {
			c := chunks.Get().(*chunk)
			filled, borrowed, part = append(filled, part), append(borrowed, c), c[:0]
		}
		n, err := r.Read(part[len(part):cap(part)])
		part, total = part[:len(part)+n], total+n
		switch {
		case total > limit:
			return nil, bodyTooLarge(int64(limit))
		case err == io.EOF && borrowed == nil:
			return part, nil
		case err == io.EOF:
			return bytes.Join(append(filled, part), nil), nil
		case err != nil:
			return nil, fmt.Errorf("reading the body: %w", err)
		}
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
