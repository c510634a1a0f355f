/* Serving a model with stored lists on a GPU. Sums keep the host's order, and so its bits. */
#pragma once

#include "knn/knn_scores.h"
#include "table/block.h"

/* All that it points to is on the GPU. */
typedef struct knn_gpu {
    arena memory;
    knn_ranking how;
    int32_t items, blocks;
    knn_scratch scratch; /* for each of those, and */
    uint64_t *warp_lists;
} knn_gpu;

/* Both take their memory, or only count it, in `gpu->memory`. The second is for a prepared ranking. */
void knn_gpu_open(knn_gpu *gpu, const knn_model *arrays, const csr *lists);
void knn_gpu_open_ranking(knn_gpu *gpu, const knn_ranking *how, int32_t users);

/* The arguments are on the host. `rows` has each user's row in `how.users`, or -1 to pass one over. */
void knn_gpu_predict(const knn_gpu *gpu, const pair_batch *pairs, int32_t *sources);
void knn_gpu_rank(const knn_gpu *gpu, const int32_t *rows, int32_t users, uint64_t *lists);
