package model

import (
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
)

// APIFileName names the output with the file's typed events.
func (f *File) APIFileName() string { return f.GeneratedFilenamePrefix + "_cloudevents.pb.go" }

// CodecFileName names the output with the file's codecs and validators.
func (f *File) CodecFileName() string { return f.GeneratedFilenamePrefix + "_cloudevents_codec.pb.go" }

// MessagesFileName names protoc-gen-go's output.
func (f *File) MessagesFileName() string { return f.GeneratedFilenamePrefix + ".pb.go" }

// checkFileNames finds outputs that would overwrite another. Go refuses two that differ only in case.
func checkFileNames(files []*File) Problems {
	writers := map[string]*protogen.File{}
	for _, file := range files {
		writers[strings.ToLower(file.MessagesFileName())] = file.File
	}
	var problems Problems
	for _, file := range files {
		if len(file.Events) == 0 {
			continue
		}
		for _, name := range []string{file.APIFileName(), file.CodecFileName()} {
			if other := writers[strings.ToLower(name)]; other != nil && (file.Generate || other.Generate) {
				problems.add(file.Events[0].Position, "the file's events go to %s, which %s also writes; rename one of the two files", name, other.Desc.Path())
				break
			}
			writers[strings.ToLower(name)] = file.File
		}
	}
	return problems
}
