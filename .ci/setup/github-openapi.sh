#!/bin/sh
# GitHub's OpenAPI description, which the tests check the fake GitHub's traffic against.
set -eu
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
[ -s "$tools/github-openapi.json" ] && exit 0
mkdir -p "$tools"
scratch=$(mktemp -d "$tools/openapi.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
npm pack --silent @octokit/openapi@24.0.0 >/dev/null
echo "947ca03fcac48ad091aced18dae7a94ad1a75ebcdfa5d6f82dd80b3711e37c8a  octokit-openapi-24.0.0.tgz" | sha256sum -c --quiet
tar -xzf octokit-openapi-24.0.0.tgz package/generated/api.github.com.json
mv package/generated/api.github.com.json "$tools/github-openapi.json"
