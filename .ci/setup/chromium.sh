#!/bin/sh
# Debian's Chromium, for the tests of report.html. A browser that is already there will do.
set -eu
if command -v chromium >/dev/null || command -v google-chrome >/dev/null; then
  exit 0
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium >/dev/null
