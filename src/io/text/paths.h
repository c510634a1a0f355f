/* Where a path leads. */
#pragma once

#include <limits.h>
#include <stdbool.h>

typedef struct path_text {
    char text[PATH_MAX + 1];
} path_text;

/* What follows the last slash. */
const char *path_name(const char *path);

/* The folder that holds it, which is "." for a bare name. */
path_text path_folder(const char *path);

/* Reaches an open file, even one that has no name. */
path_text path_of_descriptor(int descriptor);

/* Such as /dev/stdout or /dev/fd/3. */
bool path_names_a_descriptor(const char *path);

/* Follows symbolic links, dangling ones too, up to a path that is none or that names a descriptor. Sets errno
 * if it fails. */
bool path_follow_links(const char *path, char target[PATH_MAX]);
