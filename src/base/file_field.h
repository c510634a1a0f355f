/* FILE:FIELD, as an option names a field of a file. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Gives the file, and returns the field or NULL. A file whose own name has the colon comes first. */
static inline const char *split_field(const char *given, char file[PATH_MAX])
{
    const char *colon = access(given, F_OK) == 0 ? NULL : strrchr(given, ':');
    snprintf(file, PATH_MAX, "%.*s", (int)(colon ? colon - given : PATH_MAX - 1), given);
    return colon ? colon + 1 : NULL;
}
