//go:build interop

package brokers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// natsCluster has three nodes, and streams with a replica on each.
type natsCluster struct {
	nodes  []*natsServer
	newest *natsStream
}

func startNATSCluster(t *testing.T) *natsCluster {
	c, ports := &natsCluster{}, []int{freePort(t), freePort(t), freePort(t)}
	routes := server.RoutesFromStr(fmt.Sprintf("nats://127.0.0.1:%d,nats://127.0.0.1:%d", ports[0], ports[1]))
	for _, port := range ports {
		cluster := server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}
		c.nodes = append(c.nodes, startNATSWith(t, server.Options{ServerName: strconv.Itoa(port), Cluster: cluster, Routes: routes}))
	}
	js, err := connectNATS(c.nodes[0].server.ClientURL())
	check(t, err)
	defer js.Conn().Close()
	eventually(t, "the cluster has formed", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "probe", Replicas: 3})
		return err == nil
	})
	return c
}

func (c *natsCluster) newTopic(t testing.TB) topic { return c.newStream(t) }

func (c *natsCluster) newStream(t testing.TB) *natsStream {
	n := c.nodes[0].newStream(t, jetstream.StreamConfig{Replicas: 3})
	eventually(t, "the stream's leader can be reached", func() bool {
		_, err := n.js.Publish(t.Context(), n.name+".probe", nil, jetstream.WithExpectLastSequence(1))
		_, refused := errors.AsType[*jetstream.APIError](err)
		return refused
	})
	c.newest = n
	return n
}

// restart takes the node that leads the newest stream's consumer.
func (c *natsCluster) restart(t *testing.T) {
	var info *jetstream.ConsumerInfo
	eventually(t, "the consumer has a leader", func() bool {
		info, _ = c.newest.durableInfo(billing)
		return info != nil
	})
	leader := slices.IndexFunc(c.nodes, func(node *natsServer) bool { return node.options.ServerName == info.Cluster.Leader })
	c.nodes[leader].restart(t)
}
