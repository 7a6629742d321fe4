#!/bin/sh
# Installs Debian's kcat, which the benchmark of cectl tail runs beside it.
set -eu
command -v kcat >/dev/null && exit 0
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends kcat
