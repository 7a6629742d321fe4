//go:build interop

package toolchain_test

import (
	"path/filepath"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/scratch"
)

func TestInteropServicesCompileBesideGRPCAndConnect(t *testing.T) {
	m := workspace(t, "integration/toolchain/testdata/rpc")
	plugins := filepath.Join(scratch.Root(), ".tools/rpc")
	protoc := func(args ...string) {
		m.Run(currentProtoc, append(args, "-I.", "-Iinclude", "billing.proto",
			"--plugin="+filepath.Join(plugins, "protoc-gen-go-grpc"), "--plugin="+filepath.Join(plugins, "protoc-gen-connect-go"))...)
	}
	const here = "paths=source_relative:."
	protoc("--go_out="+here, "--cloudevents_out="+here, "--go-grpc_out="+here, "--connect-go_out="+here)
	m.Go("get", "google.golang.org/grpc@v1.86.0", "connectrpc.com/connect@v1.21.1")
	m.Go("build", "-mod=mod", ".", "./billingconnect")

	// Connect can also write into the package itself. Its client then has the name of gRPC's, so that one has to go.
	m.Run("rm", "-r", "billingconnect", "billing_grpc.pb.go")
	m.Write("names.go", "package billing\n\nvar _, _ = RegisterBillingEventHandler, NewBillingHandler\n")
	protoc("--connect-go_out=package_suffix," + here)
	m.Go("build", "-mod=mod", ".")
}
