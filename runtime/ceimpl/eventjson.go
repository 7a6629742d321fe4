package ceimpl

import "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"

// MarshalJSON writes the result of a typed event's Encode method in the JSON event format.
func MarshalJSON(encoded *runtime.Event, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return encoded.MarshalJSON()
}

// UnmarshalJSON reads a typed event from the JSON event format into target. It
// leaves target as it is after an error, and for null.
func UnmarshalJSON[E any](text []byte, target *E, decode func(*runtime.Event, ...runtime.DecodeOption) (*E, error)) error {
	if string(text) == "null" {
		return nil
	}
	raw := new(runtime.Event)
	if err := raw.UnmarshalJSON(text); err != nil {
		return err
	}
	typed, err := decode(raw)
	if err == nil {
		*target = *typed
	}
	return err
}
