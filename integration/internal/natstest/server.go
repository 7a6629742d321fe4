// Package natstest runs NATS servers on loopback, inside a test's own process.
package natstest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/testport"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// Server is a server with JetStream. It ends with the test that started it.
type Server struct {
	options *server.Options
	running *server.Server
}

// Start starts a server with the default settings.
func Start(t testing.TB) *Server { return StartWith(t, "") }

// StartWith starts a server with further settings, in the syntax of its
// configuration file. JetStream's own settings go in a block "jetstream { }".
func StartWith(t testing.TB, config string) *Server {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "nats.conf")
	tt.Check(t, os.WriteFile(file, []byte(config), 0o600))
	options := &server.Options{}
	if config != "" {
		tt.Check(t, options.ProcessConfigFile(file))
	}
	options.Host, options.Port, options.JetStream, options.StoreDir = "127.0.0.1", testport.Free(t), true, dir
	options.NoSigs = true
	s := &Server{options: options}
	s.Start(t)
	t.Cleanup(s.Stop)
	return s
}

// Start brings a stopped server back, on the same address and with its data.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	var err error
	s.running, err = server.NewServer(s.options.Clone())
	tt.Check(t, err)
	s.running.Start()
	if !s.running.ReadyForConnections(tt.Patience) {
		t.Fatal("nats-server did not start")
	}
}

// Stop shuts the server down.
func (s *Server) Stop() {
	s.running.Shutdown()
	s.running.WaitForShutdown()
}

// URL is the address for clients.
func (s *Server) URL() string { return s.running.ClientURL() }

// Leafnodes returns the number of leaf node connections.
func (s *Server) Leafnodes() int { return s.running.NumLeafNodes() }

// Connect returns a new connection to the server, which ends with the test.
func (s *Server) Connect(t testing.TB, opts ...nats.Option) jetstream.JetStream {
	t.Helper()
	return Connect(t, s.URL(), opts...)
}

// Connect is [Dial] for a connection that ends with the test.
func Connect(t testing.TB, url string, opts ...nats.Option) jetstream.JetStream {
	t.Helper()
	js, err := Dial(url, opts...)
	tt.Check(t, err)
	t.Cleanup(js.Conn().Close)
	return js
}

// Dial returns a connection that reconnects quickly, and for ever.
func Dial(url string, opts ...nats.Option) (jetstream.JetStream, error) {
	patient := []nats.Option{nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond), nats.Timeout(tt.Patience)}
	conn, err := nats.Connect(url, append(patient, opts...)...)
	if err != nil {
		return nil, err
	}
	return jetstream.New(conn)
}

// CreateStream creates a stream that captures the events sent with a subject prefix.
func (s *Server) CreateStream(t testing.TB, name, subjectPrefix string) jetstream.Stream {
	t.Helper()
	stream, err := s.Connect(t).CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{subjectPrefix + ".>"}})
	tt.Check(t, err)
	return stream
}
