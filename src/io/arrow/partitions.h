/* The fields that Spark and DuckDB keep in the names of folders, as in day=2024-03-09/part-0.parquet. */
#pragma once

#include "base/parts.h"
#include "io/plugins/arrow_structs.h"

enum { MOST_PARTITIONS = 8 };

/* An array of one text. It points into itself, and so stays where it is. */
typedef struct partition {
    char name[256], value[256];
    int32_t offsets[2];
    const void *buffers[3];
    arrow_array array;
} partition;

/* Returns how many the part has. Only the names below the folder that holds all parts count. */
int32_t find_partitions(const part_list *parts, int32_t part, partition found[MOST_PARTITIONS]);
