package validation

import (
	"errors"
	"fmt"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	pvcel "buf.build/go/protovalidate/cel"
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Expression is a compiled CEL rule. It passes if it gives true or the empty string.
type Expression struct {
	Text string
	// Checked is the syntax tree with its types. It is nil if the expression does not compile.
	Checked *ast.AST

	err     error
	program cel.Program
	adapter types.Adapter
}

func isPass(result ref.Val) bool { return result == types.True || result == types.String("") }

// scope holds the variables and types that protovalidate makes available to an expression.
type scope struct {
	variables map[string]*cel.Type
	// typesOf is the message whose file and imports provide the types, or nil.
	typesOf protoreflect.MessageDescriptor
}

func messageScope(message protoreflect.MessageDescriptor) scope {
	return scope{map[string]*cel.Type{"this": cel.ObjectType(string(message.FullName()))}, message}
}

func valueScope(v *Value) scope {
	field := v.Field.Desc
	variables := map[string]*cel.Type{"this": pvcel.ProtoFieldToType(field, false, v.Part != WholeField)}
	if field.IsMap() {
		field = field.MapValue()
	}
	return scope{variables, field.Message()}
}

func predefinedScope(v *Value, rule protoreflect.FieldDescriptor) scope {
	variables := map[string]*cel.Type{
		"this":  pvcel.ProtoFieldToType(v.unwrapped(), true, v.Part != WholeField),
		"rules": cel.ObjectType(string(v.typed.Descriptor().FullName())),
		"rule":  pvcel.ProtoFieldToType(rule, true, false),
	}
	return scope{variables, v.typed.Descriptor()}
}

// file returns the file that provides the scope's types, or nil.
func (s scope) file() protoreflect.FileDescriptor {
	if s.typesOf == nil {
		return nil
	}
	return s.typesOf.ParentFile()
}

// compiler compiles expressions as protovalidate does, but loads the types of a file only
// once. protovalidate loads them again for each rule, which takes quadratic time on a large file.
type compiler struct {
	// environments maps each file to a CEL environment with its types. The key nil is for expressions that need no file's types.
	environments map[protoreflect.FileDescriptor]*cel.Env
	compiled     map[expressionKey]*Expression
	uses         fieldUses
}

type expressionKey struct {
	file            protoreflect.FileDescriptor
	variables, text string
}

func newCompiler() *compiler {
	return &compiler{
		environments: map[protoreflect.FileDescriptor]*cel.Env{},
		compiled:     map[expressionKey]*Expression{},
		uses:         fieldUses{},
	}
}

func (c *compiler) compileAll(s scope, rules []*validate.Rule) []*Expression {
	var expressions []*Expression
	for _, rule := range rules {
		key := expressionKey{s.file(), fmt.Sprint(s.variables), rule.GetExpression()}
		if c.compiled[key] == nil {
			e := c.compile(s, rule.GetExpression())
			if e.err == nil {
				c.uses.record(e)
			}
			c.compiled[key] = e
		}
		expressions = append(expressions, c.compiled[key])
	}
	return expressions
}

func (c *compiler) compile(s scope, text string, options ...cel.ProgramOption) *Expression {
	failed := func(err error) *Expression { return &Expression{Text: text, err: err} }
	env, err := c.environment(s)
	if err != nil {
		return failed(err)
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		return failed(errors.New(issues.Errors()[0].Message))
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) && !result.IsAssignableType(cel.StringType) {
		return failed(fmt.Errorf("the result is of type %s, not bool or string", result))
	}
	program, err := env.Program(checked, options...) // This step finds a malformed pattern or duration.
	if err != nil {
		return failed(err)
	}
	return &Expression{Text: text, Checked: checked.NativeRep(), program: program, adapter: env.CELTypeAdapter()}
}

func (c *compiler) environment(s scope) (*cel.Env, error) {
	if c.environments[s.file()] == nil {
		env, err := newEnvironment(s.typesOf)
		if err != nil {
			return nil, err
		}
		c.environments[s.file()] = env
	}
	var declarations []cel.EnvOption
	for name, celType := range s.variables {
		declarations = append(declarations, cel.Variable(name, celType))
	}
	return c.environments[s.file()].Extend(declarations...)
}

// sharedTypes hides a type registry from Env.Extend, which would otherwise copy every type in it.
type sharedTypes struct {
	types.Provider
	types.Adapter
}

func newEnvironment(typesOf protoreflect.MessageDescriptor) (*cel.Env, error) {
	options := []cel.EnvOption{cel.Lib(pvcel.NewLibrary()), cel.EagerlyValidateDeclarations(true)}
	if typesOf != nil {
		options = append(options, cel.Types(dynamicpb.NewMessage(typesOf)))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	shared := &sharedTypes{env.CELTypeProvider(), env.CELTypeAdapter()}
	return env.Extend(cel.CustomTypeProvider(shared), cel.CustomTypeAdapter(shared))
}
