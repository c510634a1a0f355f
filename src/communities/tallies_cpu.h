/* A thread's table for adding up edges by the group at their far end. */
#pragma once

#include "base/memory.h"
#include "communities/engine_cpu.h"

enum { PIECE = 512, FEWEST_RUN_VERTICES = 16 };

typedef struct tally {
    int64_t weight;
    uint32_t key; /* the group plus 1; 0 in a free slot */
} tally;

/* One thread's hash table. It grows with the longest row that the thread meets. */
typedef struct __attribute__((aligned(64))) tallies {
    tally *slots;
    uint32_t *used; /* the slots that are not free */
    int32_t count;
    int bits, most_bits;
    bool direct, failed;
} tallies;

typedef struct cpu_state {
    tallies *threads;
    int32_t *run_moves;
} cpu_state;

/* Fails if a thread's table could not grow. */
void tallies_check(graph_device *device, int threads);

/* Makes room in the empty table for `most` of a level's groups. Where it can hold all, each has its own slot.
 */
ALWAYS_INLINE bool tallies_start(tallies *own, int64_t most, int32_t groups)
{
    own->bits = (int)smaller(bits_for(smaller(most < 1024 ? 8 * most + 8 : 2 * most, groups + 1LL)), 31);
    own->direct = (int64_t)1 << own->bits > groups;
    if (own->bits > own->most_bits && !own->failed) {
        memory_free(own->slots);
        memory_free(own->used);
        own->slots = memory_new((int64_t)1 << own->bits, sizeof *own->slots, NULL);
        own->used = memory_new(((int64_t)1 << own->bits) + 1, sizeof *own->used, NULL);
        own->most_bits = own->bits;
        own->failed = !own->slots || !own->used;
    }
    return !own->failed;
}

static inline void tallies_clear(tallies *own)
{
    for (int32_t at = 0; at < own->count; at++)
        own->slots[own->used[at]] = (tally){0, 0};
    own->count = 0;
}

/* The groups at the far ends of edges; -1 outside `part` of `within`. No branch keeps the cache misses from
 * overlapping. */
ALWAYS_INLINE void fetch_groups(const graph_level *level, span edges, const int32_t *groups,
                                const int32_t *within, int32_t part, int32_t *fetched)
{
    for (int64_t at = edges.begin; at < edges.end; at++) {
        int32_t target = edge_target(level->edges, level->words, at);
        fetched[at - edges.begin] = groups[target] | -(within && within[target] != part);
    }
}

/* Returns the weight to `home`, which stays out of the table. Only a collision branches. */
ALWAYS_INLINE int64_t add_fetched(tallies *table, const int32_t *edges, int32_t words, const int32_t *fetched,
                                  int32_t length, int32_t home)
{
    tally *slots = table->slots;
    uint32_t *used = table->used + table->count;
    uint32_t factor = table->direct ? 1U << (32 - table->bits) : 0x9e3779b1U;
    int shift = 32 - table->bits;
    int64_t at_home = 0;
    // NOLINTBEGIN(clang-analyzer-core.*): it misses that what is read has been fetched or counted
    int32_t places[PIECE];
    int64_t count = 0;
    for (int32_t at = 0; at < length; at++) {
        places[count] = at;
        count += (fetched[at] != home) & (fetched[at] >= 0);
        at_home += words == UNWEIGHTED ? fetched[at] == home
                                       : edge_weight(edges, words, at) & -(int64_t)(fetched[at] == home);
    }
    for (int64_t at = 0; at < count; at++) {
        uint32_t key = (uint32_t)fetched[places[at]] + 1;
        uint32_t slot = key * factor >> shift;
        while ((uint64_t)slots[slot].key * (slots[slot].key - key) != 0)
            slot = (slot + 1) & UINT32_MAX >> shift;
        *used = slot;
        used += slots[slot].key == 0;
        slots[slot].key = key;
        slots[slot].weight += edge_weight(edges, words, places[at]);
    }
    // NOLINTEND(clang-analyzer-core.*)
    table->count = (int32_t)(used - table->used);
    return at_home;
}

/* For a row of any length. Returns its weight to `home`. */
ALWAYS_INLINE int64_t add_row(tallies *own, const graph_level *level, int32_t vertex, const int32_t *groups,
                              const int32_t *within, int32_t home)
{
    int64_t at_home = 0;
    for (span row = level->rows[vertex]; row.begin < row.end; row.begin += PIECE) {
        int32_t fetched[PIECE];
        span piece = {row.begin, smaller(row.begin + PIECE, row.end)};
        fetch_groups(level, piece, groups, within, within ? within[vertex] : 0, fetched);
        at_home += add_fetched(own, level->edges + piece.begin * level->words, level->words, fetched,
                               (int32_t)(piece.end - piece.begin), home);
    }
    return at_home;
}
