/* The files in a folder and below it. */
#pragma once

#include <string.h>

#include "base/parts.h"
#include "runtime/context.h"

bool is_folder(const char *path);

/* Names that start with a point or an underscore, as those of Spark's notes do, are no data. */
static inline bool is_hidden(const char *name)
{
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '='));
}

/* Adds those that are not hidden, by name, with part-2 before part-10. */
sparsum_status list_folder(sparsum_context *context, const char *folder, part_list *parts);
