// Package jsoncodec emits the JSON encoder and decoder of each payload.
package jsoncodec

import (
	"github.com/dave/jennifer/jen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/model"
)

const support = gofile.Impl + "/pbjson"

// Emit declares out.JSONCodec for each payload of the file.
func Emit(out *gofile.File, file *model.File) {
	out.Support(support)
	for _, payload := range file.Payloads() {
		out.Var().Id(out.JSONCodec(payload)).Op("=").Op("&").Qual(support, "Codec").Types(jen.Op("*").Add(out.Ident(payload.GoIdent))).Values()
	}
}
