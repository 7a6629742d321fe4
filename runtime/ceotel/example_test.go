package ceotel_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceotel"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
)

func Example() {
	otel.SetTracerProvider(sdktrace.NewTracerProvider())
	transport, mux := &cetest.Recorder{}, runtime.NewMux()

	sender := ceotel.NewSender(transport, ceotel.WithSystem("kafka"), ceotel.WithDestination("orders"))
	mux.Use(ceotel.Middleware(ceotel.WithSystem("kafka"), ceotel.WithDestination("orders")))

	e := &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "/shop", Type: "com.example.ping"}}
	if err := sender.Send(context.Background(), e); err != nil {
		log.Fatal(err)
	}
	_, traced := transport.Events()[0].Extensions.Get("traceparent")
	fmt.Println("carries the trace:", traced)
	// Output: carries the trace: true
}
