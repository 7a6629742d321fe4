package ceimpl

import (
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// lookUp counts an empty extension as unset, since not every transport can tell them apart.
func lookUp(a *runtime.Attributes, name string) (ceattr.Value, bool) {
	value, _ := a.Extensions.Get(name)
	return value, value.String() != ""
}

// AsString is the conversion for extensions whose Go type is string.
func AsString(v ceattr.Value) (string, error) { return v.String(), nil }

// Optional returns an extension as its Go type, and whether the event has such a value.
func Optional[T any](a *runtime.Attributes, name string, convert func(ceattr.Value) (T, error)) (T, bool) {
	value, ok := lookUp(a, name)
	if !ok {
		var none T
		return none, false
	}
	converted, err := convert(value)
	return converted, err == nil
}

// Required returns an extension as its Go type. A valid event always has it.
func Required[T any](a *runtime.Attributes, name string, convert func(ceattr.Value) (T, error)) T {
	value, _ := Optional(a, name, convert)
	return value
}
