package endpoint

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/secret"
)

// Options are the flags that say how to connect.
type Options struct {
	Timeout time.Duration `default:"10s" help:"How long to wait for the server to answer."`

	TLS    bool   `help:"Use TLS with NATS or Kafka. The next three flags imply it."`
	CACert string `name:"cacert" placeholder:"FILE" help:"Trust the certificate authorities in this PEM file."`
	Cert   string `placeholder:"FILE" help:"Present the certificate in this PEM file."`
	Key    string `placeholder:"FILE" help:"The private key of --cert, unless that file has it."`

	User         string `placeholder:"NAME" help:"The user name."`
	Password     string `placeholder:"TEXT" xor:"password" help:"The password. Other users can see it in the process list."`
	PasswordFile string `placeholder:"FILE" xor:"password" help:"Read the password from a file."`
	Token        string `placeholder:"TEXT" xor:"token" help:"A bearer token for HTTP or Kafka, or a NATS token."`
	TokenFile    string `placeholder:"FILE" xor:"token" help:"Read the token from a file."`

	Header           []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"HTTP: add a header to each request."`
	Creds            string   `placeholder:"FILE" help:"NATS: a credentials file."`
	NKey             string   `name:"nkey" placeholder:"FILE" help:"NATS: a file with an NKey seed."`
	JSDomain         string   `name:"js-domain" placeholder:"NAME" help:"NATS: the JetStream domain."`
	SASL             string   `placeholder:"MECHANISM" help:"Kafka: plain (the default with a user), scram-sha-256, scram-sha-512 or oauthbearer."`
	DeadLetterPrefix string   `placeholder:"TEXT" help:"NATS and Kafka: the consumer's DeadLetterPrefix, if it sets one."`
}

// Check refuses flags that the address's transport would ignore.
func (o Options) Check(a Address) error {
	if o.Timeout <= 0 {
		return errors.New("--timeout has to be above zero")
	}
	for _, flag := range []struct {
		name       string
		given      bool
		transports []Transport
	}{
		{"--tls", o.TLS, []Transport{NATS, Kafka}},
		{"--token", o.Token+o.TokenFile != "", []Transport{HTTP, NATS, Kafka}},
		{"--header", len(o.Header) > 0, []Transport{HTTP}},
		{"--creds", o.Creds != "", []Transport{NATS}},
		{"--nkey", o.NKey != "", []Transport{NATS}},
		{"--js-domain", o.JSDomain != "", []Transport{NATS}},
		{"--sasl", o.SASL != "", []Transport{Kafka}},
		{"--dead-letter-prefix", o.DeadLetterPrefix != "", []Transport{NATS, Kafka}},
	} {
		if flag.given && !slices.Contains(flag.transports, a.Transport) {
			return fmt.Errorf("%s does not apply to %s", flag.name, a.Transport)
		}
	}
	if a.scheme == "http" && o.usesTLS() {
		return errors.New("--cacert, --cert and --key need an https URL")
	}
	if slices.ContainsFunc(o.Header, func(header string) bool { return !strings.Contains(header, ":") }) {
		return errors.New("--header takes 'NAME: VALUE'")
	}
	return nil
}

// complete fills in what no flag gives: from files, then from the URL, then from the environment.
// It records every secret.
func (o *Options) complete(a Address, secrets *secret.Set) error {
	if err := errors.Join(readSecret(&o.Password, "--password-file", o.PasswordFile), readSecret(&o.Token, "--token-file", o.TokenFile)); err != nil {
		return err
	}
	if o.Password == "" {
		o.User, o.Password, _ = strings.Cut(o.User, ":") // As curl takes them.
	}
	urlPassword, hasPassword := a.user.Password()
	o.Password = cmp.Or(o.Password, urlPassword)
	if a.Transport == NATS && !hasPassword && o.Password == "" && os.Getenv("NATS_PASSWORD") == "" {
		o.Token = cmp.Or(o.Token, a.user.Username()) // As in nats://TOKEN@host.
	} else {
		o.User = cmp.Or(o.User, a.user.Username())
	}
	o.readEnvironment(a.Transport)

	for _, password := range []string{o.Password, urlPassword} {
		// Masking the password of postgres://postgres:postgres@host would garble messages, and so reveal it.
		if password != o.User && password != a.scheme {
			secrets.Add(password)
		}
	}
	secrets.Add(o.Token, a.query.Get("password"), a.query.Get("sslpassword"))
	return nil
}

// readEnvironment leaves out PostgreSQL, whose driver reads libpq's variables and files itself.
func (o *Options) readEnvironment(transport Transport) {
	fill := func(option *string, variables ...string) {
		for _, name := range variables {
			*option = cmp.Or(*option, os.Getenv(name))
		}
	}
	switch transport {
	case HTTP:
		if o.User == "" {
			fill(&o.Token, "CECTL_TOKEN")
		}
	case NATS:
		if o.Token == "" {
			fill(&o.User, "NATS_USER")
			fill(&o.Password, "NATS_PASSWORD")
		}
		if o.User+o.Token+o.Creds+o.NKey == "" {
			fill(&o.Token, "NATS_TOKEN")
			fill(&o.Creds, "NATS_CREDS")
			fill(&o.NKey, "NATS_NKEY")
		}
		fill(&o.CACert, "NATS_CA")
		fill(&o.Cert, "NATS_CERT")
		fill(&o.Key, "NATS_KEY")
	case Kafka:
		if o.Token == "" {
			fill(&o.SASL, "KAFKA_SASL_MECHANISM", "RPK_SASL_MECHANISM")
			fill(&o.User, "KAFKA_SASL_USERNAME", "RPK_USER")
			fill(&o.Password, "KAFKA_SASL_PASSWORD", "RPK_PASS")
		}
		o.TLS = o.TLS || strings.HasSuffix(strings.ToUpper(os.Getenv("KAFKA_SECURITY_PROTOCOL")), "SSL")
	}
}

// readSecret sets value to the content of a file, if one is named, without the line end that an editor adds.
func readSecret(value *string, flag, file string) error {
	if file == "" {
		return nil
	}
	text, err := readText(flag, file)
	if *value = strings.TrimRight(string(text), "\r\n"); err == nil && *value == "" {
		return fmt.Errorf("%s: the file is empty", flag)
	}
	return err
}

// readText reads a file in UTF-8 or UTF-16. Its error names the flag and not
// the file, because people paste the secret itself in place of its path.
func readText(flag, file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read the file: %w", flag, errors.Unwrap(err))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text, err
}

func (o Options) usesTLS() bool { return o.TLS || o.CACert+o.Cert+o.Key != "" }

// tlsConfig returns nil if no option asks for TLS.
func (o Options) tlsConfig() (*tls.Config, error) {
	if !o.usesTLS() {
		return nil, nil
	}
	config := new(tls.Config)
	if o.CACert != "" {
		authorities, err := readText("--cacert", o.CACert)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("--cacert: the file has no certificate in PEM format")
		}
	}
	if o.Cert+o.Key != "" {
		certificate, certErr := readText("--cert", o.Cert)
		key, keyErr := readText("--key", cmp.Or(o.Key, o.Cert))
		if err := cmp.Or(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("--cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
