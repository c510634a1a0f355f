/* The files of a table that has several. Its records then keep a file's number with their line. */
#pragma once

#include "base/error.h"

/* It starts as zeros. */
typedef struct part_list {
    char **paths;
    int32_t count;
    size_t folder_bytes; /* that begin each path, if they were found in one folder */
    size_t common_bytes; /* of the folders that all paths begin with, or else the same */
} part_list;

sparsum_status parts_add(part_list *parts, const char *path, sparsum_error *error);
void parts_release(part_list *parts);

enum { LINE_BITS = 40, MOST_FILES = 1 << 22 };

static inline int64_t line_in_part(int32_t part, int64_t line)
{
    return ((int64_t)part << LINE_BITS) + line;
}

typedef struct file_line {
    const char *file;
    int64_t line;
} file_line;

/* `whole` is the file where there are no parts, or no line. */
file_line parts_locate(const part_list *parts, const char *whole, int64_t line);
