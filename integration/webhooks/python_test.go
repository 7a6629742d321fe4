//go:build interop

package webhooks_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cewebhook"
)

const (
	subject = `Zürich "100%"`
	payload = `{"cents":500}`
)

func customer(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), "../../.tools/webhooks/bin/python", append([]string{"customer.py"}, args...)...)
	command.Stderr = os.Stderr
	return command
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestInteropPythonVerifiesOurSignatures(t *testing.T) {
	secret, other := cewebhook.NewSecret(), cewebhook.NewSecret()
	process := customer(t, "receive", secret)
	output := json.NewDecoder(must(process.StdoutPipe()))
	if err := process.Start(); err != nil {
		t.Fatalf("%v (has setup.sh run?)", err)
	}
	t.Cleanup(func() { _ = process.Wait() })
	var port int
	if err := output.Decode(&port); err != nil {
		t.Fatalf("the customer printed no port: %v", err)
	}
	send := func(id string, secrets []string, opts ...cehttp.SenderOption) error {
		opts = append(opts, cehttp.WithSigner(must(cewebhook.NewKeys(secrets...))))
		return must(cehttp.NewSender(fmt.Sprintf("http://127.0.0.1:%d", port), opts...)).Send(t.Context(), &runtime.Event{
			Attributes: runtime.Attributes{ID: id, Source: "/billing", Type: "invoice.paid", Subject: subject, DataContentType: "application/json"},
			Data:       []byte(payload),
		})
	}

	err := send("refused", []string{other})
	if status, ok := errors.AsType[*cehttp.StatusError](err); !ok || status.StatusCode != http.StatusUnauthorized {
		t.Errorf("with another secret, got %v", err)
	}

	for id, secrets := range map[string][]string{"one secret": {secret}, "old secret": {other, secret}, "new secret": {secret, other}} {
		if err := send(id, secrets); err != nil {
			t.Fatalf("%s: %v", id, err)
		}
		var got struct {
			ID, Subject string
			Data        struct{ Cents int }
		}
		if err := output.Decode(&got); err != nil || got.ID != id || got.Subject != subject || got.Data.Cents != 500 {
			t.Errorf("%s: the customer read %+v, %v", id, got, err)
		}
	}

	if err := send("batched", []string{secret}, cehttp.WithBatch(10)); err != nil {
		t.Fatal(err)
	}
	var batch []struct{ ID string }
	if err := output.Decode(&batch); err != nil || len(batch) != 1 || batch[0].ID != "batched" {
		t.Errorf("the customer read the batch %+v, %v", batch, err)
	}
}

func TestInteropWeVerifyPythonsSignatures(t *testing.T) {
	old, current := cewebhook.NewSecret(), cewebhook.NewSecret()
	handler := runtime.HandlerFunc(func(_ context.Context, e *runtime.Event) error {
		if e.Subject != subject || string(e.Data) != payload {
			return fmt.Errorf("read %v", e)
		}
		return nil
	})
	server := httptest.NewServer(cehttp.NewHandler(handler, cehttp.WithVerifier(must(cewebhook.NewKeys(current, old))),
		cehttp.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil)))))
	defer server.Close()
	event := fmt.Sprintf(`{"specversion":"1.0","id":"1","source":"/billing","type":"invoice.paid","subject":%q,"data":%s}`, subject, payload)

	const structured = "application/cloudevents+json"
	for _, c := range []struct{ name, secret, contentType, age, status string }{
		{"current secret", current, structured, "0", "204"},
		{"old secret", old, structured, "0", "204"},
		{"another secret", cewebhook.NewSecret(), structured, "0", "401"},
		{"replayed", current, structured, "3600", "401"},
		{"from the future", current, structured, "-3600", "401"},
	} {
		process := customer(t, "send", c.secret, server.URL, c.contentType, c.age)
		process.Stdin = strings.NewReader(event)
		if status, err := process.Output(); err != nil || strings.TrimSpace(string(status)) != c.status {
			t.Errorf("%s: got %s, %v, want %s", c.name, status, err, c.status)
		}
	}
}
