package model

import (
	"slices"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// readRules reads the validation rules of every payload, so that a bad rule fails now and not with
// the first event. It fills in the schema's Rules and PGVWarnings, and each file's Rules and RulePackages.
func readRules(schema *Schema) Problems {
	schema.Rules = validation.NewReader(schema.Plugin)
	var problems Problems
	checked := map[*protogen.Message]bool{}
	for _, file := range schema.Files {
		file.Rules = schema.Rules
		messages := Reachable(file.Payloads()...)
		for _, message := range messages {
			if !checked[message] {
				checked[message] = true
				problems = append(problems, checkRules(schema.Rules, message)...)
			}
		}
		file.RulePackages = rulePackages(schema, messages)
		warnOfPGVRules(schema, file, messages)
	}
	return problems
}

func checkRules(rules *validation.Reader, message *protogen.Message) Problems {
	var problems Problems
	for _, mistake := range rules.MessageMistakes(message, findField) {
		at := declarationOf(message.Desc).child(messageOptionsNumber, int32(validate.E_Message.TypeDescriptor().Number()))
		problems.add(at.position(), "a rule of message %s does not compile: %s", message.Desc.Name(), mistake)
	}
	for _, field := range message.Fields {
		for _, mistake := range rules.FieldMistakes(field) {
			at := declarationOf(field.Desc).child(fieldOptionsNumber)
			problems.add(at.position(), "a rule of field %s does not compile: %s", field.Desc.Name(), mistake)
		}
	}
	return problems
}

// rulePackages returns the Go packages that declare the predefined rules that the messages use.
func rulePackages(schema *Schema, messages []*protogen.Message) []protogen.GoImportPath {
	var packages []protogen.GoImportPath
	for _, message := range messages {
		for _, field := range message.Fields {
			for _, part := range schema.Rules.Field(field).Parts() {
				for _, rule := range part.Predefined {
					if path := importPathOf(schema.Plugin.Request, rule.Declaration.ParentFile()); path != "" {
						packages = append(packages, protogen.GoImportPath(path))
					}
				}
			}
		}
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

// warnOfPGVRules adds one warning if any of the messages has protoc-gen-validate rules. A plugin
// is not told which other plugins run, so it cannot know whether their validators will exist.
func warnOfPGVRules(schema *Schema, file *File, messages []*protogen.Message) {
	for _, message := range messages {
		if found := validation.FirstPGVRule(message); found != nil {
			schema.PGVWarnings.add(PositionOf(found), "warning: %s has protoc-gen-validate rules. The events in %s check such rules "+
				"only through the Validate methods that protoc-gen-validate generates; run that plugin too and give this one "+
				"the parameter require_pgv=true, or migrate the rules to protovalidate (buf.validate)", found.FullName(), file.Desc.Path())
			return
		}
	}
}
