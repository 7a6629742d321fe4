package ceimpl

import (
	"bytes"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

var byteOrderMark = []byte("\uFEFF")

// isBinary chooses between the two payload encodings.
func isBinary(contentType string) (bool, error) {
	switch {
	case contentType == mediatype.Protobuf:
		return true, nil
	case contentType == mediatype.JSON, contentType == "", mediatype.IsJSON(contentType):
		return false, nil
	case mediatype.IsProtobuf(contentType):
		return true, nil
	}
	return false, fmt.Errorf("datacontenttype: %w %.80q: use %s or %s",
		runtime.ErrUnsupportedContentType, contentType, mediatype.JSON, mediatype.Protobuf)
}

func (s *Spec) marshal(e *runtime.Event, payload proto.Message) error {
	binary, err := isBinary(e.DataContentType)
	if err != nil {
		return err
	}
	if e.DataContentType == "" {
		e.DataContentType = mediatype.JSON
	}
	if binary {
		e.Data, err = proto.Marshal(payload)
	} else {
		e.Data, err = s.json.Marshal(payload)
	}
	return inPayload(err)
}

func (s *Spec) unmarshal(e *runtime.Event, payload proto.Message, refuseUnknownFields bool) (lost string, err error) {
	binary, err := isBinary(e.DataContentType)
	if err != nil {
		return "", err
	}
	if binary {
		if err = proto.Unmarshal(e.Data, payload); err != nil {
			return "", fmt.Errorf("data: not a protobuf %s: %w", proto.MessageName(payload), err)
		}
		if refuseUnknownFields {
			err = findUnknownField(payload)
		}
		return "", inPayload(err)
	}
	data := bytes.TrimPrefix(e.Data, byteOrderMark)
	if len(data) == 0 || string(data) == "null" {
		if payload.ProtoReflect().Descriptor().Fields().Len() == 0 {
			return "", nil
		}
		if len(data) == 0 {
			return "", errors.New("data: the event has no payload")
		}
	}
	lost, err = s.json.Unmarshal(data, payload, refuseUnknownFields)
	return lost, inPayload(err)
}

func findUnknownField(payload proto.Message) error {
	// Without a resolver, an Any stays opaque, as it does for proto.Unmarshal.
	walk := protorange.Options{Resolver: (*protoregistry.Types)(nil)}
	return walk.Range(payload.ProtoReflect(), func(at protopath.Values) error {
		if at.Index(-1).Step.Kind() == protopath.UnknownAccessStep {
			return fmt.Errorf("unknown field in %.200s", at.Path[:at.Len()-1])
		}
		return nil
	}, nil)
}
