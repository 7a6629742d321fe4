package main

import (
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
)

// servePlugin answers one request. A schema's mistakes go in the response, as protoc expects.
func servePlugin(in io.Reader, out io.Writer) error {
	wire, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	response, err := generator.Serve(wire)
	if err != nil {
		return fmt.Errorf("%s: standard input is not a request from protoc or buf (%w); see %[1]s --help", name, err)
	}
	if wire, err = proto.Marshal(response); err != nil {
		return err
	}
	_, err = out.Write(wire)
	return err
}
