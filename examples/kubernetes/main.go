// Command kubernetes sends a Kubernetes Event as a typed CloudEvent to a
// receiver of its own on loopback, which prints it. It takes the name of a file
// such as `kubectl get event NAME -o json` writes, and has a sample built in.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	kubernetesv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/kubernetes/gen/kubernetes/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

//go:generate go tool protoc-gen-cloudevents generate -I proto --out gen --opt paths=source_relative proto

//go:embed event.json
var sample []byte

func main() {
	log.SetFlags(0)
	document := sample
	if len(os.Args) > 1 {
		var err error
		if document, err = os.ReadFile(os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
	if err := run(context.Background(), document, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, document []byte, out io.Writer) error {
	data, err := parse(document)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- cehttp.Serve(ctx, listener, newPrinter(out)) }()

	sender, err := cehttp.NewSender("http://" + listener.Addr().String())
	if err == nil {
		err = kubernetesv1.SendObject(ctx, sender, kubernetesv1.NewObjectEvent(data))
	}
	stop()
	return errors.Join(err, <-served)
}

// parse reads a document with the decoder that a receiver uses for payloads.
func parse(document []byte, opts ...runtime.DecodeOption) (*kubernetesv1.ObjectEvent, error) {
	attributes := runtime.Attributes{ID: "document", Source: "/file", Type: kubernetesv1.ObjectEventType}
	e, err := kubernetesv1.DecodeObjectEvent(&runtime.Event{Attributes: attributes, Data: document}, opts...)
	if err != nil {
		return nil, err
	}
	return e.Data, nil
}

func newPrinter(out io.Writer) runtime.Handler {
	mux := runtime.NewMux()
	kubernetesv1.ReceiveObject(mux, func(_ context.Context, e *kubernetesv1.ObjectCloudEvent) error {
		_, err := fmt.Fprintf(out, "%s from %s\n%s %s on %s, %d times: %s\n", e.ID, e.Source,
			e.Data.GetType(), e.Data.GetReason(), e.Subject, e.Data.GetCount(), e.Data.GetMessage())
		return err
	})
	return mux
}
