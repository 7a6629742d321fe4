package cehttp_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"

	kubernetesv1 "github.com/protocgencloudevents/protoc-gen-cloudevents/examples/kubernetes/gen/kubernetes/v1"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

func backOff(pod string) *kubernetesv1.ObjectCloudEvent {
	return kubernetesv1.NewObjectEvent(&kubernetesv1.ObjectEvent{
		Metadata:       &kubernetesv1.ObjectMeta{Name: pod + ".1", Namespace: "shop", Uid: pod, ResourceVersion: "1"},
		InvolvedObject: &kubernetesv1.ObjectReference{Kind: "Pod", Name: pod},
		Reason:         "BackOff",
	})
}

func Example() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	url := "http://" + listener.Addr().String()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	mux := runtime.NewMux()
	kubernetesv1.ReceiveObject(mux, func(_ context.Context, e *kubernetesv1.ObjectCloudEvent) error {
		fmt.Println(e.Subject, e.Data.GetReason())
		return nil
	})
	token := cehttp.WithBearerToken("one option serves both ends")
	go func() { _ = cehttp.Serve(ctx, listener, mux, token) }()

	sender, err := cehttp.NewSender(url, token)
	if err == nil {
		err = kubernetesv1.SendObject(ctx, sender, backOff("checkout"))
	}
	fmt.Println(err)
	// Output:
	// Pod/checkout BackOff
	// <nil>
}

func ExampleListenAndServe() {
	mux := runtime.NewMux()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := cehttp.ListenAndServe(ctx, "127.0.0.1:8080", mux); err != nil {
		log.Print(err)
	}
}

func ExampleWithReadiness() {
	mux := runtime.NewMux()
	consumer := stubConsumer{errors.New("the broker is unreachable")}

	opts := []cehttp.HandlerOption{
		cehttp.WithLiveness("/live"),
		cehttp.WithReadiness("/ready", consumer.Ready),
	}

	handler := cehttp.NewHandler(mux, append(opts, quiet)...)
	for _, path := range []string{"/live", "/ready"} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Println(path, response.Code)
	}
	// Output:
	// /live 200
	// /ready 503
}

// stubConsumer stands in for a broker's consumer.
type stubConsumer struct{ err error }

func (c stubConsumer) Ready() error { return c.err }

func ExampleNewKnativeSender() {
	ctx := context.Background()

	sink, err := cehttp.NewKnativeSender()
	if err != nil {
		log.Fatal(err)
	}
	err = cehttp.ListenAndServe(ctx, ":"+os.Getenv("PORT"), runtime.Forward(sink))

	log.Print(err)
}

func ExampleWithBatch() {
	mux := runtime.NewMux()
	kubernetesv1.ReceiveObject(mux, func(_ context.Context, e *kubernetesv1.ObjectCloudEvent) error {
		if e.Subject == "Pod/search" {
			return runtime.Permanent(errors.New("not one of ours"))
		}
		return nil
	})
	server := httptest.NewServer(cehttp.NewHandler(mux, quiet))
	defer server.Close()
	ctx := context.Background()

	sender, err := cehttp.NewSender(server.URL, cehttp.WithBatch(100))
	if err != nil {
		panic(err)
	}
	err = kubernetesv1.SendObject(ctx, sender, backOff("checkout"), backOff("search"), backOff("cart"))
	if sendErr, ok := errors.AsType[*runtime.SendError](err); ok {
		for _, failure := range sendErr.Failures {
			fmt.Println(failure.Index, failure.Retryable, failure.Err)
		}
	}
	// Output: 1 false HTTP 422 Unprocessable Entity: the handler refused the event
}

func ExampleReplier() {
	mux := runtime.NewMux()
	kubernetesv1.ReceiveObject(mux, func(ctx context.Context, _ *kubernetesv1.ObjectCloudEvent) error {
		return kubernetesv1.SendObject(ctx, cehttp.Replier(), backOff("cart"))
	})
	server := httptest.NewServer(cehttp.NewHandler(mux))
	defer server.Close()

	replies := runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		fmt.Println("reply about", e.Subject)
		return nil
	})
	sender, err := cehttp.NewSender(server.URL, cehttp.WithReplyHandler(replies))
	if err == nil {
		err = kubernetesv1.SendObject(context.Background(), sender, backOff("checkout"))
	}
	fmt.Println(err)
	// Output:
	// reply about Pod/cart
	// <nil>
}

func ExampleSender_Handshake() {
	server := httptest.NewServer(cehttp.NewHandler(runtime.NewMux(), cehttp.WithAllowedOrigins("shop.example")))
	defer server.Close()

	for _, origin := range []string{"shop.example", "other.example"} {
		sender, err := cehttp.NewSender(server.URL, cehttp.WithOrigin(origin))
		if err == nil {
			_, err = sender.Handshake(context.Background())
		}
		fmt.Println(origin, err)
	}
	// Output:
	// shop.example <nil>
	// other.example handshake: HTTP 403 Forbidden: the origin is not allowed
}

func ExampleWriteRequest() {
	e := &runtime.Event{
		Attributes: runtime.Attributes{ID: "1", Source: "/depot", Type: "com.example.scanned", DataContentType: "text/plain"},
		Data:       []byte("PX-88"),
	}
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	if err := cehttp.WriteRequest(request, e, cehttp.WithSpecVersion("0.2")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cehttp.ReadRequest(request))
	// Output: [Event{type="com.example.scanned" source="/depot" id="1" specversion="0.2" datacontenttype="text/plain" data=`PX-88`}] <nil>
}
