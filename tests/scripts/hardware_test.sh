#!/bin/bash
# The tests that `make test-emulated` runs, on this machine's own PMU.
set -euo pipefail

build=$(realpath "$BUILD")
tests=$PWD/tests/hardware
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
cd "$results"

if ! refusal=$("$build/rec" -e cycles:u,instructions:u -- true 2>&1); then
    echo "$refusal"
    exit 77
fi
PATH=$build:$build/hardware:$PATH "$tests/record.sh" 10
"$tests/check.py" "$build/ana" .
