package validators_test

import (
	"fmt"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/validators/internal/oracle"
)

// A group of rules holds alternatives, of which a field gets at most one.
type group []string

func rulesOn(names []string, values ...string) (g group) {
	for _, name := range names {
		for _, value := range values {
			g = append(g, name+": "+value)
		}
	}
	return g
}

// ordered returns the rules of a type with an order, for some of its values.
func ordered(values ...string) []group {
	list := "[" + strings.Join(values[:3], ", ") + ", " + values[0] + "]"
	return []group{
		rulesOn([]string{"gt", "gte"}, values...), rulesOn([]string{"lt", "lte"}, values...),
		append(rulesOn([]string{"const"}, values...), "in: "+list, "not_in: "+list, "in: "+list, "not_in: "+list, "example: "+list),
	}
}

var (
	signed   = ordered("0", "1", "3", "-1", "-2147483648")
	unsigned = ordered("0", "1", "3", "4294967295")
	floating = append(ordered("0", "-0.0", "0.1", "2", "inf", "-inf", "nan"), group{"finite: true", "finite: false", "in: [nan, inf, 1]"})
	affixes  = group{`prefix: "a"`, `suffix: "b"`, `contains: "\""`, `contains: "é"`, `const: "ab"`, `const: ""`,
		`in: ["", "a", "a", "é"]`, `not_in: ["a", "abc"]`}
	patterns = rulesOn([]string{"pattern"}, `"^[a-c]*$"`, `"(?i)^ab"`, `"^.{2}$"`, `"\\bb"`, `"[^\\x00-\\x7f]"`, `""`)
	lengths  = rulesOn([]string{"len", "min_len", "max_len"}, "0", "1", "2", "3", "18446744073709551615")
	formats  = append(rulesOn(strings.Fields(`email hostname ip ipv4 ipv6 uri uri_ref address uuid tuuid ip_with_prefixlen ipv4_with_prefixlen
		ipv6_with_prefixlen ip_prefix ipv4_prefix ipv6_prefix host_and_port ulid protobuf_fqn protobuf_dot_fqn`), "true"),
		"email: false", "well_known_regex: 0", "well_known_regex: 1", "well_known_regex: 2", "well_known_regex: 1 strict: false", "well_known_regex: 2 strict: false")
	instants = ordered("{}", "{seconds: 1}", "{seconds: 2 nanos: 500000000}", "{seconds: -1}", "{seconds: 9000000000 nanos: 1}")
)

var rulesByType = map[string][]group{
	"int32": signed, "sint32": signed, "sfixed32": signed, "int64": signed, "sint64": signed, "sfixed64": signed,
	"uint32": unsigned, "fixed32": unsigned, "uint64": unsigned, "fixed64": unsigned, "float": floating, "double": floating,
	"bool": {{"const: true", "const: false"}},
	"string": {formats, lengths,
		append(affixes, `not_contains: "b"`, "len_bytes: 2", "min_bytes: 2", "max_bytes: 3", "[predefined.short]: true"), patterns},
	"bytes": {{"ip: true", "ipv4: true", "ipv6: true", "uuid: true", "ip: false"}, lengths, append(affixes, `prefix: "\xff"`), patterns},
	"enum":  {{"defined_only: true", "defined_only: true", "defined_only: false"}, {"const: 1", "in: [0, 1, 7]", "not_in: [0, 2, 2]"}},
	"any":   {{`in: ["a", ""]`, `not_in: ["a", ""]`}},
	"timestamp": {
		append(instants[0], "gt_now: true", "gt_now: true"), append(instants[1], "lt_now: true", "lt_now: true"),
		{"const: {seconds: 1}", "within: {seconds: 2000}", "within: {seconds: 500}", "within: {seconds: -2000}",
			"within: {seconds: 10000000000}"},
	},
	"duration":   instants,
	"field_mask": {{`const: {paths: ["a"]}`, `const: {}`, `in: ["a", "ab"]`, `not_in: ["a", "a.b"]`}},
}

// celByType has, for some types, CEL that is translated to Go and CEL that is not.
var celByType = map[string][]string{
	"string":    {"size(this) != 1", "this.lowerAscii() != 'a'"},
	"int32":     {"this != 1", "string(this) != '1'"},
	"uint64":    {"this > 1u"},
	"double":    {"this < 2.0"},
	"bool":      {"this"},
	"enum":      {"this in [0, 1]"},
	"timestamp": {"this < now"},
	"":          {"type(this) != int"},
}

// fieldType is a type in a schema, with the name of its rules.
type fieldType struct{ name, rules string }

var (
	keyTypes   = []fieldType{{"string", "string"}, {"int32", "int32"}, {"uint64", "uint64"}, {"bool", "bool"}}
	valueTypes = func() []fieldType {
		types := []fieldType{{"Dense", "enum"}, {"Sparse", "enum"}}
		for _, name := range strings.Fields("string string string string bytes bytes bool float double int32 sint32 sfixed32 int64 sint64 sfixed64 uint32 fixed32 uint64 fixed64") {
			types = append(types, fieldType{name, name})
		}
		for _, name := range strings.Fields("String Bytes Bool Float Double Int32 UInt64") {
			types = append(types, fieldType{"google.protobuf." + name + "Value", strings.ToLower(name)})
		}
		for _, name := range strings.Fields("Timestamp Timestamp Duration Duration Any") {
			types = append(types, fieldType{"google.protobuf." + name, strings.ToLower(name)})
		}
		return append(types, fieldType{"google.protobuf.FieldMask", "field_mask"})
	}()
)

// schemaWriter writes random messages, each with so few rules that a random value often keeps them all.
type schemaWriter struct {
	oracle.Random
	syntax   string
	messages int
}

func (w schemaWriter) oneIn(n int) bool { return w.IntN(n) == 0 }

// file returns the messages M0, M1 and so on, and Each, which holds one of each.
func (w schemaWriter) file(name string) string {
	var out strings.Builder
	keyword, first := "syntax", 0
	switch w.syntax {
	case "2023":
		keyword = "edition"
	case "proto2":
		first = 2 // Only a closed enum may begin elsewhere than at zero.
	}
	fmt.Fprintf(&out, "%s = %q;\npackage %s;\nimport \"buf/validate/validate.proto\";\nimport \"predefined/short.proto\";\n", keyword,
		w.syntax, name)
	for _, known := range strings.Fields("any duration field_mask timestamp wrappers") {
		fmt.Fprintf(&out, "import \"google/protobuf/%s.proto\";\n", known)
	}
	fmt.Fprintf(&out, "enum Dense { option allow_alias = true; D0 = 0; D1 = 1; ALIAS = 1; D2 = 2; }\nenum Sparse { S0 = %d; S1 = -1; S5 = 5; }\n", first)
	var all strings.Builder
	for i := range w.messages {
		fmt.Fprintf(&out, "message M%d {\n%s}\n", i, w.body())
		fmt.Fprintf(&all, "  %sM%d m%d = %d;\n", map[string]string{"proto2": "optional "}[w.syntax], i, i, i+1)
	}
	return out.String() + "message Each {\n" + all.String() + "}\n"
}

func (w schemaWriter) body() string {
	names := []string{"x", "y"}
	if w.oneIn(8) {
		names = oracle.Pick(w.Random, []string{"reset", "build"}, []string{"id", "get_id"}, []string{"m", "has_m"},
			[]string{"string", "descriptor"})
	}
	switch w.IntN(10) {
	case 0, 1:
		return fmt.Sprintf("  oneof o {\n    option (buf.validate.oneof).required = %t;\n  %s  %s  }\n", w.oneIn(2),
			w.field(names[0], 1, true), w.field(names[1], 2, true))
	case 2:
		return fmt.Sprintf("  option (buf.validate.message).oneof = {fields: [%q, %q] required: %t};\n%s%s", names[0], names[1],
			w.oneIn(2), w.field(names[0], 1, false), w.field(names[1], 2, false))
	case 3:
		expression := fmt.Sprintf(oracle.Pick(w.Random, "has(this.%s)", "!has(this.%s)", "string(has(this.%s)) == 'true'"), names[0])
		return fmt.Sprintf("  option (buf.validate.message).cel_expression = %q;\n%s", expression, w.field(names[0], 1, false))
	}
	return w.field(names[0], 1, false) + w.field(names[1], 2, false)
}

func (w schemaWriter) field(name string, number int, inOneof bool) string {
	value := oracle.Pick(w.Random, valueTypes...)
	if w.oneIn(4) {
		value = fieldType{name: fmt.Sprint("M", w.IntN(w.messages))}
	}
	isMessage := value.rules == "" || strings.HasPrefix(value.name, "google.")
	declared, rules, options := value.name, w.rules(value), ""
	switch shape := w.IntN(6); {
	case inOneof:
	case shape == 0:
		unique := ""
		if !isMessage || strings.HasSuffix(value.name, "Value") {
			unique = oracle.Pick(w.Random, "", "unique: true", "unique: false")
		}
		declared = "repeated " + declared
		rules = fmt.Sprintf("%s repeated: {%s %s items: {%s}}", w.common(), oracle.Pick(w.Random, "", "min_items: 1", "max_items: 2"),
			unique, rules)
	case shape == 1 && value.name != "Sparse":
		key := oracle.Pick(w.Random, keyTypes...)
		declared = fmt.Sprintf("map<%s, %s>", key.name, declared)
		rules = fmt.Sprintf("%s map: {%s keys: {%s} values: {%s}}", w.common(), oracle.Pick(w.Random, "", "min_pairs: 1", "max_pairs: 1"),
			w.rules(key), rules)
	case w.syntax == "proto2" && value.rules == "" && shape == 2:
		return fmt.Sprintf("  optional group %s = %d [(buf.validate.field) = {%s}] { optional %s g = 1; }\n",
			strings.ToUpper(name[:1])+name[1:], number, rules, declared)
	case w.syntax == "proto2":
		declared = "optional " + declared
		defaults := map[string]string{"string": `"a"`, "bytes": `"a"`, "int32": "1", "Dense": "D1"}
		if shape < 4 && defaults[value.name] != "" {
			options = ", default = " + defaults[value.name]
		}
	case w.syntax == "proto3" && shape < 4:
		declared = "optional " + declared
	case w.syntax == "2023" && shape < 4 && isMessage:
		options = ", features.message_encoding = DELIMITED"
	case w.syntax == "2023" && shape < 4:
		options = ", features.field_presence = IMPLICIT"
	}
	if w.oneIn(4) {
		return fmt.Sprintf("  %s %s = %d [deprecated = false%s];\n", declared, name, number, options)
	}
	return fmt.Sprintf("  %s %s = %d [(buf.validate.field) = {%s}%s];\n", declared, name, number, rules, options)
}

// common returns rules that fit every type.
func (w schemaWriter) common() string {
	return oracle.Pick(w.Random, "", "", "", "required: true ") +
		oracle.Pick(w.Random, "", "", "", "", "", "ignore: IGNORE_IF_ZERO_VALUE ", "ignore: IGNORE_IF_ZERO_VALUE ",
			"ignore: IGNORE_ALWAYS ", "ignore: IGNORE_UNSPECIFIED ")
}

func (w schemaWriter) rules(of fieldType) string {
	rules := w.common()
	if expressions := celByType[of.rules]; expressions != nil && w.oneIn(6) {
		rules += fmt.Sprintf("cel_expression: %q ", oracle.Pick(w.Random, expressions...))
	}
	if groups := rulesByType[of.rules]; groups != nil {
		rules += of.rules + ": {"
		for _, i := range w.Perm(len(groups))[:min(len(groups), 1+w.IntN(2))] {
			rules += oracle.Pick(w.Random, groups[i]...) + " "
		}
		rules += "}"
	}
	return rules
}
