/* A method's memory on its device, with the scratch that the dense kernels need. */
#pragma once

#include "dist/communicator.h"
#include "table/block.h"

enum { MOST_PARTS = 1024 };

typedef struct workspace {
    sparsum_context *context;
    arena memory;
    float *matrix; /* scratch of widest x (widest + 1) */
    double *parts; /* on a GPU: scratch for partial sums */
    int64_t part_room;
} workspace;

/* For factors of up to `rows` rows and a stride up to `widest`. Release its memory in any case. */
workspace workspace_open(sparsum_context *context, memory_space space, int64_t rows, int32_t widest);
