/* The CPU's steps that add up a vertex's edges by the group at their far end: moving and contracting. */
#include <string.h>

#include "base/memory.h"
#include "communities/engine_cpu.h"
#include "communities/shares.h"

enum { FEWEST_RUN_VERTICES = 16, MOST_RUN_VERTICES = 2048, WORD = 8 };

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
    cpu_state *state = arena_take(&device->memory, 1, sizeof *state);
    tallies *threads = arena_take(&device->memory, device->context->threads, sizeof *threads);
    int32_t *run_moves = arena_take(&device->memory, vertices / FEWEST_RUN_VERTICES + 1, sizeof(int32_t));
    if (context_ok(device->context)) {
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
    for (int thread = 0; thread < threads; thread++)
        if (state->threads[thread].failed)
            error_set(device->context->error, SPARSUM_NO_MEMORY, NULL, 0,
                      "out of memory; try fewer " OPT(threads));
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
    int32_t part = within ? within[vertex] : 0;
    int32_t fetched[PIECE];
    int32_t found[PIECE];
    int64_t places[PIECE];
    int64_t at_home = 0;
    span row = level->rows[vertex];
    while (row.begin < row.end) {
        int32_t length = (int32_t)smaller(PIECE, row.end - row.begin);
        for (int32_t at = 0; at < length; at++) {
            int32_t target = edge_target(level->edges, words, row.begin + at);
            fetched[at] = groups[target] | -(within && within[target] != part);
        }
        int32_t count = 0;
        for (int32_t at = 0; at < length; at++, row.begin++) {
            places[count] = row.begin;
            found[count] = fetched[at];
            at_home += edge_weight(level->edges, words, row.begin) & -(int64_t)(fetched[at] == home);
            count += (fetched[at] != home) & (fetched[at] >= 0);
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

ALWAYS_INLINE void prefetch_totals(const graph_work *work, int32_t vertex, bool of_neighbors)
{
    enum { MOST_TARGETS = 48 };
    span row = work->level.rows[vertex];
    __builtin_prefetch(&work->totals[(int64_t)work->groups[vertex] * work->sides]);
    for (int64_t edge = row.begin; of_neighbors && edge < smaller(row.end, row.begin + MOST_TARGETS); edge++)
        __builtin_prefetch(
            &work->totals[(int64_t)work->groups[edge_target(work->level.edges, work->level.words, edge)] *
                          work->sides]);
}

/* Lists in `members` and `numbers`, from `begin` on, the run's vertices that would move and where to. */
static int32_t decide_run(graph_work work, int32_t batch, int32_t begin, int32_t end, tallies *shared)
{
    tallies own = *shared;
    int32_t *listed = work.members + begin;
    int32_t count = 0;
    for (int32_t first = begin; first < end; first += WORD) {
        uint64_t any;
        memcpy(&any, work.active + first, WORD); /* the array is padded */
        for (int32_t vertex = first; any && vertex < smaller(first + WORD, end); vertex++) {
            listed[count] = vertex;
            count += work.active[vertex] & (batch_of(&work, vertex) == batch);
        }
    }
    int32_t moves = 0;
    int32_t unsettled = 0; /* of 256: the share of recent vertices that any single edge could draw away */
    for (int32_t at = 0; at < count; at++) {
        int32_t vertex = listed[at];
        int32_t home = work.groups[vertex];
        prefetch_rows(&work.level, listed, at, count, work.groups, work.within);
        __builtin_prefetch(&work.level.masses[(int64_t)listed[smaller(at + 2, count - 1)] * work.sides]);
        prefetch_totals(&work, listed[smaller(at + 2, count - 1)], unsettled > 64 && !work.within);
        if (!tallies_start(&own, smaller(work.level.rows[vertex].end - work.level.rows[vertex].begin,
                                         work.level.vertices)))
            break;
        int64_t at_home = add_row(&own, &work.level, vertex, work.groups, work.within, home);
        mass weight = mass_at(work.level.masses, work.sides, vertex);
        choice best = choice_start(&work, vertex, weight, home, at_home);
        double stay_gain = best.gain;
        unsettled += (best.gain < 1 ? 16 : 0) - unsettled / 16;
        for (int32_t place = 0; place < own.count; place++)
            choice_offer(&work, batch, weight, own.list[place].group, own.list[place].weight, &best);
        choice_claim(&work, batch, vertex, best, stay_gain);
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
    int32_t *moved = work.members + begin;
    int32_t count = 0;
    for (int32_t vertex = begin; vertex < end; vertex++) {
        moved[count] = vertex;
        count += work.before[vertex] != work.groups[vertex];
    }
    for (int32_t place = 0; place < count; place++) {
        int32_t was = work.before[moved[place]];
        int32_t is = work.groups[moved[place]];
        span row = work.level.rows[moved[place]];
        prefetch_rows(&work.level, moved, place, count, work.groups, work.from_singles ? NULL : work.before);
        for (int64_t at = row.begin; at < row.end; at++)
            inside += edge_settle(&work, was, is, edge_target(work.level.edges, work.level.words, at),
                                  edge_weight(work.level.edges, work.level.words, at));
    }
    return inside;
}

/* This rank's vertices, cut for the threads. */
typedef struct runs {
    int64_t first, end, size, count;
} runs;

static int32_t run_start(runs all, int64_t run)
{
    return (int32_t)smaller(all.first + run * all.size, all.end);
}

static int64_t move_run(const graph_work *work, int32_t begin, int32_t moves)
{
    int64_t moved = 0;
    for (int32_t at = begin; at < begin + moves; at++)
        if (is_admitted(work, work->members[at], work->numbers[at])) {
            move_vertex(work, work->members[at], work->groups[work->members[at]], work->numbers[at]);
            moved++;
        }
    return moved;
}

sweep_result sweep_cpu(graph_device *device, const graph_work *work)
{
    const cpu_state *state = device->state;
    int threads = level_threads(device, &work->level);
    runs all = {.first = work->level.first, .end = work->level.end};
    all.size =
        larger(smaller((all.end - all.first) / (16LL * threads), MOST_RUN_VERTICES), FEWEST_RUN_VERTICES);
    all.count = divide_up(all.end - all.first, all.size);
    int64_t moved = 0;
    int64_t inside = 0;
    for (int32_t batch = 0; batch < work->batches && context_ok(device->context); batch++) {
        PARALLEL_FOR(threads, schedule(dynamic))
        for (int64_t run = 0; run < all.count; run++)
            state->run_moves[run] = decide_run(*work, batch, run_start(all, run), run_start(all, run + 1),
                                               &state->threads[omp_get_thread_num()]);
        note_failures(device, threads);
        share_moves(device, work);
        PARALLEL_FOR(threads, reduction(+ : moved))
        for (int64_t run = 0; run < all.count; run++)
            moved += move_run(work, run_start(all, run), state->run_moves[run]);
        if (context_cancelled(device->context))
            context_progress(device->context, "moving", -1);
    }
    if (!context_ok(device->context) || work->within)
        return (sweep_result){moved, 0};
    memset(work->active, 0, (size_t)work->level.vertices);
    PARALLEL_FOR(threads, schedule(dynamic) reduction(+ : inside))
    for (int64_t run = 0; run < (moved ? all.count : 0); run++)
        inside += settle_run(*work, run_start(all, run), run_start(all, run + 1));
    return (sweep_result){moved, inside};
}

static void contract_vertex(const graph_work *work, int32_t parent, tallies *own, int64_t *used)
{
    const graph_level *level = &work->level;
    const graph_level *coarse = &work->coarse;
    int64_t most = 0;
    for (int32_t at = work->starts[parent]; at < work->starts[parent + 1]; at++)
        most += level->rows[work->members[at]].end - level->rows[work->members[at]].begin;
    if (!tallies_start(own, smaller(most, coarse->vertices)))
        return;
    for (int32_t at = work->starts[parent]; at < work->starts[parent + 1]; at++) {
        prefetch_rows(level, work->members, at, level->vertices, level->parents, NULL);
        add_row(own, level, work->members[at], level->parents, NULL, parent);
    }
    int64_t begin = atomic_add_64(used, own->count);
    coarse->rows[parent] = (span){begin, begin + own->count};
    for (int32_t at = 0; at < own->count && begin + own->count <= coarse->entries; at++)
        edge_set(coarse->edges, coarse->words, begin + at, own->list[at].group, own->list[at].weight);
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
        for (int64_t parent = first; parent < smaller(first + run, parents); parent++)
            contract_vertex(&own_work, (int32_t)parent, &own, &used);
        state->threads[omp_get_thread_num()] = own;
    }
    note_failures(device, threads);
    return used;
}
