/* A file of names for a table's columns. */
#pragma once

#include "sparsum.h"

typedef struct item_names {
    sparsum_text *texts; /* for each item; empty if it has no name */
    char *bytes;
} item_names;

/* Without a path they are the items' own symbols, if any. Release the names whether or not this succeeds. */
sparsum_status names_read(sparsum_context *context, const char *path, const sparsum_ids *items,
                          item_names *found);

/* Likewise from the log that the items were read from. It fails unless the header says which field has the
 * names, and nearly all lines of an item agree on it, as they would not on a user's name or a review's title.
 */
sparsum_status names_read_from_log(sparsum_context *context, const char *path, const sparsum_ids *items,
                                   item_names *found);
void names_release(item_names *found);
