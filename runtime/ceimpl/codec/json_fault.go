package codec

import (
	"slices"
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
// Its path is worked out afterwards, so that valid payloads do not pay for one.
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
	return withPath(formatPath(&tokens, slices.Collect(tokens.StackPointer().Tokens())), f.reason)
}

// pathOfMember returns the path of the member called name in the object that tokens is reading.
func pathOfMember(tokens *tokenizer, name []byte) string {
	names := slices.Collect(tokens.StackPointer().Tokens())
	if len(names) > 0 {
		names[len(names)-1] = string(name)
	}
	return shortPath(formatPath(tokens, names))
}

// formatPath joins the key or index at each level that tokens has open.
func formatPath(tokens *tokenizer, names []string) string {
	var path strings.Builder
	for i, name := range names {
		switch kind, _ := tokens.StackIndex(i + 1); {
		case kind == '[':
			path.WriteString("[" + name + "]")
		case len(name) <= maxExcerpt && protoreflect.Name(name).IsValid():
			path.WriteString("." + name)
		default:
			path.WriteString("[" + quote(name) + "]")
		}
	}
	return path.String()
}

// shortPath drops the dot that a path begins with, and the middle of a very long one.
func shortPath(path string) string {
	path = strings.TrimPrefix(path, ".")
	if len(path) > maxPath {
		path = strings.ToValidUTF8(path[:maxPath/2]+"…"+path[len(path)-maxPath/2:], "")
	}
	return path
}

func withPath(path, reason string) string {
	if path == "" {
		return reason
	}
	return shortPath(path) + ": " + reason
}

// quote makes text from a payload safe to put in an error.
func quote[Text string | []byte](text Text) string {
	if len(text) > maxExcerpt {
		return strconv.Quote(string(text[:maxExcerpt])) + "…"
	}
	return strconv.Quote(string(text))
}

var unquoter = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `"`, "")

// excerpt is quote for JSON, which has its own quotation marks.
func excerpt(json []byte) string { return unquoter.Replace(quote(json)) }
