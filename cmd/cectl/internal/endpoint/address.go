package endpoint

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Transport is a way to carry events.
type Transport string

// The transports.
const (
	HTTP     Transport = "HTTP"
	NATS     Transport = "NATS"
	Kafka    Transport = "Kafka"
	Postgres Transport = "PostgreSQL"
)

var transports = map[string]Transport{
	"http": HTTP, "https": HTTP, "nats": NATS, "tls": NATS, "kafka": Kafka, "postgres": Postgres, "postgresql": Postgres,
}

// Address is a parsed URL. Unlike a [url.URL], it can have several hosts.
type Address struct {
	Transport Transport

	scheme string
	user   *url.Userinfo
	hosts  string
	path   string
	query  url.Values
	// raw is the URL as it was given, secrets included.
	raw string
}

var hostList = regexp.MustCompile(`^((\[[^\]]+\]|[^\s:,\[\]]*)(:\d{1,5})?(,|$))*$`)

// ParseAddress parses a URL. Its errors quote none of it, since any part of a malformed URL may be a password.
func ParseAddress(raw string) (Address, error) {
	scheme, rest, hasScheme := strings.Cut(strings.TrimSpace(raw), "://")
	scheme = strings.ToLower(scheme)
	a := Address{Transport: transports[scheme], scheme: scheme, raw: scheme + "://" + rest}
	if !hasScheme || a.Transport == "" {
		return a, errors.New("the URL has to start with http://, https://, nats://, kafka:// or postgres://")
	}
	rest = strings.ReplaceAll(rest, ","+scheme+"://", ",") // As the NATS CLI lists servers.
	end := strings.IndexAny(rest+"/", "/?#")
	authority, tail := rest[:end], rest[end:]
	hostsStart := strings.LastIndex(authority, "@") + 1
	a.hosts = authority[hostsStart:]

	parsed, err := url.Parse(scheme + "://" + authority[:hostsStart] + "host" + tail)
	// An @ after the host may be the end of a password that has a slash in it.
	ambiguous := strings.Contains(tail, "@") && strings.ContainsAny(authority, ":@")
	if err != nil || ambiguous || !hostList.MatchString(a.hosts) {
		return a, fmt.Errorf("the URL is malformed; write it as %s://HOST:PORT, and percent-encode any of / ? # @ %% in a password or path", scheme)
	}
	a.user, a.path, a.query = parsed.User, parsed.EscapedPath(), parsed.Query()
	if a.Transport == NATS || a.Transport == Kafka {
		if strings.Trim(tail, "/") != "" {
			return a, fmt.Errorf("a %s URL has no path or query; give the topic with --topic", a.Transport)
		}
		a.path = ""
	}
	if a.hosts == "" && a.Transport != Postgres {
		return a, errors.New("the URL has no host")
	}
	return a, nil
}

// String returns the URL without its user, password and query.
func (a Address) String() string { return a.scheme + "://" + a.hosts + a.path }
