// Package validators emits the validity check of each payload.
package validators

import (
	"github.com/dave/jennifer/jen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/model"
)

const support = gofile.Impl + "/rules"

// Emit declares out.Validator for each payload of the file.
func Emit(out *gofile.File, file *model.File) {
	out.Support(support)
	for _, payload := range file.Payloads() {
		out.Var().Id(out.Validator(payload)).Op("=").Op("&").Qual(support, "Validator").Types(jen.Op("*").Add(out.Ident(payload.GoIdent))).Values()
	}
}
