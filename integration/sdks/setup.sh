#!/bin/sh
# Installs the official SDKs for Java, JavaScript and Python into .tools/sdks.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
tools=$here/../../.tools/sdks

# install runs a command unless the list of packages that it installs is unchanged.
install() {
	list=$here/$1/$2 dir=$tools/$1
	shift 2
	cmp -s "$list" "$dir/installed" && return
	rm -rf "$dir"
	mkdir -p "$dir"
	"$@"
	cp "$list" "$dir/installed"
}

java_sdk() {
	mvn --quiet --batch-mode --file "$list" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory="$dir"
}

javascript_sdk() {
	xargs npm install --prefix "$dir" --silent --no-audit --no-fund --ignore-scripts --save-exact <"$list"
}

python_sdk() {
	python3 -m venv "$dir"
	"$dir/bin/pip" install --quiet --disable-pip-version-check --requirement "$list"
}

install java pom.xml java_sdk
install javascript packages.txt javascript_sdk
install python requirements.txt python_sdk
