package compile

import (
	"bytes"
	"io"
	"os"
	"unicode/utf8"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// openSource returns a .proto file as UTF-8, also if it was saved as UTF-16.
// Bytes of an unknown encoding are harmless in a comment, and an error in a string.
func openSource(path string) (io.ReadCloser, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		if err := checkStrings(path, text); err != nil {
			return nil, err
		}
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return io.NopCloser(bytes.NewReader(text)), nil
}

func checkStrings(path string, text []byte) error {
	file, _ := parser.Parse(path, bytes.NewReader(text), reporter.NewHandler(nil)) // Compiling reports syntax errors.
	return ast.Walk(file, &ast.SimpleVisitor{DoVisitStringLiteralNode: func(node *ast.StringLiteralNode) error {
		if literal := file.NodeInfo(node); !utf8.ValidString(literal.RawText()) {
			return reporter.Errorf(literal, "the string is not UTF-8; save the file in that encoding")
		}
		return nil
	}})
}
