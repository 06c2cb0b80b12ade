#include "tests/fuzz/judge.h"

FUZZ_JUDGE(rules)
