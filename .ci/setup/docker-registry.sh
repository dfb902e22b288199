#!/bin/sh
# Puts Debian's docker-registry in .tools/bin. The package is unpacked, not installed, because installing it
# starts a service that listens on every interface.
set -eu
tools=$(cd "$(dirname "$0")/../.." && pwd)/.tools
if command -v docker-registry >/dev/null || [ -x "$tools/bin/docker-registry" ]; then
    exit 0
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
if ! apt-get download -qq docker-registry 2>/dev/null; then
    if [ "$(id -u)" = 0 ]; then apt-get update -qq; else sudo apt-get update -qq; fi
    apt-get download -qq docker-registry
fi
dpkg-deb --extract docker-registry_*.deb .
mkdir -p "$tools/bin"
mv usr/bin/docker-registry "$tools/bin/"
