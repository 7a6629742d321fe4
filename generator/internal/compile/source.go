package compile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText removes a byte order mark, and converts the text to UTF-8 if the mark says UTF-16.
func decodeText(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text, err
}

// lineEnds turns CRLF and CR into LF. The compiler does not end a // comment at a CR.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// openSource returns a .proto file as UTF-8 with LF line ends, however it was saved.
// Bytes of an unknown encoding are harmless in a comment, and an error in a string.
func openSource(path string) (io.Reader, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if text, err = decodeText(text); err != nil {
		return nil, err
	}
	text = []byte(lineEnds.Replace(string(text)))
	if before, _, found := bytes.Cut(text, []byte{0}); found {
		line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
		return nil, fmt.Errorf("%s:%d:%d: the file has a NUL byte, "+
			"so it is damaged, binary, or UTF-16 without a byte order mark; save it as UTF-8 text", path, line, column)
	}
	if !utf8.Valid(text) {
		if err := checkStrings(path, text); err != nil {
			return nil, err
		}
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return bytes.NewReader(text), nil
}

// checkStrings returns an error for the first string literal that is not UTF-8.
func checkStrings(path string, text []byte) error {
	file, _ := parser.Parse(path, bytes.NewReader(text), reporter.NewHandler(nil)) // Compiling reports syntax errors.
	return ast.Walk(file, &ast.SimpleVisitor{DoVisitStringLiteralNode: func(node *ast.StringLiteralNode) error {
		if literal := file.NodeInfo(node); !utf8.ValidString(literal.RawText()) {
			return reporter.Errorf(literal, "the string is not UTF-8; save the file in that encoding")
		}
		return nil
	}})
}
