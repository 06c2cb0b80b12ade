#!/bin/bash
# The tests that `make test-emulated` runs, on this machine's own PMU.
set -euo pipefail

programs=$(realpath "$BUILD")
tests=$PWD/tests/hardware
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
cd "$results"

if ! refusal=$("$programs/rec" -e cycles:u,instructions:u -- true 2>&1); then
    echo "$refusal"
    exit 77
fi
PATH=$programs:$programs/hardware:$PATH "$tests/record.sh" 10
"$tests/check.py" "$programs/ana" .
