/* Serving a neighbourhood model on a GPU. Sums keep the host's order, and so its bits. */
#pragma once

#include "knn/knn_scores.h"
#include "table/block.h"

/* All that it points to is on the GPU. */
typedef struct knn_gpu {
    arena memory;
    knn_ranking how; /* without the lists, which are the next */
    csr lists;
    int32_t vectors;
    int32_t items, blocks;
    knn_scratch scratch; /* for each of those, and */
    uint64_t *warp_lists;
} knn_gpu;

/* These take their memory, or only count it, in `gpu->memory`. The second is for a prepared ranking. The
 * third is for lists that serve throughout, and may turn them round. */
void knn_gpu_open(knn_gpu *gpu, const knn_model *arrays);
void knn_gpu_open_ranking(knn_gpu *gpu, const knn_ranking *how, int32_t users);
void knn_gpu_keep_lists(knn_gpu *gpu, const csr *lists, bool reversed);

/* The arguments are on the host, and a `batch` of NULL stands for the lists that are kept. `rows` has each
 * user's row in `how.users`, or -1 to pass one over; a batch has a list for each of them. */
void knn_gpu_predict(const knn_gpu *gpu, const knn_batch *batch, const pair_batch *pairs, int32_t *sources);
void knn_gpu_rank(const knn_gpu *gpu, const csr *batch, const int32_t *rows, int32_t users, uint64_t *lists);
