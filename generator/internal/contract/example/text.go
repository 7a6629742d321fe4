package example

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// maxTextLength keeps a huge min_len from filling the memory.
const maxTextLength = 1 << 16

var quoted = regexp.MustCompile(`'([^'\\]*)'|"([^"\\]*)"`)

// valuesFromCEL returns strings built from the string constants in the rules that mention the field, such as a prefix or a currency.
func valuesFromCEL(v *constraint.Value) []protoreflect.Value {
	if v.Type != constraint.String || v.Field.Parent == nil {
		return nil
	}
	rules := slices.DeleteFunc(validation.WrittenCEL(v.Field.Parent), func(rule string) bool {
		return !strings.Contains(rule, "this."+string(v.Field.Desc.Name()))
	})
	var values []protoreflect.Value
	for _, match := range quoted.FindAllStringSubmatch(strings.Join(append(rules, v.Written...), " "), -1) {
		text := match[1] + match[2]
		values = append(values, v.Text(text), v.Text(text+"example"), v.Text("example"+text))
	}
	return values
}

// texts returns strings that may satisfy the rules: samples of the format, matches of the pattern, and the
// field's name or a single character, repeated to an allowed length between the required prefix and suffix.
func texts(v *constraint.Value, variant int) []string {
	minimum, maximum := v.Length.NonZero().Bounds()
	minimum = min(max(minimum, v.MinBytes()), maxTextLength)
	word := "example"
	if v.Field.Desc != nil {
		word = strings.ReplaceAll(string(v.Field.Desc.Name()), "_", "-")
	}
	word += "-" + strconv.Itoa(variant+1)
	var found []string
	if v.Format != nil {
		sample := fmt.Sprintf(v.Format.Sample, (variant+1)%10)
		found = append(found, sample, v.Prefix+word, word+v.Suffix, "user"+v.Suffix, "user@"+word+v.Suffix)
	}
	for _, pattern := range v.Patterns() {
		for _, repeats := range []int{3, 1, int(minimum), int(minimum) / 2} {
			found = append(found, textMatching(constraint.Parse(pattern), min(repeats, maxTextLength/64), variant))
		}
	}
	fixedLength := int64(utf8.RuneCountInString(v.Prefix + v.Contains + v.Suffix))
	for _, filling := range []string{word, strconv.Itoa(variant + 1), string(rune('a' + variant%26)), string(rune('A' + variant%26))} {
		size := max(0, min(max(int64(len(filling)), minimum-fixedLength), maximum-fixedLength))
		padded := strings.Repeat(filling, int(size)/len(filling)+1)[:size]
		found = append(found, v.Prefix+v.Contains+padded+v.Suffix)
	}
	if v.Pattern != "" {
		found = append(found, v.Prefix+v.Contains+textMatching(constraint.Parse(v.Pattern), 1, variant)+v.Suffix)
	}
	return found
}

// textMatching returns text that a pattern matches, with the given number of repeats wherever the pattern allows that.
func textMatching(re *syntax.Regexp, repeats, variant int) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return string(rune('a' + variant%26))
	case syntax.OpCharClass:
		return member(re.Rune, variant)
	case syntax.OpAlternate:
		return textMatching(re.Sub[variant%len(re.Sub)], repeats, variant)
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		count := max(repeats, re.Min, 1)
		if re.Op == syntax.OpRepeat && re.Max >= 0 {
			count = min(count, re.Max)
		}
		return strings.Repeat(textMatching(re.Sub[0], min(repeats, 3), variant), count)
	case syntax.OpConcat:
		var text strings.Builder
		for _, sub := range re.Sub {
			text.WriteString(textMatching(sub, repeats, variant))
		}
		return text.String()
	}
	return ""
}

// member returns a character of a class, a letter or digit if it has one.
func member(ranges []rune, variant int) string {
	var plain []rune
	for _, r := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				plain = append(plain, r)
			}
		}
	}
	if plain == nil {
		return string(ranges[max(0, len(ranges)-2):max(0, len(ranges)-1)])
	}
	return string(plain[variant%len(plain)])
}
