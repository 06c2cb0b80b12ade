#!/bin/sh
# usage: record.sh [SCALE]
#
# Records, into the current folder, the experiments that check.py judges. It finds the programs on
# PATH, and needs no more than an emulated machine has. SCALE lengthens the sampled runs and their
# periods, for a real processor.
scale=${1:-1}

record() {
    name=$1
    shift
    rec -o "$name.db" "$@" >"$name.log" 2>&1 || echo "rec exited with $?" >>"$name.log"
}

record empty --count -e cycles:u,instructions:u -- known loop 00000001
record loop --count -e cycles:u,instructions:u -- known loop 20000001

record family --count --per-thread -e instructions:u -- sh -c 'known loop 5000000; known loop 10000000; :'

# More than any PMU has counters for.
crowd=instructions/name=crowd0/u
for n in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19; do
    crowd=$crowd,instructions/name=crowd$n/u
done
record crowd --count -e "$crowd" -- known loop 100000000
record summed --count -e instructions/name=plain/u,instructions/name=summed/ub -- known loop 20000000

record shares -e "cycles/period=${scale}00003/u" -- known shares "${scale}0000000"
record frames -e "cycles/period=${scale}00003/u" -- known frames "${scale}0000000"
record fence -e "cycles/period=${scale}00003/u" -- fence -t "${scale}e-1" -o fence.acct main
record synprog -e "cycles/period=$((scale * 500009))/" -- synprog -t "$((scale * 3))e-2" \
    integer library floating shallow deep callers tail inlined outlined signal
record waits -- synprog -t 0.1 -o waits.acct sleep

record probe-forward --probe measured -e cycles:u,instructions:u -- known calls 50000
record probe-backward --probe measured -e instructions:u,cycles:u -- known calls 50000
record probe-faults --probe touch -e page-faults -- probed threads 50
record probe-tail --probe tail -e mem:watched:w -- probed shapes 10

ana shares.db --format json >shares.json
ana frames.db --lines --format json >frames-lines.json
ana shares.db --disasm spin >spin.txt 2>&1
