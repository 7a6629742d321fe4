package rules

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Version selects IP addresses by version.
type Version int

// The versions of IP.
const (
	AnyVersion Version = iota
	V4
	V6
)

func (v Version) includes(address netip.Addr) bool {
	return address.IsValid() && (v == AnyVersion || address.Is4() == (v == V4))
}

// IP checks the rules string.ip, ipv4 and ipv6. It is false for an address with a zone, as in fe80::1%eth0.
func IP(s string, version Version) bool {
	address, _ := netip.ParseAddr(s)
	return version.includes(address) && address.Zone() == ""
}

// IPWithPrefixLen checks the rule string.ip_with_prefixlen, and its forms for one version.
func IPWithPrefixLen(s string, version Version) bool {
	prefix, _ := netip.ParsePrefix(s)
	return version.includes(prefix.Addr())
}

// IPPrefix checks the rule string.ip_prefix, and its forms for one version.
func IPPrefix(s string, version Version) bool {
	prefix, _ := netip.ParsePrefix(s)
	return version.includes(prefix.Addr()) && prefix == prefix.Masked()
}

// Address checks the rule string.address, with the same exception as [IP].
func Address(s string) bool { return Hostname(s) || IP(s, AnyVersion) }

// HostAndPort checks the rule string.host_and_port, with the same exception as [IP].
func HostAndPort(s string) bool {
	colon := strings.LastIndexByte(s, ':')
	if colon < 1 {
		return false
	}
	host, port := s[:colon], s[colon+1:]
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || (port[0] == '0' && port != "0") {
		return false
	}
	if host[0] == '[' && host[colon-1] == ']' {
		return IP(host[1:colon-1], V6)
	}
	return Hostname(host) || IP(host, V4)
}

// URI checks the rule string.uri. It is false for a URI whose host is in brackets or percent-encoded.
func URI(s string) bool { return ceattr.KindURI.Check(s) == nil && hasPlainAuthority(s) }

// URIRef checks the rule string.uri_ref, with the same exceptions as [URI].
func URIRef(s string) bool { return ceattr.KindURIRef.Check(s) == nil && hasPlainAuthority(s) }

// hasPlainAuthority is false if the URI's authority has a bracket or a percent sign.
// protovalidate is stricter about those than package ceattr is, so it has to check them itself.
func hasPlainAuthority(uri string) bool {
	_, authority, _ := strings.Cut(uri, "//")
	authority, _, _ = strings.Cut(authority, "/")
	return !strings.Contains(authority, "%") && !strings.Contains(authority, "[")
}
