//go:build interop

package conformance_test

import (
	"os/exec"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
)

// suite is what has to be generated for the conformance suite.
type suite struct {
	// files are in order of dependency.
	files []*descriptorpb.FileDescriptorProto
	// compiles has each message that a case uses, and whether its rules are expected to compile.
	compiles map[string]bool
	cases    int
}

func harness(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "go", append([]string{"tool", "protovalidate-conformance"}, args...)...)
}

// readSuite has the harness list its cases, with the descriptors that it sends along with them.
func readSuite(t *testing.T) suite {
	// The Go types of the list are internal to the harness, so it is read by field number.
	const (
		suitesOfList, casesOfSuite, descriptorsOfSuite, filesOfSet = 3, 4, 5, 1
		wantedOfCase, inputOfCase, compilationErrorOfResult        = 3, 5, 3
	)
	list, err := harness(t, "--dump", "--proto", "--verbose").Output()
	if len(list) == 0 { // The exit status is the number of failures, and without an executor every case is one.
		t.Fatal("the harness listed no cases: ", err)
	}
	s, seen := suite{compiles: map[string]bool{}}, map[string]bool{}
	for _, wire := range fieldsAt(list, suitesOfList, descriptorsOfSuite, filesOfSet) {
		if file := parse(t, wire, &descriptorpb.FileDescriptorProto{}); !seen[file.GetName()] {
			seen[file.GetName()], s.files = true, append(s.files, file)
		}
	}
	for _, c := range fieldsAt(list, suitesOfList, casesOfSuite) {
		input := parse(t, fieldsAt(c, inputOfCase)[0], &anypb.Any{})
		s.compiles[string(input.MessageName())] = len(fieldsAt(c, wantedOfCase, compilationErrorOfResult)) == 0
		s.cases++
	}
	return s
}

// fieldsAt returns the contents of every field at a path of field numbers.
func fieldsAt(wire []byte, path ...protowire.Number) (found [][]byte) {
	if len(path) == 0 {
		return [][]byte{wire}
	}
	for len(wire) > 0 {
		number, kind, size := protowire.ConsumeField(wire)
		if number == path[0] && kind == protowire.BytesType {
			content, _ := protowire.ConsumeBytes(wire[protowire.SizeTag(number):])
			found = append(found, fieldsAt(content, path[1:]...)...)
		}
		wire = wire[size:]
	}
	return found
}

func parse[M proto.Message](t *testing.T, wire []byte, message M) M {
	if err := proto.Unmarshal(wire, message); err != nil {
		t.Fatal(err)
	}
	return message
}
