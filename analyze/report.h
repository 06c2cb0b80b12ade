/* A report or an export is one file that defines a Report, and one line in analyze/reports.def.
 *
 * It reads the request's profile, which is already filtered, and fills a table for request_print or
 * writes to request_stream. Remarks for the user go to g_message, and progress to g_info. */
#pragma once

#include "analyze/model/profile.h"
#include "analyze/table/table.h"
#include "format/output.h"

typedef struct {
    const char *name;     /* without the dashes */
    const char *argument; /* as --help names it; NULL if it takes none */
    const char *help;
} Option;

typedef enum {
    REPORT_LINES = 1 << 0,               /* needs the file and line of each site */
    REPORT_NO_INLINES = 1 << 1,          /* has no use for inlined functions, so spare the DWARF */
    REPORT_EXPERIMENT_OPTIONAL = 1 << 2, /* the profile is NULL if no experiment is named */
    REPORT_EXPORT = 1 << 3,              /* chosen by --export NAME, and not by --NAME */
    REPORT_WRITES_ARGUMENT = 1 << 4,     /* its argument names the output, as -o does */
    REPORT_TAKES_FILES = 1 << 5, /* the files that follow it are more values of its option */
} ReportFlags;

typedef struct Request Request;

typedef struct {
    Option option;
    /* Options of its own, up to one without a name; or NULL. Reports may share one. If another
     * report's option is among them, giving both runs this report alone. */
    const Option *extras;
    ReportFlags flags;
    const char *mode; /* if not NULL, it is the default report for experiments of this mode */
    bool (*run)(Request *request, GError **error);
    /* If not NULL, called in place of `run` when the experiments cannot be loaded. */
    void (*refuse)(Request *request, const GError *cause);
} Report;

struct Request {
    const Report *report;
    const char *argument; /* of the report's option */
    const char *const *paths;
    Profile *profile;
    Naming naming;
    Filter filter;
    TableStyle style;
    int exit_code; /* for the report to set; if it fails and leaves this 0, the error decides */

    struct CommandLine *command_line;
    Output *output;
};

#define REPORT(name) extern const Report name;
#include "analyze/reports.def"
#undef REPORT

/* Whether an option was given; its last value, or NULL; and all its values, up to a NULL. */
bool request_has(const Request *request, const char *option);
const char *request_value(const Request *request, const char *option);
const char *const *request_values(const Request *request, const char *option);

/* Leaves `number` as it is if the option was not given. Negative numbers are refused. */
bool request_number(const Request *request, const char *option, double *number, GError **error);

/* The metric that --metric names, else the one that --sort does, else the main one. */
const Metric *request_metric(const Request *request, GError **error);

/* Another profile with the same naming and filter, for the caller to free. */
Profile *request_load(const Request *request, const char *const *paths, GError **error);

/* Standard output, or a file that takes the name given by -o once the report has succeeded. */
FILE *request_stream(const Request *request);

/* Prints a table as --format, --limit and --sort ask. Without --sort its order is kept. */
bool request_print(const Request *request, Table *table, GError **error);
