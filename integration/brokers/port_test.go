package brokers

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
)

var portsTried atomic.Int64

// freePort returns a port that a server can give up and take again. It lies below
// those that the system hands out, which any new connection might get in between.
func freePort(t testing.TB) (port int) {
	const lowest, count, perProcess = 20_000, 12_000, 50
	eventually(t, "a port is free", func() bool {
		port = lowest + (os.Getpid()*perProcess+int(portsTried.Add(1)))%count
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && listener.Close() == nil
	})
	return port
}
