/* The places that event names come from. Only this folder includes it. */
#pragma once

#include "collect/event.h"

/* Periods are primes, so that samples do not fall into step with a loop. */
enum {
    PERIOD_EVERY = 1,
    PERIOD_SOFTWARE = 101,
    PERIOD_RARE = 10007,
    PERIOD_COMMON = 200003,
    PERIOD_CLOCK = 1003001,
    PERIOD_CYCLES = 2000003,
};

typedef enum {
    LOOKUP_FAILED, /* the name is this source's, and wrong: there is an error */
    LOOKUP_FOUND,
    LOOKUP_UNKNOWN,
} Lookup;

/* Each fills in `event` from a name that has neither terms nor modifiers. */
Lookup generic_lookup(Event *event, const char *name, GError **error);
Lookup breakpoint_lookup(Event *event, const char *name, GError **error);
Lookup pmu_lookup(Event *event, const char *name, GError **error);
Lookup tracepoint_lookup(Event *event, const char *name, GError **error);
Lookup libpfm_lookup(Event *event, const char *name, GError **error);

/* Each calls `visit` with the names that it knows. A description may be empty. */
typedef void NameVisitor(const char *name, const char *description, void *data);
void generic_names(NameVisitor *visit, void *data);
void pmu_names(NameVisitor *visit, void *data);
void tracepoint_names(NameVisitor *visit, void *data);
void libpfm_names(NameVisitor *visit, void *data);

/* Applies one term of PMU/TERM,.../: an event that the PMU names, or FIELD[=VALUE]. */
bool pmu_apply_term(Event *event, const char *pmu, const char *term, GError **error);

/* Makes `event` count this, with the role and the period that suit it. Returns LOOKUP_FOUND. */
Lookup event_select(Event *event, uint32_t type, uint64_t config);

/* Aims a breakpoint. Unless its length was given, it watches as much of `size` bytes as it can. */
void breakpoint_place(Event *event, uint64_t address, uint64_t size);

/* Reads a whole decimal or 0x number. */
bool event_parse_number(const char *text, uint64_t *number);

/* Sets the error for a name that no source knows, with the nearest that one does. */
bool event_unknown(const char *name, GError **error);
