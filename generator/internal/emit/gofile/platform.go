package gofile

import (
	"go/build"
	"io"
	"path"
	"strings"
)

// platformOf returns the build constraint that Go reads into a name such as
// push_android.pb.go, or "". Code that uses that file's messages needs the same.
func platformOf(filename string) string {
	stem, _, _ := strings.Cut(path.Base(filename), ".")
	words := strings.Split(strings.TrimSuffix(stem, "_test"), "_")
	// The constraint is the fewest final words that, as build tags, select the file.
	for n := range min(3, len(words)) {
		nowhere := build.Context{
			BuildTags: words[len(words)-n:],
			OpenFile:  func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil },
		}
		if selected, _ := nowhere.MatchFile("", stem+".go"); selected {
			return strings.Join(nowhere.BuildTags, " && ")
		}
	}
	return ""
}
