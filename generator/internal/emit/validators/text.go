package validators

import (
	"strconv"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// format is the function of package rules that checks a well-known string.
type format struct {
	function, version string
	coverage          coverage
}

var formats = map[protoreflect.Name]format{
	"email":               {function: "Email"},
	"hostname":            {function: "Hostname"},
	"uuid":                {function: "UUID"},
	"tuuid":               {function: "TrimmedUUID"},
	"ulid":                {function: "ULID"},
	"protobuf_fqn":        {function: "FullName"},
	"protobuf_dot_fqn":    {function: "DotFullName"},
	"uri":                 {function: "URI", coverage: partial},
	"uri_ref":             {function: "URIRef", coverage: partial},
	"address":             {function: "Address", coverage: partial},
	"host_and_port":       {function: "HostAndPort", coverage: partial},
	"ip":                  {function: "IP", version: "AnyVersion", coverage: partial},
	"ipv4":                {function: "IP", version: "V4"},
	"ipv6":                {function: "IP", version: "V6", coverage: partial},
	"ip_with_prefixlen":   {function: "IPWithPrefixLen", version: "AnyVersion"},
	"ipv4_with_prefixlen": {function: "IPWithPrefixLen", version: "V4"},
	"ipv6_with_prefixlen": {function: "IPWithPrefixLen", version: "V6"},
	"ip_prefix":           {function: "IPPrefix", version: "AnyVersion"},
	"ipv4_prefix":         {function: "IPPrefix", version: "V4"},
	"ipv6_prefix":         {function: "IPPrefix", version: "V6"},
}

func (p *proof) stringRule(s subject, r rule) condition {
	switch r.name {
	case "len":
		return call("Len", s.code, p.size(r))
	case "min_len":
		return call("MinLen", s.code, p.size(r))
	case "max_len":
		return call("MaxLen", s.code, p.size(r))
	case "len_bytes", "min_bytes", "max_bytes":
		return p.length(s, r)
	case "well_known_regex":
		return p.header(s, validate.KnownRegex(r.value.Enum()))
	case "strict":
		return condition{}
	}
	format, ok := formats[r.name]
	if !ok {
		return p.textRule(s, r)
	}
	p.fallsShort(format.coverage)
	if format.version != "" {
		return call(format.function, s.code, jen.Qual(rulesPackage, format.version))
	}
	return call(format.function, s.code)
}

func (p *proof) header(s subject, part validate.KnownRegex) condition {
	var loose string
	if strict, ok := s.rule("strict"); ok && !strict.value.Bool() {
		loose = "Loose"
	}
	switch part {
	case validate.KnownRegex_KNOWN_REGEX_UNSPECIFIED:
		return condition{}
	case validate.KnownRegex_KNOWN_REGEX_HTTP_HEADER_NAME:
		return call(loose+"HeaderName", s.code)
	case validate.KnownRegex_KNOWN_REGEX_HTTP_HEADER_VALUE:
		return call(loose+"HeaderValue", s.code)
	}
	return p.fallsShort(unknown)
}

func (p *proof) bytesRule(s subject, r rule) condition {
	switch r.name {
	case "len", "min_len", "max_len":
		return p.length(s, r)
	case "ip":
		return call("Sized", s.code, jen.Lit(4), jen.Lit(16))
	case "ipv4":
		return call("Sized", s.code, jen.Lit(4))
	case "ipv6", "uuid":
		return call("Sized", s.code, jen.Lit(16))
	}
	text := s
	text.code = call("Text", s.code).code
	if r.name == "pattern" {
		return and(condition{code: jen.Qual("unicode/utf8", "Valid").Call(s.code)}, p.textRule(text, r))
	}
	return p.textRule(text, r)
}

// textRule serves the rules that strings and bytes share.
func (p *proof) textRule(s subject, r rule) condition {
	search := func(function string) condition {
		return condition{code: jen.Qual("strings", function).Call(s.code, jen.Id(quote(r.value)))}
	}
	switch r.name {
	case "const":
		return compare(s.code, "==", jen.Id(quote(r.value)))
	case "prefix":
		return search("HasPrefix")
	case "suffix":
		return search("HasSuffix")
	case "contains", "not_contains":
		return search("Contains").is(r.name == "contains")
	case "in", "not_in":
		return p.among(s.code, "string", members(r, quote)).is(r.name == "in")
	case "pattern":
		matches := p.share("pattern", r.value.String(), func(name string) jen.Code {
			return jen.Var().Id(name).Op("=").Add(call("Pattern", jen.Id(quote(r.value))).code)
		})
		return condition{code: matches.Call(s.code)}
	}
	return p.fallsShort(unknown)
}

// quote returns a string or bytes as a Go string constant.
func quote(value protoreflect.Value) string {
	text := value.String()
	if bytes, ok := value.Interface().([]byte); ok {
		text = string(bytes)
	}
	if strings.Contains(text, `\`) && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}
