//go:build interop

package contract_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

func commitAll(m *scratch.Module) {
	m.Run("git", "add", ".")
	m.Run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "-qm", "step")
}

func TestInteropWorkspacesAndImagesAgreeWithBuf(t *testing.T) {
	t.Parallel()
	buf := tool("buf/node_modules/.bin/buf")
	for name, config := range workspaceConfigs {
		t.Run(name, func(t *testing.T) {
			m := scratch.New(t)
			writeWorkspace(m, "api", config)
			m.Run(m.Plugin(), "include", "api/lib")
			want := describe(t, m, "markdown", "api")
			for _, args := range []string{
				"image.binpb", "image.json", "image.json.gz", "small.json --exclude-imports", "set.binpb --as-file-descriptor-set",
			} {
				m.Run(buf, strings.Fields("build api -o "+args)...)
				if got := describe(t, m, "markdown", strings.Fields(args)[0]); !bytes.Equal(got, want) {
					t.Errorf("buf build -o %s gives\n%s\nand the workspace\n%s", args, got, want)
				}
				if name != "v2" {
					break // The formats of an image do not depend on the configuration.
				}
			}
		})
	}
}

func TestInteropAnImageSaysWhichFilesAreImports(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	writeWorkspace(m, "api", workspaceConfigs["v2"])
	m.Run(m.Plugin(), "include", "api/lib")
	for _, image := range []string{"image.binpb", "image.json"} {
		m.Run(tool("buf/node_modules/.bin/buf"), "build", "api/proto", "-o", image)
		if got := describe(t, m, "markdown", image); bytes.Contains(got, []byte("Paid")) || !bytes.Contains(got, []byte("Ordered")) {
			t.Errorf("%s gives\n%s", image, got)
		}
	}
}

func TestInteropBreakingInAWorkspaceAgainstARevision(t *testing.T) {
	t.Parallel()
	for name, config := range workspaceConfigs {
		t.Run(name, func(t *testing.T) {
			m := scratch.New(t)
			m.Run("git", "init", "-q")
			writeWorkspace(m, "api", nil)
			commitAll(m)
			writeWorkspace(m, "api", config)
			commitAll(m)
			expect(t, m, "api", "breaking --against git:HEAD proto", 0, "")
			m.Write("api/lib/money.proto", strings.Replace(moneySchema, "int64", "string", 1))
			for _, line := range []string{"git:HEAD proto", "git:HEAD .", "git:HEAD proto/shop", "git:HEAD~1 proto"} {
				expect(t, m, "api", "breaking --against "+line, 1, "lib/money.proto:4:17: error: Money.cents changed type")
			}
			expect(t, m, ".", "breaking --format github --against git:HEAD .", 1, "::error file=api/lib/money.proto,line=4")
		})
	}
}

func TestInteropBreakingAgainstACommittedDescriptorSet(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	m.Run("git", "init", "-q")
	m.Write("proto/money.proto", moneySchema)
	m.Write("set.binpb", string(descriptorSetOf(t, m, "proto")))
	commitAll(m)
	m.Write("proto/money.proto", strings.Replace(moneySchema, `"paid"`, `"settled"`, 1))
	m.Write("set.binpb", string(descriptorSetOf(t, m, "proto")))
	expect(t, m, ".", "breaking --against git:HEAD set.binpb", 1, "[event-type-changed]")
}

// No registry is asked: the buf on the PATH is a script, which has the real one build a workspace of local modules.
func TestInteropRemoteDependenciesComeFromBuf(t *testing.T) {
	m, bin := scratch.New(t), t.TempDir()
	m.Run("git", "init", "-q")
	m.Write("api/buf.yaml", "version: v2\ndeps: [buf.example/acme/types]\n")
	m.Write("api/price.proto", priceSchema)
	commitAll(m)
	m.Write("local/buf.yaml", "version: v2\n")
	m.Write("local/google/type/money.proto", googleMoneySchema)
	installBuf := func(script string) {
		if err := os.WriteFile(filepath.Join(bin, "buf"), []byte("#!/bin/sh\n"+script), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))

	installBuf(fmt.Sprintf(`test -f buf.yaml && cd %q && exec %q "$@"`, filepath.Join(m.Dir, "local"), tool("buf/node_modules/.bin/buf")))
	expect(t, m, ".", "describe --format markdown api", 0, "`units`")
	expect(t, m, ".", "breaking --against git:HEAD api", 0, "")

	installBuf("echo 'you are not logged in' >&2; exit 1")
	expect(t, m, ".", "describe --format markdown api", 2,
		"`buf build api`, which fetches the workspace's dependencies, failed: exit status 1: you are not logged in")
}

func TestInteropAModuleThatIsALinkIsComparedWithGit(t *testing.T) {
	t.Parallel()
	m := scratch.New(t)
	writeWorkspace(m, "elsewhere", nil)
	m.Write("api/buf.yaml", workspaceConfigs["v2"]["buf.yaml"])
	m.Run("ln", "-s", "../elsewhere/proto", "../elsewhere/lib", "api")
	m.Run("git", "init", "-q")
	commitAll(m)
	m.Write("elsewhere/proto/shop/order.proto", tightenedSchema)
	expect(t, m, ".", "breaking --against git:HEAD api", 1, "api/proto/shop/order.proto:8:3: error: Ordered.code")
}
