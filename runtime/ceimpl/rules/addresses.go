package rules

import (
	"net/netip"
	"strconv"
	"strings"
)

// Version selects IP addresses by version.
type Version int

// The versions of IP.
const (
	AnyVersion Version = iota
	V4
	V6
)

func (v Version) admits(address netip.Addr) bool {
	return address.IsValid() && (v == AnyVersion || address.Is4() == (v == V4))
}

// IP checks the rules string.ip, ipv4 and ipv6. It proves no address with a zone.
func IP(s string, version Version) bool {
	address, _ := netip.ParseAddr(s)
	return version.admits(address) && address.Zone() == ""
}

// IPWithPrefixLen checks the rule string.ip_with_prefixlen, and its forms for one version.
func IPWithPrefixLen(s string, version Version) bool {
	prefix, _ := netip.ParsePrefix(s)
	return version.admits(prefix.Addr())
}

// IPPrefix checks the rule string.ip_prefix, and its forms for one version.
func IPPrefix(s string, version Version) bool {
	prefix, _ := netip.ParsePrefix(s)
	return version.admits(prefix.Addr()) && prefix == prefix.Masked()
}

// Address checks the rule string.address, as far as [IP] does.
func Address(s string) bool { return Hostname(s) || IP(s, AnyVersion) }

// HostAndPort checks the rule string.host_and_port, as far as [IP] does.
func HostAndPort(s string) bool {
	colon := strings.LastIndexByte(s, ':')
	if colon < 1 {
		return false
	}
	host, port := s[:colon], s[colon+1:]
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || port[0] == '0' && port != "0" {
		return false
	}
	if host[0] == '[' && host[colon-1] == ']' {
		return IP(host[1:colon-1], V6)
	}
	return Hostname(host) || IP(host, V4)
}

// URI checks the rule string.uri. It proves none with user information, or with a host in brackets or percent-coded.
func URI(s string) bool {
	colon := uriScheme.span(s)
	return colon < len(s) && s[colon] == ':' && classes[s[0]]&letter != 0 && afterScheme(s[colon+1:])
}

// URIRef checks the rule string.uri_ref, as far as [URI] does.
func URIRef(s string) bool {
	if end := strings.IndexAny(s, ":/?#"); end >= 0 && s[end] == ':' {
		return URI(s)
	}
	return afterScheme(s)
}

// afterScheme checks an optional authority, then a path, query and fragment.
func afterScheme(s string) bool {
	if strings.HasPrefix(s, "//") {
		s = uriHost.skip(s[2:])
		if s != "" && s[0] == ':' {
			s = digit.skip(s[1:])
		}
		if s != "" && s[0] != '/' && s[0] != '?' && s[0] != '#' {
			return false
		}
	}
	for inFragment := false; ; {
		switch s = uriTail.skip(s); {
		case s == "":
			return true
		case s[0] == '#' && !inFragment:
			s, inFragment = s[1:], true
		case s[0] == '%' && len(s) >= 3 && classes[s[1]]&classes[s[2]]&hex != 0:
			s = s[3:]
		default:
			return false
		}
	}
}
