/* Inclusive sums of many sets of functions in one pass over the samples, each with an estimate of
 * its sampling error. doc/accuracy.md explains the estimate. */
#pragma once

#include "analyze/model/profile.h"
#include "rules/source.h"

/* Which of several numbered sets each stack belongs to. */
typedef struct Membership Membership;

Membership *membership_new(const Profile *profile);
void membership_free(Membership *membership);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Membership, membership_free)

/* A set gains the stacks that pass through a function or a site, or that have at least so many
 * frames outside the kernel. */
void membership_add_function(Membership *membership, Id function, unsigned set);
void membership_add_site(Membership *membership, Id site, unsigned set);
void membership_add_depth(Membership *membership, unsigned frames, unsigned set);

/* Fills a zeroed reading for each set from the selected samples, in the metric's own unit. Nothing
 * may be added afterwards. */
void membership_read(Membership *membership, const Metric *metric, Reading *readings,
                     unsigned set_count);
