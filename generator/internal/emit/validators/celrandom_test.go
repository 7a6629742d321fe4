package validators_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/validators/internal/oracle"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

// celGrammar has, for each symbol, the expressions that can stand for it. In those, a symbol in capital
// letters is replaced in turn. The fields are those of Data in [celTypes], and the constants lie at the limits of their types.
var celGrammar = map[string]struct{ leaves, branches string }{
	"BOOL": {
		leaves: `this.b; true; false; has(this.wrapped); has(this.inner.s); has(this.inner.b.a); has(this.d); has(this.f); has(this.from);
			has(this.counts); this.words.unique(); this.numbers.unique()`,
		branches: `!(BOOL); (BOOL && BOOL); (BOOL || BOOL); (BOOL ? BOOL : BOOL); ((BOOL) EQUALS (BOOL));
			INT COMPARES INT; INT COMPARES INT; UINT COMPARES UINT; DOUBLE COMPARES DOUBLE; TEXT COMPARES TEXT;
			TIME COMPARES TIME; SPAN COMPARES SPAN; UINT ORDERS 1; UINT ORDERS -1; 9007199254740992 ORDERS DOUBLE; INT ORDERS UINT;
			INT in [0, 1, 1, -2147483649]; UINT in [0u, 4294967296u]; DOUBLE in [0.0, 0.1]; TEXT in ['', 'a']; INT in this.numbers;
			TEXT in this.words; TEXT in this.counts; UINT in this.by_id;
			TEXT.startsWith(TEXT); TEXT.contains(TEXT); TEXT.matches('^.{2}$'); TEXT.isEmail(); TEXT.isHostname(); TEXT.isUriRef();
			this.numbers.MACRO(n, INT / n COMPARES INT); this.numbers.MACRO(n, n in [1, 1] || BOOL); this.words.MACRO(w, w COMPARES TEXT);
			this.counts.MACRO(k, this.counts[k] * INT COMPARES INT); this.inners.MACRO(x, has(x.b.s) || BOOL);
			this.numbers.map(n, n * INT).unique(); this.inners.map(x, INT % x.n).MACRO(n, n COMPARES INT)`,
	},
	"INT": {
		leaves: `this.i; this.l; this.level; this.wrapped; this.inner.b.n; this.numbers[1]; this.counts['a']; this.by_id[0u].n;
			size(this.y); size(this.words); 0; 1; 2; -1; 2147483648; 4611686018427387904; 9223372036854775807; -9223372036854775808`,
		branches: `(INT + INT); (INT - INT); (INT * INT); (INT / INT); (INT % INT);
			int(this.u); int(this.ul / UINT); size(TEXT); this.counts[TEXT]`,
	},
	"UINT": {
		leaves:   `this.u; this.ul; this.u; this.ul; 0u; 1u; 2u; 4294967296u; 18446744073709551615u`,
		branches: `(UINT + UINT); (UINT - UINT); (UINT * UINT); (UINT / UINT); (UINT % UINT); uint(this.l); uint(this.i + INT)`,
	},
	"DOUBLE": {
		leaves:   `this.f; this.d; this.f; this.d; 0.0; 0.1; -1.0; 1e308; 5e-324`,
		branches: `(DOUBLE + DOUBLE); (DOUBLE - DOUBLE); (DOUBLE * DOUBLE); (DOUBLE / DOUBLE); double(INT); double(UINT)`,
	},
	"TEXT": {leaves: `this.s; this.t; this.inner.s; this.words[0]; ''; 'a'; 'é'`, branches: `(TEXT + TEXT)`},
	"TIME": {
		leaves:   `this.from; this.to; timestamp('0001-01-01T00:00:00Z'); timestamp('9999-12-31T23:59:59.999999999Z'); timestamp(1)`,
		branches: `(TIME + SPAN); (TIME - SPAN)`,
	},
	"SPAN": {
		leaves:   `this.wait; this.wait; duration('0s'); duration('-1ns'); duration('1.5s'); duration('2562047h')`,
		branches: `(SPAN + SPAN); (SPAN - SPAN); (TIME - TIME)`,
	},
	"COMPARES": {leaves: `==; !=; <; <=; >; >=`},
	"ORDERS":   {leaves: `<; <=; >; >=`},
	"EQUALS":   {leaves: `==; !=`},
	"MACRO":    {leaves: `all; exists`},
}

var celSymbol = regexp.MustCompile(`\b[A-Z]{3,}\b`)

// randomCEL returns an expression for a symbol of the grammar, which is nested at most depth levels deep.
func randomCEL(random oracle.Random, symbol string, depth int) string {
	choices := celGrammar[symbol].leaves
	if branches := celGrammar[symbol].branches; branches != "" && random.IntN(4) < depth {
		choices = branches
	}
	choice := strings.TrimSpace(oracle.Pick(random, strings.Split(choices, ";")...))
	return celSymbol.ReplaceAllStringFunc(choice, func(inner string) string { return randomCEL(random, inner, depth-1) })
}

// writeRandomCELSchema generates the package randomcel, whose payload has a field for each
// of count random expressions and for its negation.
func writeRandomCELSchema(t *testing.T, m *scratch.Module, random oracle.Random, count int) {
	var fields []string
	for range count {
		expression := randomCEL(random, "BOOL", 4)
		for _, rule := range []string{expression, "!(" + expression + ")"} {
			fields = append(fields, fmt.Sprintf("Data f%d = %[1]d [(buf.validate.field).cel_expression = %q];", len(fields)+1, rule))
		}
	}
	m.Write("randomcel/types.proto", proto3("randomcel", importRules+celTypes+"message Each {\n"+strings.Join(fields, "\n")+"}"))
	m.Write("randomcel/event.proto", eventOn("randomcel", "randomcel/types.proto", "Each"))
	generate(t, m, "", "randomcel")
}
