package validators

import (
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// format names the function of package rules that checks a well-known kind of string, and for IP addresses its version argument.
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
	"header_name":         {function: "HeaderName"},
	"header_value":        {function: "HeaderValue"},
	"loose_header_name":   {function: "LooseHeaderName"},
	"loose_header_value":  {function: "LooseHeaderValue"},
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

func (b *builder) stringRule(s subject, r validation.Rule) condition {
	switch r.Name {
	case "len":
		return callRules("Len", s.code, b.size(r))
	case "min_len":
		return callRules("MinLen", s.code, b.size(r))
	case "max_len":
		return callRules("MaxLen", s.code, b.size(r))
	case "len_bytes", "min_bytes", "max_bytes":
		return b.length(s, r)
	case "const":
		return compare(s.code, "==", jen.Id(quote(r.Argument())))
	case "in", "not_in":
		return b.inSet(s.code, "string", convertArguments(r, quote)).negatedUnless(r.Name == "in")
	case "prefix", "suffix", "contains", "not_contains":
		return search("strings", r, s.code, jen.Id(quote(r.Argument())))
	case "pattern":
		return conditionOf(method(b.pattern(r.Argument().String()), "MatchString", s.code))
	}
	format, ok := formats[r.Name]
	if !ok {
		return b.limitCoverage(unknown)
	}
	b.limitCoverage(format.coverage)
	return format.check(s.code)
}

func (f format) check(text jen.Code) condition {
	if f.version != "" {
		return callRules(f.function, text, jen.Qual(rulesPackage, f.version))
	}
	return callRules(f.function, text)
}

func (b *builder) bytesRule(s subject, r validation.Rule) condition {
	switch r.Name {
	case "len", "min_len", "max_len":
		return b.length(s, r)
	case "ip":
		return callRules("HasSize", s.code, jen.Lit(4), jen.Lit(16))
	case "ipv4":
		return callRules("HasSize", s.code, jen.Lit(4))
	case "ipv6", "uuid":
		return callRules("HasSize", s.code, jen.Lit(16))
	case "const":
		return compare(jen.String().Call(s.code), "==", jen.Id(quote(r.Argument())))
	case "in", "not_in":
		return b.inSet(s.code, "[]byte", convertArguments(r, quote)).negatedUnless(r.Name == "in")
	case "prefix", "suffix", "contains":
		return search("bytes", r, s.code, jen.Index().Byte().Call(jen.Id(quote(r.Argument()))))
	case "pattern":
		matches := method(b.pattern(r.Argument().String()), "Match", s.code)
		return and(conditionOf(jen.Qual("unicode/utf8", "Valid").Call(s.code)), conditionOf(matches))
	}
	return b.limitCoverage(unknown)
}

var searchFunctions = map[protoreflect.Name]string{
	"prefix": "HasPrefix", "suffix": "HasSuffix", "contains": "Contains", "not_contains": "Contains",
}

// search returns the condition for a rule that looks for part in text, with package strings or bytes.
func search(library string, r validation.Rule, text, part jen.Code) condition {
	return conditionOf(jen.Qual(library, searchFunctions[r.Name]).Call(text, part)).negatedUnless(r.Name != "not_contains")
}

// pattern returns code that gives the compiled regular expression.
func (b *builder) pattern(expression string) jen.Code {
	return b.helper("pattern", expression, func(name string) jen.Code {
		return jen.Var().Id(name).Op("=").Add(callRules("Pattern", jen.Id(quoteText(expression))).code)
	}).Call()
}

// quote returns a string or bytes as a Go string constant.
func quote(value protoreflect.Value) string { return quoteText(validation.TextOf(value)) }

func quoteText(text string) string {
	if strings.Contains(text, `\`) && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}
