//go:build interop

package sdks_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const tools = "../../.tools/sdks/"

// startPeer runs a peer in another language until the test ends.
func startPeer(t *testing.T, command ...string) peer {
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	process.Env, process.Stderr = append(os.Environ(), "NODE_PATH="+tools+"javascript/node_modules"), os.Stderr
	stdout, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatalf("%v (has setup.sh run?)", err)
	}
	t.Cleanup(func() { _ = process.Wait() })
	lines := bufio.NewReader(stdout)
	port, err := lines.ReadString('\n')
	if err != nil {
		t.Fatalf("the peer printed no port: %v (has setup.sh run?)", err)
	}
	base, read := "http://127.0.0.1:"+strings.TrimSpace(port), make(chan description, len(ids))
	go func() {
		defer close(read)
		for descriptions := json.NewDecoder(lines); ; {
			var d description
			if descriptions.Decode(&d) != nil {
				return
			}
			read <- d
		}
	}()
	return peer{url: base + "/read", read: read, send: func(target, mode string, events []description) error {
		order, _ := json.Marshal(map[string]any{"target": target, "mode": mode, "events": events})
		response, err := http.Post(base+"/send", "application/json", bytes.NewReader(order))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if reason, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusNoContent {
			return fmt.Errorf("the peer could not send: %s", reason)
		}
		return nil
	}}
}

// noUnicodeHeaders is for SDKs that do not percent-code, in languages whose HTTP
// clients refuse what comes of that.
func noUnicodeHeaders(c exchange) string {
	if c.fromPeer && c.mode == "binary" && c.nonASCII {
		return "the SDK cannot send non-ASCII text in headers"
	}
	return ""
}

func TestInteropJava(t *testing.T) {
	t.Parallel()
	p := startPeer(t, "java", "-XX:TieredStopAtLevel=1", "-cp", tools+"java/*", "java/Peer.java")
	p.cannot = noUnicodeHeaders
	p.exchanges = []string{"1.0/binary", "1.0/structured", "1.0/protobuf", "0.3/binary", "0.3/structured"}
	exchangeAll(t, p)
}

func TestInteropJavaScript(t *testing.T) {
	t.Parallel()
	p := startPeer(t, "node", "javascript/peer.cjs")
	p.cannot = noUnicodeHeaders
	p.exchanges = []string{"1.0/binary", "1.0/structured", "1.0/batch", "0.3/binary", "0.3/structured", "0.3/batch"}
	exchangeAll(t, p)
}

func TestInteropPython(t *testing.T) {
	t.Parallel()
	p := startPeer(t, tools+"python/bin/python", "python/peer.py")
	p.exchanges = []string{"1.0/binary", "1.0/structured", "0.3/binary", "0.3/structured"}
	exchangeAll(t, p)
}
