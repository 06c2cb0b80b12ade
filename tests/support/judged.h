/* Judges files that are in memory, for the unit tests and the fuzzers of the rules layer. */
#pragma once

#include "rules/junit.h"
#include "rules/listing.h"
#include "rules/results.h"

#include <string.h>

typedef struct {
    const char *acct, *rules, *listing, *calls; /* `rules` and `calls` may be NULL */
    Terms terms;
} Files;

typedef struct {
    int status;
    char *message;                                /* the summary, or the error */
    char *table, *discrepancies, *script, *junit; /* NULL after an error */
} Judged;

static inline void judged_clear(Judged *judged)
{
    g_free(judged->message);
    g_free(judged->table);
    g_free(judged->discrepancies);
    g_free(judged->script);
    g_free(judged->junit);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Judged, judged_clear)

static inline Input *judged_input(const char *name, const char *text, Status status)
{
    return input_new(name, text ? text : "", text ? strlen(text) : 0, status, NULL);
}

static inline Judged judge_files(Files files)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Input) acct_input = judged_input("p.acct", files.acct, STATUS_UNREADABLE);
    g_autoptr(Input) rules_input = judged_input("rules.txt", files.rules, STATUS_WRONG_RULE);
    g_autoptr(Input) listing_input = judged_input("p.list", files.listing, STATUS_UNREADABLE);
    g_autoptr(Ruleset) rules = ruleset_new();
    g_autoptr(Acct) acct = acct_parse(acct_input, 0, &error);
    g_autoptr(Listing) listing = acct && ruleset_parse(rules, rules_input, &error)
                                     ? listing_parse(listing_input, rules, &error)
                                     : NULL;
    if (listing)
        listing_take_calls(listing, judged_input("calls", files.calls, STATUS_CALLERS));
    g_autoptr(Verdict) verdict =
        listing ? verdict_new(acct, rules, listing_source(listing), &files.terms, &error) : NULL;
    if (!verdict)
        return (Judged){.status = error->code, .message = g_strdup(error->message)};
    return (Judged){
        .status = verdict->status,
        .message = results_summary(verdict),
        .table = results_table(verdict),
        .discrepancies = results_discrepancies(verdict),
        .script = results_script(verdict),
        .junit = junit_verdict(verdict, "suite"),
    };
}
