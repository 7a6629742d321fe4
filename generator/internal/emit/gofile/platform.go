package gofile

import (
	"go/build"
	"io"
	"path"
	"strings"
)

// platformOf returns the build constraint that Go derives from a file name such as push_android.pb.go,
// or "". Generated code that uses the messages of such a file needs the same constraint.
func platformOf(filename string) string {
	stem, _, _ := strings.Cut(path.Base(filename), ".")
	words := strings.Split(strings.TrimSuffix(stem, "_test"), "_")
	// Go's list of platforms is not exported. So this tries the last zero, one and two words as build tags, until the file is selected.
	for n := range min(3, len(words)) {
		noPlatform := build.Context{
			BuildTags: words[len(words)-n:],
			OpenFile:  func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil },
		}
		if selected, _ := noPlatform.MatchFile("", stem+".go"); selected {
			return strings.Join(noPlatform.BuildTags, " && ")
		}
	}
	return ""
}
