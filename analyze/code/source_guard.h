/* Decides which files may be read as source.
 *
 * An experiment or a binary may be somebody else's, and can name any path. What is read is printed,
 * or stored in a file that is meant to be passed on. */
#pragma once

#include "analyze/model/profile.h"

/* Whether `path`, which has no symbolic links, is named like a source file, and may be read by
 * whichever other users own `object` and its experiment. */
bool source_guard_allows(const Profile *profile, Id object, const char *path);
