/* drilldown.out: the figures, callers and callees of each function that a verdict finds at fault.
 */
#pragma once

#include "analyze/acct/profile_source.h"
#include "rules/verdict.h"

/* Empty if there is no such function. The caller frees it. */
char *drilldown_text(const Verdict *verdict, const ProfileSource *source);
