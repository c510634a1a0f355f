/* A sweep on the CPU. Threads take runs of vertices, and fetch what the next ones need while one decides. */
#include "communities/shares.h"
#include "communities/sweep_simd.h"
#include "communities/tallies_cpu.h"

enum { MOST_RUN_VERTICES = 2048 };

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
                                         const int32_t *groups, const sweep_kernel *kernel, double *stay_gain)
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

/* Each neighbour is a group of its own. */
ALWAYS_INLINE choice choose_partner(const graph_work *work, int32_t vertex)
{
    const graph_level *level = &work->level;
    mass own = mass_at(level->masses, work->sides, vertex);
    choice best = {0, 0, vertex};
    for (int64_t at = level->rows[vertex].begin; at < level->rows[vertex].end; at++)
        choice_offer(work, vertex, 0, own, edge_target(level->edges, level->words, at),
                     edge_weight(level->edges, level->words, at), &best);
    return best;
}

static int32_t pair_run(graph_work work, int32_t begin, int32_t end)
{
    int32_t moves = 0;
    for (int32_t vertex = begin; vertex < end; vertex++) {
        choice best = work.active[vertex] ? choose_partner(&work, vertex) : (choice){0, 0, vertex};
        choice_claim(&work, 0, vertex, best, 0);
        work.members[begin + moves] = vertex;
        work.numbers[begin + moves] = best.group;
        moves += best.group != vertex;
    }
    return moves;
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
                                    const sweep_kernel *kernel, tallies *shared)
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
            fetch_short_row(&work, listed[at + AHEAD], unsettled > 64 && !work.within,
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
                                                   const sweep_kernel *kernel, tallies *shared)
{
    if (work.pairing)
        return pair_run(work, begin, end);
    bool plain = work.sides == 1 && !work.within;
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
                                               SIMD_PICK(device->context->isa, sweep_kernel),
                                               &state->threads[omp_get_thread_num()]);
        tallies_check(device, threads);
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
