package cewebhook_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cewebhook"
)

func newWebhookSender(url, secret string) (*cehttp.Sender, error) {
	keys, err := cewebhook.NewKeys(secret)
	if err != nil {
		return nil, err
	}
	return cehttp.NewSender(url, cehttp.WithSigner(keys))
}

func Example() {
	secret := cewebhook.NewSecret()
	mux := runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		fmt.Println("received", e.Type)
		return nil
	})

	keys, err := cewebhook.NewKeys(secret)
	if err != nil {
		log.Fatal(err)
	}
	handler := cehttp.NewHandler(mux, cehttp.WithVerifier(keys))

	server := httptest.NewServer(handler)
	defer server.Close()
	sender, err := newWebhookSender(server.URL, secret)
	if err == nil {
		err = sender.Send(context.Background(), newEvent("1"))
	}
	fmt.Println(err)
	// Output:
	// received invoice.paid
	// <nil>
}
