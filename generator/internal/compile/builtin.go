package compile

import (
	"fmt"
	"io/fs"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/bufbuild/protocompile"
	"github.com/jhump/protoreflect/v2/protoprint"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/gofeaturespb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

const (
	optionsFile    = "cloudevents/options.proto"
	validateFile   = "buf/validate/validate.proto"
	goFeaturesFile = "google/protobuf/go_features.proto"
)

// Includes returns the text of the two imports that protoc and buf do not have, by file name.
func Includes() (map[string]string, error) {
	rules, err := new(protoprint.Printer).PrintProtoToString(validate.File_buf_validate_validate_proto)
	if err != nil {
		return nil, fmt.Errorf("printing %s: %w", validateFile, err)
	}
	const credit = "// The rules of protovalidate (https://protovalidate.com), by Buf Technologies, Inc.,\n" +
		"// under the Apache License 2.0. Printed from their descriptor, so without comments.\n\n"
	return map[string]string{optionsFile: cloudevents.Source, validateFile: credit + rules}, nil
}

// isBuiltIn reports whether a file is one of the two that [Includes] returns, under any directory.
func isBuiltIn(name string) bool {
	name = "/" + name
	return strings.HasSuffix(name, "/"+optionsFile) || strings.HasSuffix(name, "/"+validateFile)
}

// isStandard reports whether a file is one of those that come with protoc.
func isStandard(name string) bool { return strings.HasPrefix(name, "google/protobuf/") }

// builtIns supplies the imports that the user needs no copy of.
var builtIns = protocompile.WithStandardImports(protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
	// These are given as source or unlinked descriptors, so that they link against the user's own descriptor.proto if there is one.
	switch name {
	case optionsFile:
		return protocompile.SearchResult{Source: strings.NewReader(cloudevents.Source)}, nil
	case validateFile:
		return protocompile.SearchResult{Proto: protodesc.ToFileDescriptorProto(validate.File_buf_validate_validate_proto)}, nil
	case goFeaturesFile:
		return protocompile.SearchResult{Proto: protodesc.ToFileDescriptorProto(gofeaturespb.File_google_protobuf_go_features_proto)}, nil
	}
	return protocompile.SearchResult{}, fs.ErrNotExist
}))
