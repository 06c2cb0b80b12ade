/* A sampled program's memory segments, from an occasional reading of its smaps.
 *
 * The kernel walks the page tables to write that file, so a program is read ever less often as it
 * ages, and all readings together take a small share of one CPU. A program that is never read still
 * gets the segments that its ELF files describe. */
#pragma once

#include "collect/segments.h"
#include "collect/unwind/space.h"

#include <sys/types.h>

/* Times are the experiment's. */
typedef struct {
    Segments *segments;
    int64_t began, due;
    bool has_read;
} Survey;

void survey_init(Survey *survey, Writer *writer, Id process, int64_t time);
void survey_clear(Survey *survey);

/* Takes a reading, and returns the time before which no survey should take another. */
int64_t survey_read(Survey *survey, pid_t pid, const Space *space, int64_t time);

/* Adds what the code in `space` tells, for a program that has ended. */
void survey_complete(Survey *survey, const Space *space);
