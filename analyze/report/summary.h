/* The few lines about an experiment that go above the default report. */
#pragma once

#include "analyze/report.h"

void summary_print_brief(const Request *request);
