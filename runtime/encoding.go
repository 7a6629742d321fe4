package runtime

import "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"

// EncodingOf returns the encoding that a content type names, in any of its
// spellings. The result is empty if it names neither JSON nor protobuf.
func EncodingOf(contentType string) Encoding {
	switch {
	case mediatype.IsJSON(contentType):
		return EncodingJSON
	case mediatype.IsProtobuf(contentType):
		return EncodingProtobuf
	}
	return ""
}
