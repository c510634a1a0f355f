/* The files of a 10x folder, whose names may have a prefix, as those from GEO do. */
#pragma once

#include <limits.h>

#include "sparsum.h"

typedef struct tenx_files {
    char matrix[PATH_MAX], features[PATH_MAX], barcodes[PATH_MAX];
    bool peaks; /* the features are those of peaks.bed */
} tenx_files;

/* `path` is the folder, or else the matrix of one of its samples. */
sparsum_status tenx_find_files(const char *path, tenx_files *found, sparsum_error *error);

/* Whether a file of this name can be read as a part of its folder. */
bool tenx_reads(const char *name);

/* Whether it is a folder that has such a file. */
bool is_tenx_folder(const char *path);
