/* The small text files of /proc and /sys. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* For reading; NULL if there is none. */
FILE *kernel_open(const char *folder, const char *name);

/* Copies what follows `key` on the first line of folder/name that starts with it. */
bool kernel_line(const char *folder, const char *name, const char *key, char rest[PATH_MAX]);

/* The number at `position` after `key`; `otherwise` for a missing file, "max" or -1. */
double kernel_number(const char *folder, const char *name, const char *key, int position, double otherwise);
