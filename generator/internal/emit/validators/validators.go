// Package validators emits the validator of each payload. Every message that can contain a
// rule gets a function with one expression, which is true only if protovalidate would find
// no violation. The expression delegates to protovalidate what it cannot check itself.
package validators

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/fingerprint"
)

const rulesPackage = gofile.Impl + "/rules"

// writer emits the validators of one file.
type writer struct {
	out *gofile.File
	// home is the Go package of the file.
	home  protogen.GoImportPath
	rules *validation.Reader
	// containsRules holds the messages that have a rule, or can contain a message that does.
	containsRules map[*protogen.Message]bool
	// helpers has the patterns and sets of constants, by their content.
	helpers map[string]*helper
}

// helper is a declaration that the file makes once, however many rules need it.
type helper struct {
	name    string
	code    jen.Code
	emitted bool
}

// Emit declares out.Validator for each payload of the file.
func Emit(out *gofile.File, file *model.File) {
	out.Support(rulesPackage)
	messages := model.Reachable(file.Payloads()...)
	w := &writer{
		out:           out,
		home:          file.GoImportPath,
		rules:         file.Rules,
		containsRules: model.Containing(messages, validation.HasRules),
		helpers:       map[string]*helper{},
	}
	for _, importPath := range file.RulePackages {
		if importPath != w.home && out.CanImport(importPath) {
			out.Anon(string(importPath))
		}
	}
	w.emitVariables(file.Payloads(), messages)
	w.emitFunctions(file.Payloads(), messages)
}

// RequirePGV makes the file fail to compile unless protoc-gen-validate has generated a
// validator for each message of the payloads that has its rules.
func RequirePGV(out *gofile.File, file *model.File) {
	var messages []jen.Code
	for _, message := range model.Reachable(file.Payloads()...) {
		if hasPGVRules(message) && out.CanImport(message.GoIdent.GoImportPath) {
			messages = append(messages, jen.Id("_").Op("=").Parens(jen.Op("*").Add(out.Ident(message.GoIdent))).Dot("ValidateAll"))
		}
	}
	if len(messages) > 0 {
		out.Doc("If this does not compile, run protoc-gen-validate on these messages.\n" +
			"Their rules are checked by the code that it generates.")
		out.Var().Defs(messages...)
	}
}

func hasPGVRules(message *protogen.Message) bool { return validation.FirstPGVRule(message) != nil }

func (w *writer) emitVariables(payloads, messages []*protogen.Message) {
	mayGainRules := model.Containing(messages, w.isDependency)
	containsPGV := model.Containing(messages, hasPGVRules)
	var variables []jen.Code
	var hasFingerprint bool
	for _, payload := range payloads {
		fingerprintOfPayload := func() jen.Code {
			hasFingerprint = true
			return jen.Id(fmt.Sprintf("%#016x", fingerprint.Of(payload.Desc)))
		}
		validator := jen.New(jen.Qual(gofile.Impl, "NoRules"))
		if w.containsRules[payload] {
			validator = jen.Qual(rulesPackage, "New").Call(fingerprintOfPayload(), jen.Id(w.functionName(payload)))
		} else if mayGainRules[payload] {
			validator = jen.Qual(rulesPackage, "IfChanged").Call(fingerprintOfPayload())
		}
		if containsPGV[payload] {
			validator = jen.Qual(gofile.Impl, "WithPGV").Call(validator)
		}
		variables = append(variables, jen.Id(w.out.Validator(payload)).Op("=").Add(validator))
	}
	if hasFingerprint {
		w.out.Doc("The validator of each payload. The number is a fingerprint of the message and its rules.\n" +
			"If the linked message has a different fingerprint, protovalidate checks the payload instead.")
	} else {
		w.out.Doc("The validator of each payload.")
	}
	w.out.Var().Defs(variables...)
}

// emitFunctions declares the function of each payload, and of each message that those call.
func (w *writer) emitFunctions(payloads, messages []*protogen.Message) {
	checks := map[*protogen.Message]check{}
	for _, message := range messages {
		if w.containsRules[message] {
			checks[message] = w.message(message)
		}
	}
	// Where Go code would check nothing, one call to protovalidate is faster than one for each nested message.
	hasChecksInGo := model.Containing(messages, func(message *protogen.Message) bool { return checks[message].checksInGo })

	emitted := map[*protogen.Message]bool{}
	for pending := slices.Clone(payloads); len(pending) > 0; pending = pending[1:] {
		message := pending[0]
		if emitted[message] || !w.containsRules[message] {
			continue
		}
		emitted[message] = true
		body := checks[message]
		if !hasChecksInGo[message] {
			body = delegateAll()
		}
		w.emitFunction(message, body)
		pending = append(pending, body.calls...)
	}
}

func (w *writer) emitFunction(message *protogen.Message, body check) {
	w.out.Doc("This returns true only for a valid %s. If it returns false, protovalidate checks the payload.", message.Desc.FullName())
	parameter := jen.Id(receiver).Op("*").Add(w.out.Ident(message.GoIdent))
	w.out.Func().Id(w.functionName(message)).Params(parameter).Bool().Block(jen.Return(andOnLines(body.lines).code))
	for _, helper := range body.helpers {
		if !helper.emitted {
			helper.emitted = true
			w.out.Line().Add(helper.code)
		}
	}
}

func (w *writer) functionName(message *protogen.Message) string {
	return w.out.Symbol("valid", message)
}

// isDependency reports whether a message can gain a rule without this file being generated again.
func (w *writer) isDependency(message *protogen.Message) bool {
	return message.GoIdent.GoImportPath != w.home && !strings.HasPrefix(string(message.Desc.FullName()), "google.")
}
