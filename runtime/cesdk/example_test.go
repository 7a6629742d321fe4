package cesdk_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	cloudevents "github.com/cloudevents/sdk-go/v2"

	kubernetesv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/kubernetes/gen/kubernetes/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cesdk"
)

var backOff = &kubernetesv1.ObjectEvent{
	Metadata:       &kubernetesv1.ObjectMeta{Name: "checkout.1", Namespace: "shop", Uid: "u", ResourceVersion: "1"},
	InvolvedObject: &kubernetesv1.ObjectReference{Kind: "Pod", Name: "checkout"},
	Reason:         "BackOff",
}

func onObjectEvent(_ context.Context, e *kubernetesv1.ObjectCloudEvent) error {
	fmt.Println("typed:", e.Subject, e.Data.GetReason())
	return nil
}

func oldReceiver(_ context.Context, e cloudevents.Event) error {
	fmt.Println("old:", e.Type())
	return nil
}

func ExampleHandler() {
	mux := runtime.NewMux()
	kubernetesv1.ReceiveObject(mux, onObjectEvent)
	mux.Fallback(cesdk.Handler(oldReceiver))

	fmt.Println(mux.Handle(context.Background(), &runtime.Event{Attributes: runtime.Attributes{ID: "1", Source: "/s", Type: "com.example.other"}}))
	// Output:
	// old: com.example.other
	// <nil>
}

func ExampleReceiver() {
	mux := runtime.NewMux()
	kubernetesv1.ReceiveObject(mux, onObjectEvent)
	receive := cesdk.Receiver(mux) // For client.StartReceiver or functions.CloudEvent.

	encoded, err := kubernetesv1.NewObjectEvent(backOff).Encode()
	if err != nil {
		log.Fatal(err)
	}
	e, err := cesdk.ToSDK(encoded)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(receive(context.Background(), e))
	// Output:
	// typed: Pod/checkout BackOff
	// <nil>
}

func ExampleNewSender() {
	server := httptest.NewServer(cehttp.NewHandler(cesdk.Handler(oldReceiver)))
	defer server.Close()
	ctx := context.Background()

	client, err := cloudevents.NewClientHTTP(cloudevents.WithTarget(server.URL))
	if err == nil {
		err = kubernetesv1.SendObject(ctx, cesdk.NewSender(client), kubernetesv1.NewObjectEvent(backOff))
	}
	fmt.Println(err)
	// Output:
	// old: com.example.kubernetes.event.v1
	// <nil>
}
