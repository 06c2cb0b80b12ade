/* The columns that reports over a tally have in common: excl_M and incl_M for each metric M, and
 * ratios such as IPC where their events are there. Text shows the request's metric and the events.
 */
#pragma once

#include "analyze/model/tally.h"
#include "analyze/report.h"

typedef struct MetricColumns MetricColumns;

/* Adds the columns to the table. The table and the tally must outlive the result. */
MetricColumns *metric_columns_new(const Request *request, Table *table, Tally *tally,
                                  GError **error);
void metric_columns_free(MetricColumns *columns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricColumns, metric_columns_free)

/* Puts the cells of a key; those of key 0 are the totals. */
void metric_columns_put(const MetricColumns *columns, Id key);

/* The same from another tally. */
void metric_columns_put_from(const MetricColumns *columns, Tally *tally, Id key);

/* Sorts the table by the request's metric: exclusive, then inclusive. */
void metric_columns_sort(const MetricColumns *columns);

/* Adds one column, named `prefix` and the metric's name, of the type that suits its unit. */
TableColumn *metric_add_column(Table *table, const char *prefix, const Metric *metric);

/* Says under the table which events were multiplexed. metric_columns_new does so itself. */
void metric_note_scaling(Table *table, const Profile *profile);
