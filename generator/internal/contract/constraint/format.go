package constraint

import (
	"math/big"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Format is one of protovalidate's well-known kinds of string.
type Format struct {
	// Pattern matches every string of the format. For some formats it also matches invalid strings.
	Pattern string
	// Sample is a valid value, with a %d to be replaced by a digit.
	Sample string
	// within names the formats that accept all that this one does.
	within []protoreflect.Name
}

const (
	hex      = `[0-9a-fA-F]`
	octet    = `(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])`
	ipv4     = `(` + octet + `\.){3}` + octet
	ipv6     = `[0-9a-fA-F]{0,4}:[0-9a-fA-F:.]+(%(?s:.+))?`
	ip       = `(` + ipv4 + `|` + ipv6 + `)`
	mask     = `/[0-9]{1,3}`
	label    = `[0-9A-Za-z]([-0-9A-Za-z]{0,61}[0-9A-Za-z])?`
	domain   = label + `(\.` + label + `)*`
	hostname = domain + `\.?`
	uriText  = `[-!#-;=?-\[\]_a-z~]*`
	fullName = `[A-Za-z_]\w*(\.[A-Za-z_]\w*)*`
)

func format(pattern, sample string, within ...protoreflect.Name) *Format {
	return &Format{"^" + pattern + "$", sample, within}
}

var formats = map[protoreflect.Name]*Format{
	"email":               format("[-.!#$%&'*+/=?^`{|}~\\w]+@"+domain, "user%d@example.com"),
	"hostname":            format(hostname, "host%d.example.com", "address"),
	"address":             format(`(`+hostname+`|`+ip+`)`, "host%d.example.com"),
	"host_and_port":       format(`(`+hostname+`|`+ipv4+`|\[`+ipv6+`\]):[0-9]{1,5}`, "host%d.example.com:443"),
	"ip":                  format(ip, "192.0.2.%d", "address"),
	"ipv4":                format(ipv4, "192.0.2.%d", "ip", "address"),
	"ipv6":                format(ipv6, "2001:db8::%d", "ip", "address"),
	"ip_with_prefixlen":   format(ip+mask, "192.0.2.%d/24"),
	"ipv4_with_prefixlen": format(ipv4+mask, "192.0.2.%d/24", "ip_with_prefixlen"),
	"ipv6_with_prefixlen": format(ipv6+mask, "2001:db8::%d/64", "ip_with_prefixlen"),
	"ip_prefix":           format(ip+mask, "10.%d.0.0/16", "ip_with_prefixlen"),
	"ipv4_prefix":         format(ipv4+mask, "10.%d.0.0/16", "ip_prefix", "ipv4_with_prefixlen", "ip_with_prefixlen"),
	"ipv6_prefix":         format(ipv6+mask, "2001:db8:%d::/48", "ip_prefix", "ipv6_with_prefixlen", "ip_with_prefixlen"),
	"uri":                 format(`[A-Za-z][-+.0-9A-Za-z]*:`+uriText, "https://example.com/%d", "uri_ref"),
	"uri_ref":             format(uriText, "/example/%d"),
	"uuid":                format(hex+`{8}(-`+hex+`{4}){3}-`+hex+`{12}`, "3f2b8c1e-7a4d-4e9b-8c5f-1d6e0a9b7c4%d"),
	"tuuid":               format(hex+`{32}`, "3f2b8c1e7a4d4e9b8c5f1d6e0a9b7c4%d"),
	"ulid":                format(`[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}`, "01JGZ8Q4V7X2M5N9P3R6T8W0Y%d"),
	"protobuf_fqn":        format(fullName, "example.v%d.Name"),
	"protobuf_dot_fqn":    format(`\.`+fullName, ".example.v%d.Name"),

	"header_name":        format(":?[-!#$%&'*+,.^`|~\\w]+", "X-Example-%d", "loose_header_name", "header_value", "loose_header_value"),
	"header_value":       format(`[^\x00-\x08\x0A-\x1F\x7F]*`, "example %d", "loose_header_value"),
	"loose_header_name":  format(`[^\x00\n\r]+`, "X-Example-%d", "loose_header_value"),
	"loose_header_value": format(`[^\x00\n\r]*`, "example %d"),
}

// byteFormats has the well-known formats of bytes. Each restricts only the length.
var byteFormats = map[protoreflect.Name]Set{
	"ip":   setOf(big.NewInt(4), big.NewInt(16)),
	"ipv4": Between(4, 4),
	"ipv6": Between(16, 16),
	"uuid": Between(16, 16),
}
