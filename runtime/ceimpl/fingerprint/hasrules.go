package fingerprint

import "google.golang.org/protobuf/reflect/protoreflect"

// HasRules reports whether a message, oneof or field carries a protovalidate
// option. It works in a program that does not link protovalidate.
func HasRules(declaration protoreflect.Descriptor) bool { return rules(declaration) != nil }
