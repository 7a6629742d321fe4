package model

import (
	"errors"
	"fmt"
	"slices"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	pvcel "buf.build/go/protovalidate/cel"
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// celScope is where an expression stands: on a message, on a value, or in a predefined rule that is set on a value.
type celScope struct {
	message    protoreflect.MessageDescriptor
	value      ruledValue
	predefined protoreflect.FieldDescriptor
	rules      protoreflect.Message
}

// variables returns what protovalidate declares in the scope, and the message whose file and imports give the types.
func (s celScope) variables() (map[string]*cel.Type, protoreflect.MessageDescriptor) {
	field := s.value.field
	switch {
	case s.message != nil:
		return map[string]*cel.Type{"this": cel.ObjectType(string(s.message.FullName()))}, s.message
	case s.predefined != nil:
		return map[string]*cel.Type{
			"this":  pvcel.ProtoFieldToType(field, true, s.value.isElement),
			"rules": cel.ObjectType(string(s.rules.Descriptor().FullName())),
			"rule":  pvcel.ProtoFieldToType(s.predefined, true, false),
		}, s.rules.Descriptor()
	}
	variables := map[string]*cel.Type{"this": pvcel.ProtoFieldToType(field, false, s.value.isElement)}
	if field.IsMap() {
		field = field.MapValue()
	}
	return variables, field.Message()
}

// celCompiler compiles expressions as protovalidate would, and does each costly step once.
type celCompiler struct {
	// bases has an environment with the types of each file, and under nil one without any.
	bases    map[protoreflect.FileDescriptor]*cel.Env
	verdicts map[celUse]string
	uses     fieldUses
}

type celUse struct {
	file                  protoreflect.FileDescriptor
	variables, expression string
}

func newCELCompiler() *celCompiler {
	return &celCompiler{bases: map[protoreflect.FileDescriptor]*cel.Env{}, verdicts: map[celUse]string{}, uses: fieldUses{}}
}

// compile returns a fault for each expression or rule that does not compile.
func (c *celCompiler) compile(scope celScope, expressions []string, rules []*validate.Rule) []string {
	expressions = slices.Clone(expressions)
	for _, rule := range rules {
		expressions = append(expressions, rule.GetExpression())
	}
	var faults []string
	for _, expression := range expressions {
		if reason := c.verdict(scope, expression); reason != "" {
			if scope.predefined != nil {
				reason += " in " + string(scope.predefined.FullName())
			}
			faults = append(faults, fmt.Sprintf("%s; correct the expression %.80q", oneLine(reason), expression))
		}
	}
	return faults
}

// verdict returns why an expression does not compile, or nothing.
func (c *celCompiler) verdict(scope celScope, expression string) string {
	variables, typesOf := scope.variables()
	use := celUse{variables: fmt.Sprint(variables), expression: expression}
	if typesOf != nil {
		use.file = typesOf.ParentFile()
	}
	reason, known := c.verdicts[use]
	if !known {
		if err := c.try(use, typesOf, variables); err != nil {
			reason = err.Error()
		}
		c.verdicts[use] = reason
	}
	return reason
}

func (c *celCompiler) try(use celUse, typesOf protoreflect.MessageDescriptor, variables map[string]*cel.Type) (err error) {
	if c.bases[use.file] == nil {
		if c.bases[use.file], err = newCELBase(typesOf); err != nil {
			return err
		}
	}
	var declarations []cel.EnvOption
	for name, celType := range variables {
		declarations = append(declarations, cel.Variable(name, celType))
	}
	env, err := c.bases[use.file].Extend(declarations...)
	if err != nil {
		return err
	}
	ast, issues := env.Compile(use.expression)
	if issues.Err() != nil {
		return errors.New(issues.Errors()[0].Message)
	}
	if result := ast.OutputType(); !result.IsAssignableType(cel.BoolType) && !result.IsAssignableType(cel.StringType) {
		return fmt.Errorf("the result is of type %s, not bool or string", result)
	}
	c.uses.record(use.expression, ast.NativeRep())
	_, err = env.Program(ast) // This is what finds a malformed pattern or duration.
	return err
}

// fixedTypes hides a registry from Env.Extend, which would copy every type in it.
type fixedTypes struct {
	types.Provider
	types.Adapter
}

func newCELBase(typesOf protoreflect.MessageDescriptor) (*cel.Env, error) {
	options := []cel.EnvOption{cel.Lib(pvcel.NewLibrary()), cel.EagerlyValidateDeclarations(true)}
	if typesOf != nil {
		options = append(options, cel.Types(dynamicpb.NewMessage(typesOf)))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	fixed := &fixedTypes{env.CELTypeProvider(), env.CELTypeAdapter()}
	return env.Extend(cel.CustomTypeProvider(fixed), cel.CustomTypeAdapter(fixed))
}
