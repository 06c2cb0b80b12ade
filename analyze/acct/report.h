/* What --acct does besides printing, which --html does too when it is given --acct. */
#pragma once

#include "analyze/acct/judgement.h"

#define ACCT_OPTIONS                                                                     \
    JUDGEMENT_OPTIONS, {"out-dir", "DIR", "Write diff.out and the other results there"}, \
        {"history", "FILE", "Append the verdict to this SQLite file"},                   \
        {"label", "NAME", "The run's name in the history and in JUnit XML"},             \
    {                                                                                    \
        "junit", "FILE", "Write the verdict as JUnit XML"                                \
    }

/* Removes earlier results, and makes any failure the request's exit code. */
Judgement *acct_report_judge(Request *request, GError **error);

/* Writes the result files, and the history and JUnit XML if they were asked for. */
bool acct_report_keep(const Request *request, const Judgement *judgement, GError **error);

/* CI must see every failure, and the history every one that has a verdict's exit code. */
void acct_report_refuse(Request *request, const GError *cause);
