package validators_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

const celTypes = `
import "google/protobuf/duration.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
enum Level { NONE = 0; LOW = 1; HIGH = 2; }
message Inner { int32 n = 1; optional string s = 2; oneof choice { int32 a = 3; Inner b = 4; } }
message Data {
  int32 i = 1; int64 l = 2; uint32 u = 3; uint64 ul = 4; float f = 5; double d = 6;
  string s = 7; string t = 8; bytes y = 9; bool b = 10; Level level = 11;
  google.protobuf.Timestamp from = 12; google.protobuf.Timestamp to = 13; google.protobuf.Duration wait = 14;
  google.protobuf.Int32Value wrapped = 15; Inner inner = 16;
  repeated int32 numbers = 17; repeated string words = 18; repeated Inner inners = 19;
  map<string, int32> counts = 20; map<uint32, Inner> by_id = 21;
}`

// translatedCEL has, by field type, expressions that have to be translated to Go.
var translatedCEL = []struct{ fieldType, expressions string }{
	{"Data", `
		this.i <= this.l
		this.i < 5000000000 && this.i != 0
		this.u > 1 || this.ul == 0u
		this.u < this.ul
		!(this.d < 1)
		!(this.f >= 0.1)
		this.d != this.f
		this.d * 2.0 + this.f > 1.0
		1.0 / this.d > 0.0
		double(this.i) < this.d
		this.i + this.i > 0
		this.l + 1 > this.i
		this.l - this.i < 3
		this.l * this.i >= 0
		this.ul - this.u < 2u
		this.ul * 3u != 6u
		this.i > 0 && this.l / this.i > 1
		this.l % 2 == 0
		uint(this.i) <= this.ul
		int(this.u) > this.i
		this.s < this.t
		this.s + this.t != 'a'
		size(this.s) > 2 && this.y.size() < 20
		this.s.startsWith('a') || this.s.endsWith(this.t) && !this.t.contains('.')
		!this.s.matches('^\\w+$')
		this.s.isEmail() || this.s.isIp() || this.s.isUri() || !this.t.isHostname()
		this.b ? this.i > 0 : this.l > 0
		this.b == (this.i > 0)
		this.i > 0 ? '' : 'must be positive, not %d'.format([this.i])
		this.i > 2 ? 'too large' : !this.s.isUriRef() ? 'no URI' : ''
		this.level == cel.Level.LOW || this.level in [2, 3]
		!(this.s in ['', 'a'])
		this.from < this.to
		this.from == timestamp('1970-01-01T00:00:00Z')
		this.from > now - duration('1h')
		this.from + this.wait <= this.to
		this.to - this.from > duration('1s')
		this.wait + duration('1s') > duration('2s')
		!has(this.wrapped) || this.wrapped > 0
		has(this.s) != has(this.inner)
		has(this.inner.s)
		!has(this.inner.a) && this.inner.b.n == 0
		has(this.numbers) && this.numbers[0] > 0
		this.i in this.numbers
		!(this.s in this.words)
		this.words.unique() && !this.numbers.unique()
		this.numbers.all(n, n > 0 && 10 / n > 1)
		!this.numbers.all(n, this.numbers.exists(o, o > n))
		!this.inners.exists(x, x.n > x.a)
		this.inners.map(x, x.n).unique()
		this.counts.all(k, this.counts[k] > 0)
		this.by_id.exists(k, this.by_id[k].n > 0)
		'a' in this.counts || 0u in this.by_id`},
	{"repeated string", `this.all(this, size(this) > 1)`},
	{"map<string, Inner>", `this.all(k, has(this[k].s))`},
	{"optional uint32", `this > 1`},
	{"optional float", `this > 0.1`},
	{"optional Level", `this != 1`},
	{"google.protobuf.StringValue", `this != ''`},
	{"google.protobuf.Duration", `this >= duration('1.5s')`},
}

// writeCELSchema generates the package cel, whose payload has a field for each expression.
func writeCELSchema(t *testing.T, m *scratch.Module) {
	var fields []string
	for _, group := range translatedCEL {
		for expression := range strings.Lines(strings.TrimSpace(group.expressions)) {
			const field = "%s f%d = %[2]d [(buf.validate.field).cel_expression = %q];"
			fields = append(fields, fmt.Sprintf(field, group.fieldType, len(fields)+1, strings.TrimSpace(expression)))
		}
	}
	m.Write("cel/types.proto", proto3("cel", importRules+celTypes+"message Each {\n"+strings.Join(fields, "\n")+"}"))
	m.Write("cel/event.proto", eventOn("cel", "cel/types.proto", "Each"))
	generate(t, m, "", "cel")
}

func generatedCode(t *testing.T, m *scratch.Module, dir string) string {
	code, err := os.ReadFile(filepath.Join(m.Dir, dir, "event_cloudevents_codec.pb.go"))
	if err != nil {
		t.Fatal(err)
	}
	return string(code)
}

func TestCommonCELIsTranslated(t *testing.T) {
	m := scratch.New(t)
	writeCELSchema(t, m)
	for line := range strings.Lines(generatedCode(t, m, "cel")) {
		if strings.Contains(line, "rules.Delegate") {
			t.Errorf("left to protovalidate: %s", line)
		}
	}
}

func TestPayloadThatGoCannotCheckAtAllIsDelegatedOnce(t *testing.T) {
	m := scratch.New(t)
	writePayload(m, "opaque", importRules+`
		message Data { repeated Item items = 1 [(buf.validate.field).cel_expression = "string(size(this)) != '3'"]; }
		message Item { string s = 1 [(buf.validate.field).cel_expression = "this.lowerAscii() == this"]; }`)
	generate(t, m, "", "opaque")
	code := generatedCode(t, m, "opaque")
	if strings.Count(code, "rules.Delegate") != 1 || !strings.Contains(code, "return rules.DelegateAll(m)") {
		t.Errorf("want one call to protovalidate in\n%s", code)
	}
}
