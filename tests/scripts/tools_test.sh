#!/bin/bash
# The test runner and the include rule: a fault in either would hide other faults.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR

top=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fake() {
    printf '#!/bin/sh\n%s\n' "$2" >"$work/$1"
    chmod +x "$work/$1"
}

case_that() {
    echo "echo '[ RUN      ] a'; echo '[ $1 ] a'"
}

fake cases_test "$(case_that '      OK'); $(case_that ' SKIPPED'); $(case_that ' FAILED '); exit 1"
fake leak_test "$(case_that '      OK'); exit 23"
fake empty_test true
fake hang_test.sh 'sleep 600'
fake pass_test.sh true
fake skip_test.sh 'echo no moon; exit 77'
TEST_TIME_LIMIT=3 python3 -m tools.run_tests "$work"/*_test* >"$work/log" && false
test "$(tail -n 1 "$work/log")" = "3 passed, 4 failed, 2 skipped"
grep -q 'no moon' "$work/log"
python3 -m tools.run_tests "$work/pass_test.sh"

cd "$work"
mkdir analyze collect format rules tests

may_include() {
    echo "#include $2" >"$1/file.c"
    "$top/tools/check-includes" "$1/file.c"
}

may_include analyze '"rules/acct.h"'
may_include format '<sqlite3.h>'
may_include tests '<elfutils/libdwfl.h>'
may_include collect '"rules/acct.h"' && false
may_include rules '"format/error.h"' && false
may_include analyze '<sqlite3.h>' && false
may_include analyze '"../collect/ring.h"' && false
exit 0
