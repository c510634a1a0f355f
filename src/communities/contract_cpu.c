/* Contracting on the CPU: a coarse vertex's row is the sum of its members' rows, by parent. */
#include "communities/tallies_cpu.h"

enum { PENDING_ENTRIES = 1024 };

/* A thread's finished rows. They take their place in the level together, as all threads ask one counter. */
typedef struct pending_rows {
    int32_t first, end; /* the coarse vertices */
    int64_t entries;
    int32_t edges[PENDING_ENTRIES * WIDE];
} pending_rows;

static void place_rows(const graph_level *coarse, pending_rows *pending, int64_t *used)
{
    int64_t begin = atomic_add_64(used, pending->entries);
    for (span *row = coarse->rows + pending->first; row < coarse->rows + pending->end; row++)
        *row = (span){begin + row->begin, begin + row->end};
    if (begin + pending->entries <= coarse->entries)
        memcpy(coarse->edges + begin * coarse->words, pending->edges,
               (size_t)(pending->entries * coarse->words) * sizeof(int32_t));
    pending->first = pending->end;
    pending->entries = 0;
}

static void contract_vertex(const graph_work *work, int32_t parent, tallies *own, pending_rows *pending,
                            int64_t *used)
{
    const graph_level *level = &work->level;
    const graph_level *coarse = &work->coarse;
    int64_t most = 0;
    for (int32_t at = work->starts[parent]; at < work->starts[parent + 1]; at++)
        most += level->rows[work->members[at]].end - level->rows[work->members[at]].begin;
    if (!tallies_start(own, most, coarse->vertices))
        return;
    for (int32_t at = work->starts[parent]; at < work->starts[parent + 1]; at++) {
        prefetch_rows(level, work->members, at, level->vertices, level->parents, NULL);
        add_row(own, level, work->members[at], level->parents, NULL, parent);
    }
    if (pending->entries + own->count > PENDING_ENTRIES)
        place_rows(coarse, pending, used);
    bool waits = own->count <= PENDING_ENTRIES;
    int64_t begin = waits ? pending->entries : atomic_add_64(used, own->count);
    coarse->rows[parent] = (span){begin, begin + own->count};
    for (int32_t at = 0; at < own->count && (waits || begin + own->count <= coarse->entries); at++)
        edge_set(waits ? pending->edges : coarse->edges, coarse->words, begin + at,
                 (int32_t)own->slots[own->used[at]].key - 1, own->slots[own->used[at]].weight);
    pending->entries += waits ? own->count : 0;
    pending->end = parent + 1;
    pending->first = waits ? pending->first : pending->end;
    tallies_clear(own);
}

int64_t contract_cpu(graph_device *device, const graph_work *work)
{
    const cpu_state *state = device->state;
    if (!context_ok(device->context))
        return 0;
    int threads = level_threads(device, &work->level);
    int64_t used = 0;
    int64_t parents = work->coarse.vertices;
    int64_t run = larger(smaller(parents / (64 * threads), 256), 1);
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int64_t first = 0; first < parents; first += run) {
        graph_work own_work = *work;
        tallies own = state->threads[omp_get_thread_num()];
        pending_rows pending;
        pending.first = pending.end = (int32_t)first;
        pending.entries = 0;
        for (int64_t parent = first; parent < smaller(first + run, parents); parent++)
            contract_vertex(&own_work, (int32_t)parent, &own, &pending, &used);
        place_rows(&work->coarse, &pending, &used);
        state->threads[omp_get_thread_num()] = own;
    }
    tallies_check(device, threads);
    return used;
}
