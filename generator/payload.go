package generator

import (
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// ReadPayload decodes the payload of e, without checking attributes or rules.
// It also returns the paths that [EventType.IgnoredFields] does.
func (t *EventType) ReadPayload(e *runtime.Event) (payload proto.Message, ignored []string, err error) {
	payload = t.NewPayload()
	if ignored, err = t.spec.IgnoredFields(e, payload); err != nil {
		return nil, nil, err
	}
	return payload, ignored, nil
}

// PayloadBinary returns a payload as binary protobuf, whatever the event's encoding.
func (t *EventType) PayloadBinary(payload proto.Message) ([]byte, error) {
	if err := t.checkPayloadType(payload); err != nil {
		return nil, err
	}
	return t.spec.Codec.EncodeBinary(payload)
}
