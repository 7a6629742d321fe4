// Package testport finds loopback ports for test servers.
package testport

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
)

var tried atomic.Int64

// Free returns a port that a server can give up and take again. It lies below
// those that the system hands out, which any new connection might get in between.
func Free(t testing.TB) int {
	const lowest, count, perProcess = 20_000, 12_000, 50
	for range count {
		port := lowest + (os.Getpid()*perProcess+int(tried.Add(1)))%count
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil && listener.Close() == nil {
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}
