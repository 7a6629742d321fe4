package model

import (
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
)

// APIFileName names the output with the file's typed events and services.
func (f *File) APIFileName() string { return f.GeneratedFilenamePrefix + "_cloudevents.pb.go" }

// CodecFileName names the output with the file's codecs and validators.
func (f *File) CodecFileName() string { return f.GeneratedFilenamePrefix + "_cloudevents_codec.pb.go" }

// MessagesFileName names protoc-gen-go's output.
func (f *File) MessagesFileName() string { return f.GeneratedFilenamePrefix + ".pb.go" }

// checkFileNames finds outputs that would overwrite another. Names that differ only in case count as the same, as they do for Go.
func checkFileNames(files []*File) Problems {
	writers := map[string]*protogen.File{}
	for _, file := range files {
		writers[strings.ToLower(file.MessagesFileName())] = file.File
	}
	var problems Problems
	for _, file := range files {
		var names []string
		var at Position
		if len(file.Events) > 0 {
			names, at = []string{file.APIFileName(), file.CodecFileName()}, file.Events[0].Position
		} else if len(file.Services) > 0 {
			names, at = []string{file.APIFileName()}, PositionOf(file.Services[0].Desc)
		}
		for _, name := range names {
			if other := writers[strings.ToLower(name)]; other != nil && (file.Generate || other.Generate) {
				problems.add(at, "the file's code goes to %s, which %s also writes; rename one of the two files", name, other.Desc.Path())
				break
			}
			writers[strings.ToLower(name)] = file.File
		}
	}
	return problems
}
