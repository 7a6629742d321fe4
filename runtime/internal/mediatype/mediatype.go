// Package mediatype tells what kind of payload a content type stands for.
package mediatype

import (
	"errors"
	"fmt"
	"mime"
	"strings"
)

// The content types that generated code writes.
const (
	JSON     = "application/json"
	Protobuf = "application/protobuf"
)

// Check returns an error unless contentType is a media type.
func Check(contentType string) error {
	if contentType == JSON || contentType == Protobuf {
		return nil
	}
	switch essence, _, err := mime.ParseMediaType(contentType); {
	case errors.Is(err, mime.ErrInvalidMediaParameter) && strings.Contains(essence, "/"):
		return fmt.Errorf(`%.80q has a parameter that is not name=word or name="any text"`, contentType)
	case err != nil || !strings.Contains(essence, "/"):
		return fmt.Errorf("%.80q is not a media type, such as %s", contentType, JSON)
	}
	return nil
}

// Essence returns contentType in lower case, without its parameters.
func Essence(contentType string) string {
	essence, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(essence))
}

// IsJSON reports whether the subtype is json or ends in +json.
func IsJSON(contentType string) bool {
	if contentType == JSON || contentType == Protobuf {
		return contentType == JSON
	}
	essence := Essence(contentType)
	return strings.HasSuffix(essence, "/json") || strings.HasSuffix(essence, "+json")
}

// IsProtobuf reports whether contentType stands for a binary protobuf message.
func IsProtobuf(contentType string) bool {
	if contentType == JSON || contentType == Protobuf {
		return contentType == Protobuf
	}
	essence := Essence(contentType)
	return essence == Protobuf || essence == "application/x-protobuf" || strings.HasSuffix(essence, "+protobuf")
}

// IsText reports whether contentType is known to be text: text/*, XML, or any type with a charset.
func IsText(contentType string) bool {
	essence := Essence(contentType)
	if strings.HasPrefix(essence, "text/") || strings.HasSuffix(essence, "/xml") || strings.HasSuffix(essence, "+xml") {
		return true
	}
	if !strings.Contains(contentType, ";") {
		return false
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	return parameters["charset"] != ""
}
