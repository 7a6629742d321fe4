// Package validators emits the validity check of each payload: for each message
// that reaches a rule, one expression that is true only if protovalidate would
// find no violation. What the expression cannot check, it asks protovalidate.
package validators

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

const rulesPackage = gofile.Impl + "/rules"

// writer emits the validators of one file.
type writer struct {
	out  *gofile.File
	home protogen.GoImportPath
	// ruled holds the messages that reach a rule.
	ruled map[*protogen.Message]bool
	// called lists the messages whose function some code calls, in order of first call.
	called []*protogen.Message
	names  map[*protogen.Message]string
	// shared names the patterns and sets that are declared, by their content.
	shared map[string]string
}

// Emit declares out.Validator for each payload of the file.
func Emit(out *gofile.File, file *model.File) {
	out.Support(rulesPackage)
	payloads := file.Payloads()
	messages := model.Reachable(payloads...)
	w := &writer{
		out:    out,
		home:   file.GoImportPath,
		ruled:  reaching(messages, model.HasRules),
		names:  map[*protogen.Message]string{},
		shared: map[string]string{},
	}
	for _, importPath := range file.RulePackages {
		if importPath != w.home && out.CanImport(importPath) {
			out.Anon(string(importPath))
		}
	}
	mayGainRules := reaching(messages, w.isDependency)
	out.Line()
	for _, payload := range payloads {
		declaration := out.Var().Id(out.Validator(payload)).Op("=")
		sum := func() jen.Code { return jen.Id(fmt.Sprintf("%#016x", fingerprint.Of(payload.Desc))) }
		switch {
		case w.ruled[payload]:
			declaration.Qual(rulesPackage, "New").Call(sum(), w.function(payload))
		case mayGainRules[payload]:
			declaration.Qual(rulesPackage, "NoneYet").Call(sum())
		default:
			declaration.New(jen.Qual(gofile.Impl, "NoRules"))
		}
	}
	for i := 0; i < len(w.called); i++ {
		message := w.called[i]
		valid := w.message(message)
		out.Line().Func().Id(w.names[message]).Params(jen.Id(receiver).Add(w.pointerTo(message))).Bool().Block(jen.Return(valid.code))
	}
}

// function names the function that proves a message valid, and sees to it that it is emitted.
func (w *writer) function(message *protogen.Message) *jen.Statement {
	if w.names[message] == "" {
		w.names[message], w.called = w.out.Symbol("valid", message), append(w.called, message)
	}
	return jen.Id(w.names[message])
}

// isDependency reports whether a message can gain a rule without this file being generated again.
func (w *writer) isDependency(message *protogen.Message) bool {
	return message.GoIdent.GoImportPath != w.home && !strings.HasPrefix(string(message.Desc.FullName()), "google.")
}

// reaching returns those of the messages that are a target, or contain one at any depth.
func reaching(messages []*protogen.Message, isTarget func(*protogen.Message) bool) map[*protogen.Message]bool {
	containers := map[*protogen.Message][]*protogen.Message{}
	for _, message := range messages {
		for _, field := range message.Fields {
			if inner := model.ElementOf(field).Message; inner != nil {
				containers[inner] = append(containers[inner], message)
			}
		}
	}
	found := map[*protogen.Message]bool{}
	pending := slices.DeleteFunc(slices.Clone(messages), func(message *protogen.Message) bool { return !isTarget(message) })
	for i := 0; i < len(pending); i++ {
		if message := pending[i]; !found[message] {
			found[message], pending = true, append(pending, containers[message]...)
		}
	}
	return found
}
