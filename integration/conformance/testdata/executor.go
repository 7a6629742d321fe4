// The executor answers one request of the conformance suite. It runs in the
// module with the generated code, and takes "local" or "remote" as its argument.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"reflect"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	local "example.com/scratch/buf/validate/conformance/cases"
	"example.com/scratch/harness"
	"example.com/scratch/remote"
)

// counter counts the calls that generated code makes to protovalidate.
type counter struct{ calls int }

func (c *counter) Validate(message proto.Message, options ...protovalidate.ValidationOption) error {
	c.calls++
	return protovalidate.Validate(message, options...)
}

func main() {
	validators := map[string]map[string]any{"local": local.Validators, "remote": remote.Validators}[os.Args[1]]
	request, response := &harness.Request{}, &harness.Response{Results: map[string]*harness.Result{}}
	if err := proto.Unmarshal(must(io.ReadAll(os.Stdin)), request); err != nil {
		log.Fatal(err)
	}
	var valid, proved int
	for name, input := range request.GetCases() {
		calls := &counter{}
		protovalidate.GlobalValidator = calls
		result := run(validators[string(input.MessageName())], input)
		response.Results[name] = result
		if result.GetSuccess() {
			valid++
			if calls.calls == 0 {
				proved++
			}
		}
	}
	fmt.Fprintf(os.Stderr, "proved %d of %d\n", proved, valid)
	must(os.Stdout.Write(must(proto.Marshal(response))))
}

// run takes a generated validator, or the text with which the generator refused to write one.
func run(validator any, input *anypb.Any) *harness.Result {
	if refusal, ok := validator.(string); ok {
		return &harness.Result{Result: &harness.Result_CompilationError{CompilationError: refusal}}
	}
	payload := reflect.ValueOf(must(input.UnmarshalNew()))
	err, _ := reflect.ValueOf(validator).MethodByName("Validate").Call([]reflect.Value{payload})[0].Interface().(error)
	if err == nil {
		return &harness.Result{Result: &harness.Result_Success{Success: true}}
	}
	if invalid, ok := errors.AsType[*protovalidate.ValidationError](err); ok {
		return &harness.Result{Result: &harness.Result_Violations{Violations: invalid.ToProto()}}
	}
	if _, ok := errors.AsType[*protovalidate.RuntimeError](err); ok {
		return &harness.Result{Result: &harness.Result_RuntimeError{RuntimeError: err.Error()}}
	}
	// A rule that does not compile is one of these: the generator has to find those.
	return &harness.Result{Result: &harness.Result_UnexpectedError{UnexpectedError: err.Error()}}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
