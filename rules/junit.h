/* A verdict as JUnit XML, which CI servers display. The caller frees each string. */
#pragma once

#include "rules/verdict.h"

/* A test case for each cell, and one for each other check that failed. */
char *junit_verdict(const Verdict *verdict, const char *name);

/* A suite of one error, for a run that could compare nothing. */
char *junit_error(const char *message, const char *name);
