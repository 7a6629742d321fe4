package cehttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// defaultTransport is shared, so that senders are cheap and do not have to be closed.
var defaultTransport = newTransport()

// newTransport returns a transport that suits concurrent senders. net/http's default
// does not: it keeps only two idle connections for each host.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		MaxIdleConns:           1024,
		MaxIdleConnsPerHost:    256,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: maxHeaderBytes,
		WriteBufferSize:        32 << 10,
		DisableCompression:     true,
		// A timeout does not close an HTTP/2 connection, so without pings every retry would use a dead one.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second},
	}
}

// target is where a Sender sends. Its URL can hold secrets, so errors never show it.
type target struct {
	request *http.Request
	// client is nil unless the user gave one. Requests then go straight to defaultTransport.
	client  *http.Client
	timeout time.Duration
	// timedOut is the cause when an attempt times out, as opposed to the caller's context ending.
	timedOut error
	secrets  *strings.Replacer
}

// newTarget parses a URL. If the URL holds credentials, it adds the headers that they need to c.
func newTarget(rawURL string, c *config) (*target, error) {
	request, err := parseTarget(rawURL)
	if err != nil {
		return nil, fmt.Errorf("cehttp: %w", err)
	}
	if user := request.URL.User; user != nil && c.header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		c.setHeader("Authorization", request.Header.Get("Authorization"))
	}
	if request.URL.Query().Has(tokenParameter) {
		c.setHeader("Cache-Control", "no-store")
	}
	request.Host = cmp.Or(c.host, request.Host)
	t := &target{request: request, timeout: c.timeout, secrets: newRedactor(request.URL, c)}
	if c.client != nil {
		client := *c.client
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		t.client, t.timeout = &client, cmp.Or(t.timeout, max(client.Timeout, 0))
	}
	t.timeout = cmp.Or(t.timeout, 30*time.Second)
	t.timedOut = fmt.Errorf("no response within %v: %w", t.timeout, context.DeadlineExceeded)
	return t, nil
}

// parseTarget returns a request for a URL. Its error does not repeat the URL, which may be secret.
func parseTarget(rawURL string) (*http.Request, error) {
	request, err := http.NewRequest(http.MethodPost, rawURL, nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" || request.URL.Hostname() == "" {
		return nil, errors.New("the target is not a valid URL that starts with http:// or https:// and names a host")
	}
	return request, nil
}

// withTimeout returns the context for one request and its response.
func (t *target) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, t.timeout, t.timedOut)
}

// newRedactor returns a replacer that hides secrets in text that a server has echoed.
// Passwords and tokens are always hidden. Other parts of the URL and the headers are
// hidden unless they are short, in which case they are probably ordinary words.
func newRedactor(u *url.URL, c *config) *strings.Replacer {
	const shortestValue, shortestSegment = 8, 16
	password, _ := u.User.Password()
	secrets := append([]string{password, u.Query().Get(tokenParameter)}, c.tokens...)
	addIfLong := func(shortest int, candidates ...string) {
		secrets = append(secrets, slices.DeleteFunc(candidates, func(s string) bool { return len(s) < shortest })...)
	}
	addIfLong(shortestValue, u.User.Username())
	addIfLong(shortestSegment, strings.Split(u.EscapedPath()+u.Path, "/")...)
	addIfLong(shortestValue, strings.Split(u.RawQuery, "&")...)
	for _, values := range u.Query() {
		addIfLong(shortestValue, values...)
	}
	for name, values := range c.header {
		if !strings.HasSuffix(name, "Origin") {
			addIfLong(shortestValue, strings.Fields(values[0])...)
		}
	}
	// Longer secrets go first, in case one secret begins with another.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// do makes one request. Its error names the host, and never the whole URL.
func (t *target) do(ctx context.Context, method string, m message) (response *http.Response, err error) {
	request := t.request.WithContext(ctx)
	request.Method = method
	m.attachTo(request)
	if t.client == nil {
		response, err = defaultTransport.RoundTrip(request)
	} else {
		// Cookie jars, and some transports, change what they are given.
		response, err = t.client.Do(request.Clone(ctx))
	}
	if err == nil {
		if response.StatusCode == http.StatusSwitchingProtocols {
			response.Body.Close() // This body is the raw connection, and reading it would ignore the timeout.
		}
		return response, nil
	}
	if errors.Is(context.Cause(ctx), t.timedOut) {
		err = t.timedOut
	} else if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return nil, &connectionError{text: t.request.URL.Host + ": " + t.secrets.Replace(err.Error()), cause: err}
}

// connectionError is a request that got no response.
type connectionError struct {
	text  string
	cause error
}

func (e *connectionError) Error() string { return e.text }
func (e *connectionError) Unwrap() error { return e.cause }

func succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

// drain reads a short body to its end, which lets the connection be used again.
func drain(response *http.Response) {
	if response.Body != http.NoBody {
		_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	}
	response.Body.Close()
}
