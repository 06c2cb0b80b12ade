/* The few lines about an experiment that go above the default report. */
#pragma once

#include "analyze/report.h"

/* A new string, safe to print. */
char *summary_brief(const Request *request);
