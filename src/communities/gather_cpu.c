/* The steps that add up a vertex's edges by the group at their far end, on the CPU: moving and contracting.
 */
#include <omp.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "communities/engine_cpu.h"

enum { FEWEST_RUN_VERTICES = 16, MOST_RUN_VERTICES = 2048, AHEAD = 4 };

typedef struct tally {
    int64_t weight;
    int32_t group;
    uint32_t slot;
} tally;

/* One thread's hash table. It grows with the longest row that the thread meets. */
typedef struct __attribute__((aligned(64))) tallies {
    int32_t *slots; /* a place in the list, from 1 */
    tally *list;
    int32_t count;
    int bits, most_bits;
    bool failed;
} tallies;

typedef struct cpu_state {
    tallies *threads;
    int32_t *run_moves;
} cpu_state;

void gather_start_cpu(graph_device *device, int32_t vertices, int64_t entries, int32_t words)
{
    (void)entries;
    (void)words;
    cpu_state *state = device_take(device, &device->memory, 1, sizeof *state);
    tallies *threads = device_take(device, &device->memory, device->context->threads, sizeof *threads);
    int32_t *run_moves =
        device_take(device, &device->memory, vertices / FEWEST_RUN_VERTICES + 1, sizeof(int32_t));
    if (device->status == SPARSUM_OK) {
        *state = (cpu_state){threads, run_moves};
        device->state = state;
    }
}

void gather_stop_cpu(graph_device *device)
{
    const cpu_state *state = device->state;
    for (int thread = 0; state && thread < device->context->threads; thread++) {
        memory_free(state->threads[thread].slots);
        memory_free(state->threads[thread].list);
    }
}

static void note_failures(graph_device *device, int threads)
{
    const cpu_state *state = device->state;
    for (int thread = 0; thread < threads && device->status == SPARSUM_OK; thread++)
        if (state->threads[thread].failed)
            device->status = fail(device->error, SPARSUM_NO_MEMORY, "out of memory; try fewer --threads");
}

/* Empties the table, and makes room for `most` groups. */
ALWAYS_INLINE bool tallies_start(tallies *own, int64_t most)
{
    for (int32_t at = 0; at < own->count; at++)
        own->slots[own->list[at].slot] = 0;
    own->count = 0;
    own->bits = (int)smaller(bits_for(most < 2048 ? 8 * most + 8 : 2 * most), 31);
    if (own->bits > own->most_bits && !own->failed) {
        memory_free(own->slots);
        memory_free(own->list);
        own->slots = memory_new((int64_t)1 << own->bits, sizeof *own->slots, NULL);
        own->list = memory_new((int64_t)1 << own->bits, sizeof *own->list, NULL);
        own->most_bits = own->bits;
        own->failed = !own->slots || !own->list;
    }
    return !own->failed;
}

ALWAYS_INLINE void tallies_add(tallies *own, int32_t group, int64_t weight)
{
    uint32_t slot = (uint32_t)group * 0x9e3779b1U >> (32 - own->bits);
    for (int32_t place; (place = own->slots[slot]) != 0; slot = (slot + 1) & ((1U << own->bits) - 1))
        if (own->list[place - 1].group == group) {
            own->list[place - 1].weight += weight;
            return;
        }
    own->list[own->count++] = (tally){weight, group, slot};
    own->slots[slot] = own->count;
}

/* Adds a row's edges, and returns the weight of those to the group `home`, which stay out of the table. The
 * groups are fetched first, without a branch, so that their cache misses overlap. */
ALWAYS_INLINE int64_t add_row_of(tallies *own, const graph_level *level, int32_t words, int32_t vertex,
                                 const int32_t *groups, const int32_t *within, int32_t home)
{
    enum { PIECE = 128 };
    int32_t found[PIECE];
    int32_t places[PIECE];
    int64_t at_home = 0;
    span row = level->rows[vertex];
    while (row.begin < row.end) {
        int32_t count = 0;
        for (int32_t end = (int32_t)smaller((int64_t)row.begin + PIECE, row.end); row.begin < end;
             row.begin++) {
            int32_t target = edge_target(level->edges, words, row.begin);
            int32_t group = groups[target];
            found[count] = group;
            places[count] = row.begin;
            at_home += group == home ? edge_weight(level->edges, words, row.begin) : 0;
            count += (group != home) & (!within || within[target] == within[vertex]);
        }
        for (int32_t at = 0; at < count; at++)
            tallies_add(own, found[at], edge_weight(level->edges, words, places[at]));
    }
    return at_home;
}

ALWAYS_INLINE int64_t add_row(tallies *own, const graph_level *level, int32_t vertex, const int32_t *groups,
                              const int32_t *within, int32_t home)
{
    if (within || level->words == WIDE)
        return add_row_of(own, level, level->words, vertex, groups, within, home);
    return level->words == NARROW ? add_row_of(own, level, NARROW, vertex, groups, NULL, home)
                                  : add_row_of(own, level, UNWEIGHTED, vertex, groups, NULL, home);
}

ALWAYS_INLINE void prefetch_rows(const graph_level *level, const int32_t *vertices, int64_t at, int64_t count)
{
    __builtin_prefetch(&level->rows[vertices[smaller(at + (int64_t)2 * AHEAD, count - 1)]]);
    const int32_t *edges =
        level->edges + (int64_t)level->rows[vertices[smaller(at + AHEAD, count - 1)]].begin * level->words;
    __builtin_prefetch(edges);
    __builtin_prefetch(edges + 16);
}

/* Lists in `members` and `numbers`, from `begin` on, the run's vertices that would move and where to. */
static int32_t decide_run(graph_work work, int32_t batch, int32_t begin, int32_t end, tallies *shared)
{
    tallies own = *shared;
    int32_t *listed = work.members + begin;
    int32_t count = 0;
    for (int32_t vertex = begin; vertex < end; vertex++) {
        listed[count] = vertex;
        count += work.active[vertex] & (batch_of(&work, vertex) == batch);
    }
    int32_t moves = 0;
    for (int32_t at = 0; at < count; at++) {
        int32_t vertex = listed[at];
        int32_t home = work.groups[vertex];
        prefetch_rows(&work.level, listed, at, count);
        __builtin_prefetch(&work.totals[(int64_t)home * work.sides]);
        if (!tallies_start(&own, smaller(work.level.rows[vertex].end - work.level.rows[vertex].begin,
                                         work.level.vertices)))
            break;
        int64_t at_home = add_row(&own, &work.level, vertex, work.groups, work.within, home);
        mass weight = mass_at(work.level.masses, work.sides, vertex);
        choice best = choice_start(&work, vertex, weight, home, at_home);
        for (int32_t place = 0; best.gain < 1 && place < own.count; place++)
            __builtin_prefetch(&work.totals[(int64_t)own.list[place].group * work.sides]);
        for (int32_t place = 0; place < own.count; place++)
            choice_offer(&work, batch, weight, own.list[place].group, own.list[place].weight, &best);
        listed[moves] = vertex;
        work.numbers[begin + moves] = best.group;
        moves += best.group != home;
    }
    *shared = own;
    return moves;
}

static int64_t settle_run(graph_work work, int32_t begin, int32_t end)
{
    int64_t inside = 0;
    for (int32_t vertex = begin; vertex < end; vertex++) {
        int32_t was = work.before[vertex];
        int32_t is = work.groups[vertex];
        span row = work.level.rows[vertex];
        for (int32_t at = row.begin; is != was && at < row.end; at++)
            inside += edge_settle(&work, was, is, edge_target(work.level.edges, work.level.words, at),
                                  edge_weight(work.level.edges, work.level.words, at));
    }
    return inside;
}

sweep_result sweep_cpu(graph_device *device, const graph_work *work)
{
    const cpu_state *state = device->state;
    int32_t vertices = work->level.vertices;
    int threads = level_threads(device, &work->level);
    int64_t size = larger(smaller(vertices / (16 * threads), MOST_RUN_VERTICES), FEWEST_RUN_VERTICES);
    int64_t runs = divide_up(vertices, size);
    int64_t moved = 0;
    int64_t inside = 0;
    for (int32_t batch = 0; batch < work->batches && device->status == SPARSUM_OK; batch++) {
#pragma omp parallel num_threads(threads)
        {
#pragma omp for schedule(dynamic)
            for (int64_t run = 0; run < runs; run++)
                state->run_moves[run] = decide_run(*work, batch, (int32_t)(run * size),
                                                   (int32_t)smaller((run + 1) * size, vertices),
                                                   &state->threads[omp_get_thread_num()]);
#pragma omp for reduction(+ : moved) nowait
            for (int64_t run = 0; run < runs; run++)
                for (int64_t at = run * size; at < run * size + state->run_moves[run]; at++, moved++)
                    move_vertex(work, work->members[at], work->groups[work->members[at]], work->numbers[at]);
        }
        note_failures(device, threads);
        if (device->status == SPARSUM_OK && context_cancelled(device->context))
            device->status = context_progress(device->context, "moving", -1, device->error);
    }
    if (device->status != SPARSUM_OK || work->within)
        return (sweep_result){moved, 0};
    memset(work->active, 0, (size_t)vertices);
#pragma omp parallel for schedule(dynamic) reduction(+ : inside) num_threads(threads)
    for (int64_t run = 0; run < (moved ? runs : 0); run++)
        inside += settle_run(*work, (int32_t)(run * size), (int32_t)smaller((run + 1) * size, vertices));
    return (sweep_result){moved, inside};
}

static void contract_vertex(const graph_work *work, int32_t parent, tallies *own, int32_t *used)
{
    const graph_level *level = &work->level;
    const graph_level *coarse = &work->coarse;
    int64_t most = 0;
    for (int32_t at = work->starts[parent]; at < work->starts[parent + 1]; at++)
        most += level->rows[work->members[at]].end - level->rows[work->members[at]].begin;
    if (!tallies_start(own, smaller(most, coarse->vertices)))
        return;
    for (int32_t at = work->starts[parent]; at < work->starts[parent + 1]; at++) {
        prefetch_rows(level, work->members, at, level->vertices);
        add_row(own, level, work->members[at], level->parents, NULL, parent);
    }
    int32_t begin = atomic_add_32(used, own->count);
    coarse->rows[parent] = (span){begin, begin + own->count};
    for (int32_t at = 0; at < own->count && begin + own->count <= coarse->entries; at++)
        edge_set(coarse->edges, coarse->words, begin + at, own->list[at].group, own->list[at].weight);
}

int32_t contract_cpu(graph_device *device, const graph_work *work)
{
    const cpu_state *state = device->state;
    if (device->status != SPARSUM_OK)
        return 0;
    int threads = level_threads(device, &work->level);
    int32_t used = 0;
#pragma omp parallel num_threads(threads)
    {
        graph_work own_work = *work;
        tallies own = state->threads[omp_get_thread_num()];
#pragma omp for schedule(dynamic, larger(smaller(work->coarse.vertices / (64 * threads), 256), 1))
        for (int32_t parent = 0; parent < work->coarse.vertices; parent++)
            contract_vertex(&own_work, parent, &own, &used);
        state->threads[omp_get_thread_num()] = own;
    }
    note_failures(device, threads);
    return used;
}
