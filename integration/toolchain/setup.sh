#!/usr/bin/env bash
# Installs the compilers that the plugin is tested under: Debian's protoc, which
# predates editions, a current protoc from conda-forge, and buf.
set -euo pipefail
tools=$(cd "$(dirname "$0")/../.." && pwd)/.tools

if [ ! -x /usr/bin/protoc ] || [ ! -f /usr/include/google/protobuf/descriptor.proto ]; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo apt-get install -y -qq protobuf-compiler libprotobuf-dev >/dev/null
fi
[ -x "$tools/protoc/bin/protoc" ] || micromamba create -y -q -p "$tools/protoc" -c conda-forge libprotobuf=7.35.1
[ -x "$tools/buf/node_modules/.bin/buf" ] || npm install --silent --no-audit --no-fund --prefix "$tools/buf" @bufbuild/buf@1.76.0

# The RPC plugins that may run on the same file as ours.
[ -x "$tools/rpc/protoc-gen-go-grpc" ] || GOBIN=$tools/rpc go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
[ -x "$tools/rpc/protoc-gen-connect-go" ] || GOBIN=$tools/rpc go install connectrpc.com/connect/cmd/protoc-gen-connect-go@v1.21.1
