#!/usr/bin/env bash
# Installs m2m outside the checkout, from a wheel and from a git URL, and runs the demo from each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python
uv=$root/.venv/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

demo_from() {
    "$uv" venv -q --python "$python" "$1"
    "$uv" pip install -q --python "$1" --constraint "$root/requirements.lock" "$2"
    "$1/bin/m2m" demo --out "$1-demo" >"$1.log" 2>&1 || { cat "$1.log"; exit 1; }
    test -s "$1-demo/out/pr-body.md"
    "$1/bin/m2m" --version
}

"$uv" build -q --python "$python" --out-dir dist "$root"
demo_from wheel dist/*.whl
# This one has only what is committed.
demo_from git "m2m @ git+file://$root@$(git -C "$root" rev-parse HEAD)"
