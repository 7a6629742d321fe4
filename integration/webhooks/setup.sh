#!/bin/sh
# Installs the Standard Webhooks library for Python into .tools/webhooks.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
dir=$here/../../.tools/webhooks

cmp -s "$here/requirements.txt" "$dir/installed" && exit
rm -rf "$dir"
python3 -m venv "$dir"
"$dir/bin/pip" install --quiet --disable-pip-version-check --requirement "$here/requirements.txt"
cp "$here/requirements.txt" "$dir/installed"
