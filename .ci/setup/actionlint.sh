#!/bin/sh
# Puts actionlint in .tools/bin, with shellcheck, which it runs on every `run:` step.
set -eu
tools=$(cd "$(dirname "$0")/../.." && pwd)/.tools
if command -v actionlint >/dev/null || [ -x "$tools/bin/actionlint" ]; then
    exit 0
fi

mkdir -p "$tools/bin"
if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$tools/actionlint" --channel conda-forge actionlint=1.7.12 shellcheck
    ln -sf ../actionlint/bin/actionlint ../actionlint/bin/shellcheck "$tools/bin/"
else
    GOBIN="$tools/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
fi
