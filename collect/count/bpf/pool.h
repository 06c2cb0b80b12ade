/* Counters on every CPU, which all recorders on the machine share.
 *
 * An event's counters sit in a BPF map that is named after the event. A recorder looks for that
 * name before it makes the map. Nothing is pinned: the map and its counters end with the last
 * recorder that holds it, however that one ends. */
#pragma once

#include "collect/event.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* The descriptor of a perf event array with the event's counter on each CPU, or -1. A `pinned`
 * counter is never multiplexed: it counts all the time, or else cannot be read. */
int pool_acquire(const Event *event, bool pinned, GError **error);

/* Sets the error for an errno from the bpf system call. */
bool pool_refusal(GError **error, int code);
