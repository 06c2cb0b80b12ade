#!/bin/sh
# Records and judges the self-timing programs of gprofng's test suite, which nobody here wrote.
# Arguments, such as --strict, go to ana. FULL=1 runs every phase, for a minute in all, and
# OPTIMISE replaces -O0.
set -eu

bin=$(realpath "${BUILD:-build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tools/gnu-suite "$work"
cd "$work/gprofng.display"
export SP_COLLECTOR_TEST_TIMER=0.25
phases=icpu.md.cpu.rec.recd.dousl.fitos.tco.b.uf.sig.so.sx.uwdc job="-j lock_global"
if [ -n "${FULL:-}" ]; then
    SP_COLLECTOR_TEST_TIMER=0.5 phases="" job=""
fi

# Their own makefiles build them. -w, as they predate today's warnings.
build() {
    env -u MAKEFLAGS -u MFLAGS make -s -C "$1" CFLAGS="-g -w ${OPTIMISE:--O0}" "$1" >/dev/null
}

# A program that ran too briefly to be wrong would pass, so the same file with one row's CPU time
# raised by a second must fail.
judge() (
    cd "$1"
    program=$1 row=$2 arguments=$3
    shift 3
    # shellcheck disable=SC2086 # several words
    "$bin/rec" -q -- "./$program" $arguments >log 2>&1 || { cat log; exit 1; }
    "$bin/ana" exp.db --acct "$program.acct" "$@"
    awk -v row="$row" '$NF == row { $3 += 1 } 1' "$program.acct" >wrong.acct
    status=0
    "$bin/ana" exp.db --acct wrong.acct "$@" >/dev/null || status=$?
    [ "$status" -eq 84 ] && grep -qx "$row/ Cpu" discrepancy.out
)

build synprog
build mttest
judge synprog cputime "$phases" "$@"
judge mttest lock_global "-t 2 -b 2 $job" "$@"
