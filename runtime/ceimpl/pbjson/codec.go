// Package pbjson supports generated JSON codecs.
package pbjson

import (
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Codec writes and reads one payload type.
type Codec[M proto.Message] struct{}

// Marshal writes payload as canonical protobuf JSON.
func (*Codec[M]) Marshal(payload M) ([]byte, error) { return protojson.Marshal(payload) }

// Unmarshal reads data into payload.
func (*Codec[M]) Unmarshal(data []byte, payload M, refuseUnknownFields bool) (string, error) {
	return "", protojson.UnmarshalOptions{DiscardUnknown: !refuseUnknownFields}.Unmarshal(data, payload)
}
