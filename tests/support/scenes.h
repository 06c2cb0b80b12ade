/* Runs the scenes of tests/programs/scenes.c under rec, and asks what was recorded. */
#pragma once

#include "tests/support/sandbox.h"

/* The CPU time of a function that spins, and how far a profile may be from it. */
#define SCENE_WORK 0.2
#define SCENE_SLACK 0.025

/* Builds ./scenes. */
void scene_build(Sandbox *box, const char *flags);

/* Records `scenes ARGUMENTS` into exp.db, and checks that no sample was lost and that the total is
 * the kernel's. Returns what it printed. */
const char *scene_record(Sandbox *box, const char *options, const char *arguments);

/* The CPU seconds of exp.db's folded stacks that match a glob. */
double scene_seconds(Sandbox *box, const char *glob);

/* A field of exp.db's summary. */
double scene_summary(Sandbox *box, const char *field);

#define assert_scene_work(box, glob) assert_near(scene_seconds(box, glob), SCENE_WORK, SCENE_SLACK)
