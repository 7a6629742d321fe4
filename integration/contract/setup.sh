#!/bin/sh
# Installs the official AsyncAPI parser into .tools/asyncapi.
set -eu
parser=@asyncapi/parser@3.6.6
tools=$(cd "$(dirname "$0")/../.." && pwd)/.tools/asyncapi

[ "$(cat "$tools/installed" 2>/dev/null)" = "$parser" ] && exit 0
mkdir -p "$tools"
npm install --prefix "$tools" --silent --no-audit --no-fund --ignore-scripts --save-exact "$parser"
echo "$parser" >"$tools/installed"
