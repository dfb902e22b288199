"""The machinery of `m2m fix`. The kinds of fix are in `m2m.codemod.fixes`."""
