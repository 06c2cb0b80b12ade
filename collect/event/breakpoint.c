/* Hardware breakpoints: mem:ADDRESS or mem:SYMBOL, then [/LENGTH][:ACCESS]. */
#include "collect/event/sources.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

static uint32_t parse_access(const char *text)
{
    if (!text || g_str_equal(text, "rw") || g_str_equal(text, "wr"))
        return HW_BREAKPOINT_RW;
    if (g_str_equal(text, "r"))
        return HW_BREAKPOINT_R;
    if (g_str_equal(text, "w"))
        return HW_BREAKPOINT_W;
    return g_str_equal(text, "x") ? HW_BREAKPOINT_X : HW_BREAKPOINT_EMPTY;
}

void breakpoint_place(Event *event, uint64_t address, uint64_t size)
{
    struct perf_event_attr *attr = &event->attr;
    attr->bp_addr = address;
    if (attr->bp_len)
        return;
    /* For code x86-64 demands 8, and aarch64 takes any length to mean 4. Data must be aligned. */
    attr->bp_len = HW_BREAKPOINT_LEN_8;
    while (attr->bp_type != HW_BREAKPOINT_X &&
           (attr->bp_len > MAX(size, 1) || address % attr->bp_len))
        attr->bp_len /= 2;
}

Lookup breakpoint_lookup(Event *event, const char *name, GError **error)
{
    if (!g_str_has_prefix(name, "mem:"))
        return LOOKUP_UNKNOWN;
    g_autofree char *place = g_strdup(name + strlen("mem:"));
    char *access = strrchr(place, ':');
    if (access && access > place && access[-1] != ':')
        *access++ = '\0';
    else
        access = NULL;
    char *length_text = strchr(place, '/');
    if (length_text)
        *length_text++ = '\0';

    struct perf_event_attr *attr = &event->attr;
    uint64_t address = 0, length = 0;
    event_select(event, PERF_TYPE_BREAKPOINT, 0);
    event->default_period = PERIOD_EVERY;
    attr->bp_type = parse_access(access);
    if (!*place || attr->bp_type == HW_BREAKPOINT_EMPTY ||
        (length_text && !event_parse_number(length_text, &length)) ||
        (g_ascii_isdigit(*place) && !event_parse_number(place, &address)))
        return error_usage(error,
                           "event %s: a breakpoint is mem:SYMBOL or mem:ADDRESS, then "
                           "perhaps /LENGTH, then :r, :w, :rw or :x",
                           name);
    attr->bp_len = length;
    if (!g_ascii_isdigit(*place))
        event->watched_symbol = g_steal_pointer(&place);
    else
        breakpoint_place(event, address, HW_BREAKPOINT_LEN_4);
    return LOOKUP_FOUND;
}
