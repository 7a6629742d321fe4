package cehttp

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// NewKnativeSender returns a Sender for the sink that a Knative SinkBinding or
// ContainerSource names in the environment:
//
//   - K_SINK is the URL, and has to be set.
//   - K_CE_OVERRIDES lists extensions to set on every event, in place of the
//     event's own. The caller's events are not changed.
//   - K_CA_CERTS holds certificates to trust besides the system's. It is not
//     used if opts include [WithClient].
func NewKnativeSender(opts ...SenderOption) (*Sender, error) {
	sink := strings.TrimSpace(os.Getenv("K_SINK"))
	if sink == "" {
		return nil, errors.New("cehttp: K_SINK is not set; Knative sets it in a workload that has a SinkBinding or is a ContainerSource")
	}
	if _, err := parseTarget(sink); err != nil {
		return nil, fmt.Errorf("cehttp: K_SINK: %w", err)
	}
	overrides, err := parseOverrides(os.Getenv("K_CE_OVERRIDES"))
	if err != nil {
		return nil, fmt.Errorf("cehttp: K_CE_OVERRIDES: %w", err)
	}
	client, err := clientTrusting(os.Getenv("K_CA_CERTS"))
	if err != nil {
		return nil, fmt.Errorf("cehttp: K_CA_CERTS: %w", err)
	}
	fromEnvironment := option(func(c *config) { c.overrides, c.client = overrides, client })
	return NewSender(sink, append([]SenderOption{fromEnvironment}, opts...)...)
}

// parseOverrides reads JSON such as {"extensions": {"team": "billing"}}.
func parseOverrides(text string) (extensions runtime.Extensions, err error) {
	if strings.TrimSpace(text) == "" {
		return extensions, nil
	}
	var overrides struct {
		Extensions map[string]json.RawMessage `json:"extensions"`
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields() // An override that is not understood must not be dropped in silence.
	if err := decoder.Decode(&overrides); err != nil {
		return extensions, fmt.Errorf(`want JSON such as {"extensions": {"name": "value"}}: %w`, err)
	}
	for name, raw := range overrides.Extensions {
		// Knative allows capitals in a name, and lowers them when it sends.
		name = strings.ToLower(name)
		if err := ceattr.CheckExtensionName(name); err != nil {
			return extensions, fmt.Errorf("extension %q: %w", name, err)
		}
		// Knative writes strings. A number or a boolean written by hand is kept as text.
		var value string
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw)
		}
		if err := ceattr.KindString.Check(value); err != nil {
			return extensions, fmt.Errorf("extension %q: %w", name, err)
		}
		extensions.Set(name, ceattr.String(value))
	}
	return extensions, nil
}

// withOverrides returns a copy of e that has the overriding extensions, or e if there are none.
func (c *config) withOverrides(e *runtime.Event) *runtime.Event {
	if c.overrides.Len() == 0 {
		return e
	}
	overridden := *e
	for name, value := range c.overrides.All() {
		overridden.Extensions.Set(name, value)
	}
	return &overridden
}

// clientTrusting returns a client that also trusts the PEM certificates, or nil if there are none.
func clientTrusting(certificates string) (*http.Client, error) {
	if strings.TrimSpace(certificates) == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM([]byte(certificates)) {
		return nil, errors.New("it holds no PEM certificate")
	}
	transport := newTransport()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return &http.Client{Transport: transport}, nil
}
