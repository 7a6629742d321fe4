package model

import (
	"regexp"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
)

// Compilers strip the markers /* and // from a comment. These patterns match what that leaves of /** and ///.
var (
	extraStar  = regexp.MustCompile(`\A\*+\s`)
	extraSlash = regexp.MustCompile(`(?m)^/+( |\r?$)`)
)

// CommentText returns a comment without its comment markers and the space after each.
func CommentText(comment protogen.Comments) string {
	text := string(comment)
	// In a /** comment, the compiler has dropped the star of every line but the first.
	if !strings.Contains(text, "\n*") {
		text = extraStar.ReplaceAllString(text, "")
	}
	text = extraSlash.ReplaceAllString(text, " ")
	return strings.ReplaceAll("\n"+text, "\n ", "\n")[1:]
}

// Prose returns the comments of a declaration as plain text.
func Prose(comments protogen.CommentSet) string {
	var lines []string
	for line := range strings.Lines(CommentText(comments.Leading) + "\n" + CommentText(comments.Trailing)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.ToValidUTF8(strings.TrimSpace(strings.Join(lines, "\n")), "\uFFFD")
}
