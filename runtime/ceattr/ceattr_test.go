package ceattr_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

var canonicalStrings = map[ceattr.Kind]struct{ good, bad []string }{
	ceattr.KindString: {
		[]string{"", "plain text", "Zürich → 📦", "\uFFFD", "\u00A0"},
		[]string{"a\tb", "a\nb", "\x00", "\x7F", "\u0085", "\uFDD0", "\uFFFE", "\U0001FFFF", "caf\xE9", "\xED\xA0\x80"},
	},
	ceattr.KindBoolean: {[]string{"true", "false"}, []string{"", "True", "1", "t"}},
	ceattr.KindInteger: {
		[]string{"0", "-0", "-2147483648", "2147483647"},
		[]string{"", "+1", "01", "1.0", "1e3", "2147483648", " 1", "1_0"},
	},
	ceattr.KindBinary: {[]string{"", "AQI=", "+/8BAg=="}, []string{"AQI", "-_8BAg==", "AQ\nI=", "*"}},
	ceattr.KindURI: {
		[]string{"urn:a:b", "https://u:p@example.com:8/a%20b?q=/?#f", "mailto:a@example.com", "http://[::1]:80/", "x+y.z-1:"},
		[]string{"", "/a", "//host/a", "1a:b", ":a", "http://a b", "http://[::1", "http://[1.2.3.4]/", "http://h:x/", "a:b#c#d"},
	},
	ceattr.KindURIRef: {
		[]string{"/a", "//host/a", "a-1", "../b", "?q", "#f", "a/b:c", "//h%41st"},
		[]string{"a b", "/é", "/a%2", "/a%zz", "a_b:c", "/a[0]", `/a"`, "/{a}", `\a`},
	},
	ceattr.KindTimestamp: {
		[]string{"2026-03-14T09:26:53Z", "2026-03-14t09:26:53z", "2016-12-31T23:59:60Z", "2026-03-14T09:26:53.1234567891234-23:59"},
		[]string{
			"", "2026-03-14", "2026-03-14T09:26:53", "2026-03-14 09:26:53Z", "2026-03-14T9:26:53Z", "2026-03-14T9:26:53.5Z",
			"2026-03-14T09:26:53,5Z", "2026-03-14T09:26:53.Z", "2026-02-30T00:00:00Z", "2026-03-14T09:26:53+24:00", "2026-03-14T09:26:53+0100",
		},
	},
}

func TestCanonicalStrings(t *testing.T) {
	for kind, texts := range canonicalStrings {
		for _, text := range texts.good {
			if err := kind.Check(text); err != nil {
				t.Errorf("%v refused %q: %v", kind, text, err)
			}
		}
		for _, text := range texts.bad {
			if ceattr.Of(kind, text).Validate() == nil {
				t.Errorf("%v accepted %q", kind, text)
			}
		}
	}
}

func TestLeapSecondIsTheNextInstant(t *testing.T) {
	got, err := ceattr.String("2016-12-31T23:59:60.5Z").Timestamp()
	if want := time.Date(2017, 1, 1, 0, 0, 0, 5e8, time.UTC); err != nil || !got.Equal(want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestValuesSurviveATextTransport(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	asText := func(v ceattr.Value) ceattr.Value { return ceattr.String(v.String()) }
	for range 1000 {
		n, when := int32(random.Uint32()), time.Unix(random.Int64N(1e11), random.Int64N(1e9))
		data := fmt.Append(nil, random.Uint64()>>random.IntN(64))
		gotN, _ := asText(ceattr.Integer(n)).Integer()
		gotWhen, _ := asText(ceattr.Timestamp(when)).Timestamp()
		gotData, _ := asText(ceattr.Binary(data)).Binary()
		gotFlag, _ := asText(ceattr.Boolean(n > 0)).Boolean()
		if gotN != n || !gotWhen.Equal(when) || !bytes.Equal(gotData, data) || gotFlag != (n > 0) {
			t.Fatalf("%v, %v, %q came back as %v, %v, %q, %v", n, when, data, gotN, gotWhen, gotData, gotFlag)
		}
	}
}

func TestExtensionsBehaveAsAMapThatCopiesDoNotShare(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var extensions ceattr.Extensions
	want := map[string]ceattr.Value{}
	for i := range int32(2000) {
		copied, before := extensions, maps.Clone(want)
		if name := fmt.Sprint("n", random.IntN(12)); random.IntN(3) == 0 {
			extensions.Delete(name)
			delete(want, name)
		} else {
			extensions.Set(name, ceattr.Integer(i))
			want[name] = ceattr.Integer(i)
		}
		var names []string
		for name, value := range extensions.All() {
			if got, ok := extensions.Get(name); !ok || got != value || value != want[name] {
				t.Fatalf("%s is %v, want %v", name, got, want[name])
			}
			names = append(names, name)
		}
		if !slices.Equal(names, slices.Sorted(maps.Keys(want))) || !maps.Equal(maps.Collect(copied.All()), before) {
			t.Fatalf("step %d gave %v, and left its copy as %v", i, extensions, copied)
		}
	}
}

// The grammars of RFC 3339 and RFC 3986, less the ranges of numbers.
var (
	timestampGrammar = regexp.MustCompile(`^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$`)
	uriCharacters    = regexp.MustCompile(`^([\w.~!$&'()*+,;=:@/?#\[\]-]|%[[:xdigit:]]{2})*$`)
)

func FuzzCheck(f *testing.F) {
	for _, texts := range canonicalStrings {
		for _, text := range slices.Concat(texts.good, texts.bad) {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for kind := range canonicalStrings {
			if kind.Check(text) == nil && ceattr.KindString.Check(text) != nil {
				t.Errorf("%q is a %v but no String", text, kind)
			}
		}
		if ceattr.KindTimestamp.Check(text) == nil && !timestampGrammar.MatchString(text) {
			t.Errorf("accepted the timestamp %q", text)
		}
		isReference := ceattr.KindURIRef.Check(text) == nil
		if (isReference && !uriCharacters.MatchString(text)) || (!isReference && ceattr.KindURI.Check(text) == nil) {
			t.Errorf("wrong verdict on the URI %q", text)
		}
	})
}
