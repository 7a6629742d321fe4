package natstest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/testport"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// Cluster is three servers, by their names.
type Cluster map[string]*Server

// StartCluster returns once the cluster can create a stream with three replicas.
func StartCluster(t testing.TB) Cluster {
	t.Helper()
	c, ports := Cluster{}, []int{testport.Free(t), testport.Free(t), testport.Free(t)}
	for i, port := range ports {
		name := fmt.Sprint("node", i)
		c[name] = StartWith(t, fmt.Sprintf(`
			server_name: %s
			cluster {name: test, listen: "127.0.0.1:%d", routes: ["nats://127.0.0.1:%d", "nats://127.0.0.1:%d"]}`,
			name, port, ports[0], ports[1]))
	}
	js := Connect(t, c.URL())
	tt.Eventually(t, "the cluster has formed", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "probe", Replicas: len(c)})
		return err == nil
	})
	return c
}

// URL lists the addresses of all nodes.
func (c Cluster) URL() string {
	var urls []string
	for _, node := range c {
		urls = append(urls, node.URL())
	}
	return strings.Join(urls, ",")
}
