/* What `cluster` and `communities` share. */
#pragma once

#include <limits.h>

#include "session.h"

#define LABELS_OPTION                                                                                        \
    {                                                                                                        \
        OPTION(labels), OPTION_FILE,                                                                         \
            .value = "FILE[:FIELD]",                                                                         \
            .help = "score the groups against known labels, from lines of an id and a label"                 \
    }

/* Does nothing without --labels. */
sparsum_status groups_read_labels(session *run, const sparsum_ids *ids);

/* The members, or for -o FILE.svg the map. */
sparsum_status groups_write(session *run);

/* The sizes of the largest, as "120; 80; 7". */
phrase groups_largest(const sparsum_groups_summary *found);

/* Says and reports what there is of confidence and labels. */
sparsum_status groups_say_quality(session *run);

/* What --labels names. For an h5ad file, what is no file is a field of its own obs. */
const char *groups_labels_path(const session *run, char room[PATH_MAX]);
