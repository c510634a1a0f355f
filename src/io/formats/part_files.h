/* Which files a table has, where a folder or several paths are named. */
#pragma once

#include "io/text/paths.h"
#include "runtime/context.h"
#include "table/table.h"

/* Leaves the list empty for a single file. */
sparsum_status find_parts(sparsum_context *context, const char *path, const sparsum_read_options *options,
                          part_list *parts);

/* For messages. */
path_text name_of_parts(const char *path, const sparsum_read_options *options);
void describe_parts(sparsum_table *table);

/* For delimited files, to which the fields in their folders' names are not added. */
sparsum_status refuse_partitions(const part_list *parts, sparsum_error *error);
