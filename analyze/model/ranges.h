/* Ranges of code between labels or addresses, as a way of grouping sites for a tally. */
#pragma once

#include "analyze/model/profile.h"

/* Keys for tally_new, which the caller frees: key N is from `texts[N - 1]` up to `texts[N]`, and
 * a site outside them all has key 0. `texts` ends with NULL. Each is a symbol or an address as
 * linked, in ascending order within one object, which any of them may name with @OBJECT. */
Id *range_keys_new(const Profile *profile, const char *const *texts, GError **error);
