// Package rules supports generated validators.
package rules

import (
	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
)

// Validator checks one payload type.
type Validator[M proto.Message] struct{}

// Validate returns protovalidate's verdict on payload.
func (*Validator[M]) Validate(payload M) error { return protovalidate.Validate(payload) }
