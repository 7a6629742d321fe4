package jetstream

import (
	"net"
	"strings"
	"sync"
	"testing"

	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// proxy stands between a client and a server, as a cable that can be cut and
// joined again without either side being told.
type proxy struct {
	url string
	// cut is locked while the cable is cut.
	cut sync.RWMutex
}

func startProxy(t *testing.T, serverURL string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	tt.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{url: "nats://" + listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", strings.TrimPrefix(serverURL, "nats://"))
			if err != nil {
				_ = client.Close()
				continue
			}
			go p.copy(client, upstream)
			go p.copy(upstream, client)
		}
	}()
	return p
}

func (p *proxy) copy(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		p.cut.RLock()
		p.cut.RUnlock() //nolint:staticcheck // The lock is only waited for.
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
