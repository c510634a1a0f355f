/* The CPU's steps that add up a vertex's edges by the group at their far end: moving and contracting. */
#include <string.h>

#include "base/memory.h"
#include "communities/engine_cpu.h"
#include "communities/gather_simd.h"
#include "communities/shares.h"

enum { FEWEST_RUN_VERTICES = 16, MOST_RUN_VERTICES = 2048, PIECE = 512 };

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
        memory_free(state->threads[thread].used);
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

/* Fetches a short row's groups, and starts to fetch what its choice will read. */
ALWAYS_INLINE void fetch_short_row(const graph_work *work, int32_t vertex, bool with_totals, int32_t *fetched)
{
    span row = work->level.rows[vertex];
    __builtin_prefetch(&work->level.masses[(int64_t)vertex * work->sides]);
    __builtin_prefetch(&work->totals[(int64_t)work->groups[vertex] * work->sides]);
    if (row.end - row.begin > SHORT_ROW)
        return;
    fetch_groups(&work->level, row, work->groups, work->within, work->within ? work->within[vertex] : 0,
                 fetched);
    for (int64_t at = 0; with_totals && at < row.end - row.begin; at++)
        __builtin_prefetch(&work->totals[(int64_t)fetched[at] * work->sides]);
}

/* The heaviest groups come first, as their gains mostly rule out all others. */
ALWAYS_INLINE choice choose_in_short_row(const graph_work *work, int32_t batch, int32_t vertex,
                                         const int32_t *groups, const gather_kernel *kernel,
                                         double *stay_gain)
{
    span row = work->level.rows[vertex];
    row_sums found;
    kernel->add_up(groups, work->level.words == NARROW ? work->level.edges + row.begin * NARROW : NULL,
                   (int32_t)(row.end - row.begin), work->groups[vertex], &found);
    mass own = mass_at(work->level.masses, work->sides, vertex);
    choice best = choice_start(work, vertex, own, work->groups[vertex], found.at_home);
    *stay_gain = best.gain;
    for (uint64_t left = found.most < best.gain ? 0 : found.heaviest; left; left &= left - 1)
        choice_offer(work, vertex, batch, own, groups[__builtin_ctzll(left)], found.most, &best);
    for (int32_t at = 0; at < row.end - row.begin && found.most > 1 && found.most - 1 >= best.gain; at++)
        if (found.sums[at] > 0 && found.sums[at] < found.most)
            choice_offer(work, vertex, batch, own, groups[at], found.sums[at], &best);
    return best;
}

ALWAYS_INLINE choice choose_by_table(const graph_work *work, int32_t batch, int32_t vertex, tallies *table,
                                     double *stay_gain)
{
    int32_t home = work->groups[vertex];
    if (!tallies_start(table, work->level.rows[vertex].end - work->level.rows[vertex].begin,
                       work->level.vertices))
        return (choice){0, 0, home};
    int64_t at_home = add_row(table, &work->level, vertex, work->groups, work->within, home);
    mass own = mass_at(work->level.masses, work->sides, vertex);
    choice best = choice_start(work, vertex, own, home, at_home);
    *stay_gain = best.gain;
    tally *slots = table->slots;
    for (const uint32_t *slot = table->used, *end = slot + table->count; slot < end; slot++) {
        choice_offer(work, vertex, batch, own, (int32_t)slots[*slot].key - 1, slots[*slot].weight, &best);
        slots[*slot] = (tally){0, 0};
    }
    table->count = 0;
    return best;
}

/* Lists in `members` and `numbers`, from `begin` on, the run's vertices that would move and where to. */
ALWAYS_INLINE int32_t decide_run_of(graph_work work, int32_t batch, int32_t begin, int32_t end,
                                    const gather_kernel *kernel, tallies *shared)
{
    tallies own = *shared;
    int32_t *listed = work.members + begin;
    int32_t count = kernel->list_batch(&work, batch, begin, end, listed);
    enum { AHEAD = 2, RING = 4 };
    int32_t fetched[RING][SHORT_ROW + SHORT_ROW_SLACK] = {0};
    int32_t moves = 0;
    int32_t unsettled = 0; /* of 256: the share of recent vertices that any single edge could draw away */
    for (int32_t at = 0; at < smaller(AHEAD, count); at++)
        fetch_short_row(&work, listed[at], false, fetched[at]);
    for (uint32_t at = 0; at < (uint32_t)count; at++) {
        int32_t vertex = listed[at];
        prefetch_rows(&work.level, listed, at, count, work.groups, work.within);
        if (at + AHEAD < (uint32_t)count)
            fetch_short_row(&work, listed[at + AHEAD], unsettled > 64 && !work.within && !work.pairing,
                            fetched[(at + AHEAD) % RING]);
        span row = work.level.rows[vertex];
        double stay_gain = 0;
        choice best = row.end - row.begin <= SHORT_ROW && work.level.words != WIDE
                          ? choose_in_short_row(&work, batch, vertex, fetched[at % RING], kernel, &stay_gain)
                          : choose_by_table(&work, batch, vertex, &own, &stay_gain);
        choice_claim(&work, batch, vertex, best, stay_gain);
        unsettled += (stay_gain < 1 ? 16 : 0) - unsettled / 16;
        listed[moves] = vertex;
        work.numbers[begin + moves] = best.group;
        moves += best.group != work.groups[vertex];
    }
    *shared = own;
    return moves;
}

ALWAYS_INLINE graph_work as_plain(graph_work work, int32_t words)
{
    work.level.words = words;
    work.sides = 1;
    work.within = NULL;
    work.pairing = false;
    return work;
}

/* The usual cases get copies in which the compiler knows their constants. */
__attribute__((flatten)) static int32_t decide_run(graph_work work, int32_t batch, int32_t begin, int32_t end,
                                                   const gather_kernel *kernel, tallies *shared)
{
    bool plain = work.sides == 1 && !work.within && !work.pairing;
    if (plain && work.level.words == UNWEIGHTED)
        return decide_run_of(as_plain(work, UNWEIGHTED), batch, begin, end, kernel, shared);
    if (plain && work.level.words == NARROW)
        return decide_run_of(as_plain(work, NARROW), batch, begin, end, kernel, shared);
    return decide_run_of(work, batch, begin, end, kernel, shared);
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
                                               SIMD_PICK(device->context->isa, gather_kernel),
                                               &state->threads[omp_get_thread_num()]);
        note_failures(device, threads);
        share_moves(device, work);
        PARALLEL_FOR(threads, reduction(+ : moved))
        for (int64_t run = 0; run < all.count; run++)
            moved += move_run(work, run_start(all, run), state->run_moves[run]);
        if (context_cancelled(device->context))
            context_progress(device->context, "moving", -1);
    }
    if (!context_ok(device->context) || !settles(work))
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
    if (!tallies_start(own, most, coarse->vertices))
        return;
    for (int32_t at = work->starts[parent]; at < work->starts[parent + 1]; at++) {
        prefetch_rows(level, work->members, at, level->vertices, level->parents, NULL);
        add_row(own, level, work->members[at], level->parents, NULL, parent);
    }
    int64_t begin = atomic_add_64(used, own->count);
    coarse->rows[parent] = (span){begin, begin + own->count};
    for (int32_t at = 0; at < own->count && begin + own->count <= coarse->entries; at++)
        edge_set(coarse->edges, coarse->words, begin + at, (int32_t)own->slots[own->used[at]].key - 1,
                 own->slots[own->used[at]].weight);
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
        for (int64_t parent = first; parent < smaller(first + run, parents); parent++)
            contract_vertex(&own_work, (int32_t)parent, &own, &used);
        state->threads[omp_get_thread_num()] = own;
    }
    note_failures(device, threads);
    return used;
}
