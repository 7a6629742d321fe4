package bench_test

import (
	"buf.build/go/protovalidate"
	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// stack is what a team puts beside sdk-go to encode and validate payloads.
type stack struct {
	contentType string
	marshal     func(payload) ([]byte, error)
	unmarshal   func([]byte, payload) error
	validate    func(payload) error
}

var (
	jsonStack = stack{
		contentType: "application/json",
		marshal:     protojson.Marshal,
		unmarshal: func(data []byte, p payload) error {
			return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, p)
		},
		validate: func(p payload) error { return protovalidate.Validate(p) },
	}
	protobufStack = stack{
		contentType: "application/protobuf",
		marshal:     proto.Marshal,
		unmarshal:   proto.Unmarshal,
		validate:    jsonStack.validate,
	}
	// generatedStack is vtprotobuf with protoc-gen-validate. It has no JSON.
	generatedStack = stack{
		contentType: "application/protobuf",
		marshal:     func(p payload) ([]byte, error) { return p.(peerPayload).MarshalVT() },
		unmarshal:   func(data []byte, p payload) error { return p.(peerPayload).UnmarshalVT(data) },
		validate:    func(p payload) error { return p.(peerPayload).Validate() },
	}
)

// encode builds the event that our constructor and Encode would.
func (st stack) encode(s subject) (*event.Event, error) {
	if err := st.validate(s.payload); err != nil {
		return nil, err
	}
	e := event.New()
	e.SetID(uuid.NewString())
	e.SetType(s.eventType)
	s.describe(&e)
	e.SetDataContentType(st.contentType)
	var err error
	e.DataEncoded, err = st.marshal(s.payload)
	return &e, err
}

func (st stack) decode(s subject, e *event.Event) error {
	p := s.empty()
	if err := st.unmarshal(e.Data(), p); err != nil {
		return err
	}
	return st.validate(p)
}
