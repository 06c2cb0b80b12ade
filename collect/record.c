#include "collect/record.h"

#include <time.h>

typedef struct {
    uint64_t event;
    uint32_t pid, tid;
    int64_t time;
} SampleHead;

typedef struct {
    uint32_t pid, tid;
    int64_t time;
    uint64_t event;
} Trailer;

void record_configure(struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr->sample_id_all = true;
    attr->use_clockid = true;
    attr->clockid = CLOCK_MONOTONIC;
}

static const SampleHead *head_of(const struct perf_event_header *header)
{
    return (const SampleHead *)(header + 1);
}

static const Trailer *trailer_of(const struct perf_event_header *header)
{
    return (const Trailer *)((const char *)header + header->size) - 1;
}

int64_t record_time(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? head_of(header)->time : trailer_of(header)->time;
}

Record record_parse(const struct perf_event_header *header, int cpu)
{
    bool sample = header->type == PERF_RECORD_SAMPLE;
    const SampleHead *head = head_of(header);
    const Trailer *trailer = trailer_of(header);
    return (Record){
        .type = header->type,
        .misc = header->misc,
        .cpu = cpu,
        .pid = (pid_t)(sample ? head->pid : trailer->pid),
        .tid = (pid_t)(sample ? head->tid : trailer->tid),
        .time = record_time(header),
        .event = sample ? head->event : trailer->event,
        .body = sample ? head + 1 : head,
        .size = header->size - sizeof *header - sizeof *head,
    };
}

SampleBody record_sample(const Record *record, SampleLayout layout)
{
    SampleBody body = {0};
    const uint64_t *word = record->body;
    if (layout.kernel_chain) {
        body.kernel_count = *word++;
        body.kernel = word;
        word += body.kernel_count;
        for (; body.kernel_count && *body.kernel >= PERF_CONTEXT_MAX; body.kernel_count--)
            body.kernel++;
    }
    uint64_t abi = *word++;
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return body;
    body.registers = word;
    body.is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    word += layout.registers;
    body.stack_size = *word++;
    body.stack = (const uint8_t *)word;
    return body;
}
