package differential

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// OddValues are spellings at the edge of what one kind of field or another accepts.
var OddValues = append(strings.Fields(`
	null true false "true" [] {} [null] [[]] [1,] {"a":1} {"1":1} {"a":1,"a":1} {"a":null} "" "x" "null" "NULL_VALUE"
	0 -0 1 -1 01 +1 1. .5 1.0 1.5 1e2 1E+2 100e-2 1e-1 0e999999999 1e999999999 1e-999999999 0.1e1 1e20 1e39 1e309 3.4028235e38 3.4028236e38
	"0" "-0" "1" "-1" "+1" "01" "-01" "-" "1_0" "0x1" "1.0" "1e2" "1e" "\u0031" "1,2" "NaN" "nan" "Infinity" "-Infinity" "Inf" NaN
	2147483647 2147483648 -2147483648 -2147483649 4294967295 4294967296 9007199254740993 "9007199254740993"
	9223372036854775807 "9223372036854775808" "-9223372036854775808" -9223372036854775809 "18446744073709551615" 18446744073709551616
	"QQ==" "QQ" "QQ=" "Q" "QR==" "-_-_" "+/+/" "+\/+\/" "-/" "QQ\n==" "\n\n\n\n" "QQ==QQ=="
	"\ud83d\ude00" "\ud83d" "\ude00" "a\u0000\n" "\n\u00e9\\u" "\x" "\\"
	"1s" "0s" "-0s" "+1s" "-1.5s" "-0.000000001s" "1.s" ".5s" ".s" "s" "01s" "1.0000000001s" "1.+5s" "1.-5s" "1.5.5s" "1_0s" "1ms" "1e1s"
	"4294967296s" "315576000000.999999999s" "315576000001s"
	"2024-02-29T01:02:03Z" "2023-02-29T01:02:03Z" "2024-02-29t01:02:03z" "2024-02-29T1:02:03Z" "2024-02-29T01:02:60Z" "2024-02-29T01:02:03"
	"2024-02-29T01:02:03.123456789+05:30" "2024-02-29T01:02:03.1234567890Z" "2024-02-29T01:02:03,1234567890Z" "2024-02-29T01:02:03.Z"
	"2024-02-29T01:02:03+24:60" "0001-01-01T00:00:00Z" "0001-01-01T00:00:00+00:01" "0000-12-31T23:59:59-01:00" "9999-12-31T23:59:59-00:01"
	"a,bC" "a_b" "a,"
	{"@type":""} {"@type":1} {"@type":null} {"@type":"x/google.protobuf.Empty"} {"value":{},"@type":"google.protobuf.Empty"}
	{"@type":"x/google.protobuf.Empty","value":null} {"@type":"x/google.protobuf.Duration"} {"@type":"x/google.protobuf.Value","value":null}
	{"@type":"x/google.protobuf.Int32Value","value":1,"value":1} {"@type":"x/google.protobuf.Int32Value","value":null}
	{"\u0040type":"x/google.protobuf.Any","value":{},"x":1} {"@type":"x/google.protobuf.Empty","@type":"x/google.protobuf.Empty"}
	{"@type":"x/not.Linked","@type":"x/not.Linked"}
	{"01":1} {"+1":1} {"1":1,"01":1} {"true":1} {"True":1} {"1.0":1} {"4294967296":1}`),
	`" 1"`, `"1 "`, `" a "`, "\"\xff\"", "\"\t\"")

// mutate rewrites a JSON text: other white space and order, and now and then a fault.
func (s source) mutate(text []byte) []byte {
	text = []byte(s.rewrite(text))
	if s.IntN(10) == 0 {
		at := s.IntN(len(text))
		text = slices.Concat(text[:at], []byte(pick(s, "", ",", ":", `"`, "}", "]", " ", "0", "n")), text[at+s.IntN(2):])
	}
	return text
}

func (s source) rewrite(text json.RawMessage) string {
	if s.IntN(40) == 0 {
		return pick(s, OddValues...)
	}
	space := pick(s, "", "", "", " ", "\r\n\t")
	var parts []string
	switch reader := json.NewDecoder(bytes.NewReader(text)); text[0] {
	case '[':
		var elements []json.RawMessage
		_ = reader.Decode(&elements)
		for _, element := range elements {
			parts = append(parts, s.rewrite(element))
		}
		return "[" + space + strings.Join(parts, space+","+space) + space + "]"
	case '{':
		for _, _ = reader.Token(); reader.More(); {
			token, _ := reader.Token()
			name, _ := json.Marshal(token)
			var value json.RawMessage
			_ = reader.Decode(&value)
			parts = append(parts, string(name)+pick(s, "", space)+":"+space+s.rewrite(value))
		}
		if s.IntN(20) == 0 {
			parts = append(parts, pick(s, append(parts, `"new":`+pick(s, OddValues...), `"[not.linked]":1`, `"@type":"x"`)...))
		}
		if s.IntN(3) == 0 {
			s.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		}
		return "{" + space + strings.Join(parts, space+","+space) + space + "}"
	}
	return string(text)
}
