package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

type httpEndpoint struct {
	Config
	tls *tls.Config
}

func (*httpEndpoint) Close() {}

func (h *httpEndpoint) Sender(context.Context) (runtime.Sender, error) {
	target, err := url.Parse(h.Address.raw)
	if err != nil {
		return nil, errors.New("the URL's host is malformed")
	}
	target.User = nil
	for _, values := range h.Address.query {
		h.Secrets.Add(values...) // Many webhooks have their key in the query.
	}

	opts := []cehttp.SenderOption{cehttp.WithTimeout(h.Timeout), cehttp.WithLogger(slog.New(slog.DiscardHandler))}
	if h.tls != nil {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.TLSClientConfig = h.tls
		opts = append(opts, cehttp.WithClient(&http.Client{Transport: transport}))
	}
	if h.Token != "" {
		opts = append(opts, cehttp.WithBearerToken(h.Token))
	} else if h.User+h.Password != "" {
		basic := base64.StdEncoding.EncodeToString([]byte(h.User + ":" + h.Password))
		h.Secrets.Add(basic)
		opts = append(opts, cehttp.WithHeader("Authorization", "Basic "+basic))
	}
	for _, header := range h.Header {
		name, value, _ := strings.Cut(header, ":")
		value = strings.TrimSpace(value)
		h.Secrets.Add(value, value[strings.LastIndex(value, " ")+1:])
		opts = append(opts, cehttp.WithHeader(strings.TrimSpace(name), value))
	}
	return cehttp.NewSender(target.String(), opts...)
}

// Tail listens at the URL. It accepts an event only if the loop has taken it, so
// a sender retries whatever arrives after the end.
func (h *httpEndpoint) Tail(ctx context.Context, _ bool, started func(string)) iter.Seq2[cedelivery.Record, error] {
	listener, err := h.listen()
	if err != nil {
		return failedTail(fmt.Errorf("cannot listen on %s: %w", h.Address, PlainCause(err, h.Timeout)))
	}
	started(fmt.Sprintf("Listening on %s://%s", h.Address.scheme, listener.Addr()))
	opts := []cehttp.HandlerOption{cehttp.WithLogger(h.Logger), cehttp.WithBatchConcurrency(1)}
	if h.Token != "" {
		opts = append(opts, cehttp.WithBearerToken(h.Token))
	}
	return func(yield func(cedelivery.Record, error) bool) {
		serving, stop := context.WithCancel(ctx)
		defer stop()
		var turn sync.Mutex
		err := cehttp.Serve(serving, listener, runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
			turn.Lock()
			defer turn.Unlock()
			if serving.Err() != nil {
				return errors.New("cectl has stopped listening")
			}
			if !yield(cedelivery.Record{Event: e, Time: time.Now()}, nil) {
				stop()
			}
			return nil
		}), opts...)
		turn.Lock()
		defer turn.Unlock()
		if err != nil && serving.Err() == nil {
			stop()
			yield(cedelivery.Record{}, err)
		}
	}
}

func (h *httpEndpoint) listen() (net.Listener, error) {
	secure := h.Address.scheme == "https"
	switch {
	case secure && h.Cert == "":
		return nil, errors.New("an https URL needs --cert and --key")
	case h.User+h.Password != "" || len(h.Header) > 0:
		return nil, errors.New("a listener cannot check a user, a password or a header; use --token")
	}
	host := url.URL{Host: h.Address.hosts}
	listener, err := net.Listen("tcp", net.JoinHostPort(host.Hostname(), cmp.Or(host.Port(), h.Address.scheme)))
	if err != nil || !secure {
		return listener, err
	}
	if h.tls.RootCAs != nil {
		h.tls.ClientCAs, h.tls.ClientAuth = h.tls.RootCAs, tls.RequireAndVerifyClientCert
	}
	return tls.NewListener(listener, h.tls), nil
}
