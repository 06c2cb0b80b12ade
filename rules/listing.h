/* A function listing, as `gprofng display text -functions` prints it, as a source of values. */
#pragma once

#include "rules/source.h"

typedef struct Listing Listing;

/* Compiler-made parts are added to their functions, but for those that `rules` name themselves. */
Listing *listing_parse(Input *input, const Ruleset *rules, GError **error);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* Hands over a callers-callees report, which the source needs in order to tell calls. */
void listing_take_calls(Listing *listing, Input *report);

Source *listing_source(Listing *listing);
