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
run() {
    PATH=$programs:$programs/hardware:$PATH timeout 100 "$tests/record.sh" 10 &&
        "$tests/check.py" "$programs/ana" .
}

if run >verdicts 2>&1; then
    cat verdicts
elif "$tests/is-virtual"; then
    echo "a hypervisor's PMU may drop interrupts or count the host's work, so these prove nothing:"
    cat verdicts
    exit 77
else
    cat verdicts
    exit 1
fi
