#!/bin/sh
# Installs Debian's PostgreSQL and PgBouncer, and conda-forge's PostgreSQL 18 as .tools/postgres18.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
tools=$here/../../.tools

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
if ! ls /usr/lib/postgresql/*/bin/postgres /usr/sbin/pgbouncer >/dev/null 2>&1; then
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql pgbouncer
fi

[ -x "$tools/postgres18/bin/postgres" ] && exit 0
mkdir -p "$tools"
if [ -n "$sudo" ]; then
	micromamba create -y -q -p "$tools/postgres18" -c conda-forge postgresql=18
else
	# The server refuses to run as root, and another user may be unable to enter root's checkout.
	prefix=/opt/protoc-gen-cloudevents/postgres18
	[ -x "$prefix/bin/postgres" ] || micromamba create -y -q -p "$prefix" -c conda-forge postgresql=18
	ln -sfn "$prefix" "$tools/postgres18"
fi
