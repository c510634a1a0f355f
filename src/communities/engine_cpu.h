/* What the CPU's files share. */
#ifndef SPARSUM_COMMUNITIES_ENGINE_CPU_H
#define SPARSUM_COMMUNITIES_ENGINE_CPU_H

#include "communities/engine.h"

enum { THREAD_ENTRIES = 1 << 15 };

static inline int level_threads(const graph_device *device, const graph_level *level)
{
    return context_threads(device->context, (int64_t)level->entries + level->vertices, THREAD_ENTRIES);
}

void gather_start_cpu(graph_device *device, int32_t vertices, int64_t entries, int32_t words);
void gather_stop_cpu(graph_device *device);
sweep_result sweep_cpu(graph_device *device, const graph_work *work);
int32_t contract_cpu(graph_device *device, const graph_work *work);

#endif
