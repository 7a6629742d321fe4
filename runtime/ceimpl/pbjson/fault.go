package pbjson

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// How many bytes of a name or value, and of a path, an error repeats.
const (
	maxExcerpt = 100
	maxPath    = 300
)

// fault is something wrong with the value that ends at an offset in a JSON text.
// Its path is worked out afterwards, so that sound payloads do not pay for one.
type fault struct {
	offset int
	reason string
}

// explain puts a path such as items[2].labels["gift wrap"] before the reason.
func (f *fault) explain(json []byte) string {
	var tokens tokenizer
	tokens.start(json)
	for int(tokens.InputOffset()) < f.offset {
		if _, err := tokens.ReadToken(); err != nil {
			break
		}
	}
	var steps strings.Builder
	level := 0
	for name := range tokens.StackPointer().Tokens() {
		level++
		switch kind, _ := tokens.StackIndex(level); {
		case kind == '[':
			steps.WriteString("[" + name + "]")
		case len(name) <= maxExcerpt && protoreflect.Name(name).IsValid():
			steps.WriteString("." + name)
		default:
			steps.WriteString("[" + quote(name) + "]")
		}
	}
	path := strings.TrimPrefix(steps.String(), ".")
	if len(path) > maxPath {
		path = strings.ToValidUTF8(path[:maxPath/2]+"…"+path[len(path)-maxPath/2:], "")
	}
	if path == "" {
		return f.reason
	}
	return path + ": " + f.reason
}

// quote makes text from a payload safe to put in an error.
func quote[Text string | []byte](text Text) string {
	if len(text) > maxExcerpt {
		return strconv.Quote(string(text[:maxExcerpt])) + "…"
	}
	return strconv.Quote(string(text))
}

// excerpt is quote for JSON, which has its own quotation marks.
func excerpt(json []byte) string {
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`, `"`, "").Replace(quote(json))
}
