/* What the CPU's files share. */
#pragma once

#include "communities/engine.h"

enum { THREAD_ENTRIES = 1 << 15 };

static inline int level_threads(const graph_device *device, const graph_level *level)
{
    return context_threads(device->context, level->entries + level->vertices, THREAD_ENTRIES);
}

/* For a loop over listed vertices, fetches ahead in three stages: a row's place, its edges, and what two
 * arrays hold for their targets. The second array may be NULL. */
ALWAYS_INLINE void prefetch_rows(const graph_level *level, const int32_t *vertices, int64_t at, int64_t count,
                                 const int32_t *first, const int32_t *second)
{
    enum { CACHED_VERTICES = 1 << 16, MOST_TARGETS = 64 };
    __builtin_prefetch(&level->rows[vertices[smaller(at + 20, count - 1)]]);
    const int32_t *edges =
        level->edges + level->rows[vertices[smaller(at + 12, count - 1)]].begin * level->words;
    __builtin_prefetch(edges);
    __builtin_prefetch(edges + 16);
    if (level->vertices < CACHED_VERTICES)
        return;
    span row = level->rows[vertices[smaller(at + 6, count - 1)]];
    for (int64_t edge = row.begin; edge < smaller(row.end, row.begin + MOST_TARGETS); edge++) {
        int32_t target = edge_target(level->edges, level->words, edge);
        __builtin_prefetch(first + target);
        if (second)
            __builtin_prefetch(second + target);
    }
}

void tallies_start_cpu(graph_device *device, int32_t vertices, int64_t entries, int32_t words);
void tallies_stop_cpu(graph_device *device);
sweep_result sweep_cpu(graph_device *device, const graph_work *work);
int64_t contract_cpu(graph_device *device, const graph_work *work);
