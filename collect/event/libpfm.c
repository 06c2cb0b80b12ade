/* The events of particular processors, in libpfm4's spelling: [PMU::]EVENT[:MASK...]. */
#include "collect/event/sources.h"

#include <string.h>

/* libpfm4's own copy of the kernel's header would clash with the real one. */
#define __PERFMON_PERF_EVENT_H__ /* NOLINT(*-reserved-identifier,cert-dcl*) */
#include <perfmon/pfmlib_perf_event.h>

Lookup libpfm_lookup(Event *event, const char *name, GError **error)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof encoding};
    if (pfm_initialize() != PFM_SUCCESS)
        return LOOKUP_UNKNOWN;
    int status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
                                           PFM_OS_PERF_EVENT_EXT, &encoding);
    if (status == PFM_ERR_NOTFOUND)
        return LOOKUP_UNKNOWN;
    if (status != PFM_SUCCESS)
        return error_usage(error, "event %s: %s; rec --list-events shows the forms that work", name,
                           pfm_strerror(status));
    if (attr.freq)
        return error_usage(error,
                           "event %s: events are sampled at a fixed period=, not at a freq=", name);

    event->attr = attr;
    event->levels_given = attr.exclude_user || attr.exclude_kernel;
    return event_select(event, attr.type, attr.config);
}

static void visit_event(const pfm_event_info_t *event, NameVisitor *visit, void *data)
{
    bool has_masks = false;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        g_autofree char *name = g_strjoin(":", event->name, mask.name, NULL);
        visit(name, mask.desc, data);
        has_masks = true;
    }
    if (!has_masks)
        visit(event->name, event->desc, data);
}

void libpfm_names(NameVisitor *visit, void *data)
{
    if (pfm_initialize() != PFM_SUCCESS)
        return;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int i = pmu.first_event; i != -1; i = pfm_get_event_next(i)) {
            pfm_event_info_t event = {.size = sizeof event};
            if (pfm_get_event_info(i, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS)
                visit_event(&event, visit, data);
        }
    }
}
