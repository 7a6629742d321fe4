package ceimpl

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// label is what a content type says about the encoding of a payload.
type label int

const (
	unsupported label = iota
	labelledJSON
	labelledProtobuf
	unlabelled
	// Frameworks put text/plain and application/octet-stream on payloads that they know nothing about.
	labelledText
	labelledBytes
)

func labelOf(contentType string) label {
	switch {
	case contentType == "":
		return unlabelled
	case mediatype.IsJSON(contentType):
		return labelledJSON
	case mediatype.IsProtobuf(contentType):
		return labelledProtobuf
	}
	switch mediatype.Essence(contentType) {
	case "text/plain":
		return labelledText
	case "application/octet-stream":
		return labelledBytes
	}
	return unsupported
}

func unsupportedContentType(contentType string) error {
	return fmt.Errorf("datacontenttype: %w %.80q: use %s or %s",
		runtime.ErrUnsupportedContentType, contentType, mediatype.JSON, mediatype.Protobuf)
}

// checkContentType reports whether a payload can be written for the content type. A vague
// one is fine on an event that was received with it, as marshal replaces it.
func checkContentType(contentType string, state State) error {
	switch labelOf(contentType) {
	case labelledJSON, labelledProtobuf, unlabelled:
		return nil
	case labelledText, labelledBytes:
		if state.raw != nil {
			return nil
		}
	}
	return unsupportedContentType(contentType)
}

// marshal sets the data of e, whose content type has passed checkContentType.
func (s *Spec) marshal(e *runtime.Event, payload proto.Message) (err error) {
	switch labelOf(e.DataContentType) {
	case labelledProtobuf:
		e.Data, err = s.Codec.EncodeBinary(payload)
	case labelledJSON:
		e.Data, err = s.Codec.EncodeJSON(payload)
	default:
		e.DataContentType = mediatype.JSON
		e.Data, err = s.Codec.EncodeJSON(payload)
	}
	return inPayload(err)
}

// IgnoredFields decodes the data of e into the empty payload, and returns the paths of
// the keys or binary fields that a receiver skips because the schema does not have them.
func (s *Spec) IgnoredFields(e *runtime.Event, payload proto.Message) ([]string, error) {
	var ignored codec.Ignored
	_, err := s.unmarshal(e, payload, codec.DecodeOptions{Ignored: &ignored})
	return ignored.Paths, err
}

// unmarshal fills the empty payload from e. If the payload cannot hold one of the values, lost says which.
func (s *Spec) unmarshal(e *runtime.Event, payload proto.Message, options codec.DecodeOptions) (lost string, err error) {
	label := labelOf(e.DataContentType)
	switch label {
	case unsupported:
		return "", unsupportedContentType(e.DataContentType)
	case labelledProtobuf:
		return "", inPayload(s.Codec.DecodeBinary(lenient.WithoutRegistryFrame(e.Data, true), payload, options))
	}

	text := bytes.TrimPrefix(lenient.WithoutRegistryFrame(e.Data, false), []byte("\uFEFF"))
	lost, err = s.unmarshalJSON(text, payload, options)
	if err == nil || label == labelledJSON || len(text) == 0 || isJSON(text) {
		return lost, inPayload(err)
	}

	// Nearly any bytes are valid protobuf if unknown fields are allowed, so here they are not.
	if label != labelledText {
		proto.Reset(payload)
		binaryErr := s.Codec.DecodeBinary(lenient.WithoutRegistryFrame(e.Data, true), payload, codec.DecodeOptions{RefuseUnknownFields: true})
		if binaryErr == nil {
			return "", nil
		}
		if !startsAsObject(text) {
			err = fmt.Errorf("the content type does not name an encoding, and the payload is neither JSON "+
				"nor protobuf that has only known fields (%w)", binaryErr)
		}
	}
	if label == unlabelled || startsAsObject(text) {
		return "", inPayload(err)
	}
	return "", fmt.Errorf("%w; %w", unsupportedContentType(e.DataContentType), inPayload(err))
}

func (s *Spec) unmarshalJSON(text []byte, payload proto.Message, options codec.DecodeOptions) (lost string, err error) {
	text = s.unwrap(text, payload)
	if len(text) == 0 || string(text) == "null" {
		if payload.ProtoReflect().Descriptor().Fields().Len() == 0 {
			return "", nil
		}
		if len(text) == 0 {
			return "", errors.New("the event has no payload")
		}
	}
	return s.Codec.DecodeJSON(text, payload, options)
}

func isJSON(text []byte) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
