/* The CPU's passes, and its way to build a graph and to split communities. */
#include "communities/engine_cpu.h"

enum { THREAD_ITEMS = 1 << 14, RUN_ITEMS = 1 << 12, AHEAD = 16 };

static int64_t sum_run(pass_number pass, graph_work work, int64_t begin, int64_t end)
{
    int64_t total = 0;
#define RUN_PASS(name)                                                                                       \
    case PASS_##name:                                                                                        \
        for (int64_t at = begin; at < end; at++)                                                             \
            total += pass_##name(&work, at);                                                                 \
        break;
    switch (pass) {
        EACH_PASS(RUN_PASS)
    }
    return total;
}

static int64_t sum(graph_device *device, pass_number pass, const graph_work *work, int64_t count)
{
    int64_t total = 0;
    if (!context_ok(device->context))
        return 0;
    PARALLEL_FOR(context_threads(device->context, count, THREAD_ITEMS), reduction(+ : total))
    for (int64_t begin = 0; begin < count; begin += RUN_ITEMS)
        total += sum_run(pass, *work, begin, smaller(begin + RUN_ITEMS, count));
    return total;
}

static void run(graph_device *device, pass_number pass, const graph_work *work, int64_t count)
{
    sum(device, pass, work, count);
}

static int32_t scan(graph_device *device, int32_t *numbers, int32_t count)
{
    int32_t total = 0;
    for (int64_t at = 0; at <= count && context_ok(device->context); at++) {
        int32_t own = numbers[at];
        numbers[at] = total;
        total += own;
    }
    return total;
}

/* The ends of edges that belong to one thread's vertices: twice the edge's number, plus 1 for its target. */
typedef struct own_ends {
    int32_t count;
    int64_t ends[2 * RUN_ITEMS + 1];
    int32_t vertices[2 * RUN_ITEMS + AHEAD];
} own_ends;

/* Every thread reads all edges and keeps its own ends, which needs no atomic operation and no branch. */
static void find_own_ends(const edge_list *input, int64_t begin, int32_t first, int32_t end, own_ends *own)
{
    int32_t count = 0;
    for (int64_t at = begin; at < smaller(begin + RUN_ITEMS, input->count); at++)
        for (int side = 0; side < 2; side++) {
            int32_t vertex = side ? input->to[at] + input->first_target : input->from[at];
            own->ends[count] = 2 * at + side;
            own->vertices[count] = vertex;
            count += (uint32_t)(vertex - first) < (uint32_t)(end - first);
        }
    own->count = count;
}

/* Unless it is `filling`, it counts each row's edges in its `end`; but for those that the strengths count. */
ALWAYS_INLINE void take_own_ends(const graph_work *work, const edge_list *input, int32_t first, int32_t end,
                                 bool filling)
{
    const graph_level level = work->level;
    own_ends own = {0};
    for (int64_t begin = 0; begin < input->count; begin += RUN_ITEMS) {
        find_own_ends(input, begin, first, end, &own);
        for (int32_t at = 0; at < own.count; at++) {
            int64_t edge = own.ends[at] / 2;
            int side = (int)(own.ends[at] % 2);
            int64_t vertex = own.vertices[at];
            int32_t other = side ? input->from[edge] : input->to[edge] + input->first_target;
            int64_t weight = input_weight(input, edge);
            if (filling) {
                __builtin_prefetch(&level.rows[own.vertices[at + AHEAD]], 1);
                if (at + AHEAD / 2 < own.count)
                    __builtin_prefetch(
                        level.edges + level.rows[own.vertices[at + AHEAD / 2]].end * level.words, 1);
                if (weight && other != vertex)
                    edge_set(level.edges, level.words, level.rows[vertex].end++, other, weight);
            } else {
                __builtin_prefetch(&level.strengths[(int64_t)own.vertices[at + AHEAD] * work->sides], 1);
                level.strengths[vertex * work->sides + (work->sides == 2 ? side : 0)] += weight;
                if (input->weights)
                    __builtin_prefetch(&level.rows[own.vertices[at + AHEAD]], 1);
                if (input->weights || other == vertex)
                    level.rows[vertex].end += (input->weights && weight) - (weight && other == vertex);
            }
        }
    }
}

static void take_ends(const graph_device *device, const graph_work *work, bool filling)
{
    int64_t vertices = work->level.vertices;
    int parts = context_threads(device->context, work->input.count, THREAD_ENTRIES);
    PARALLEL_FOR(parts)
    for (int part = 0; part < parts; part++) {
        edge_list input = work->input;
        int32_t first = (int32_t)(vertices * part / parts);
        int32_t end = (int32_t)(vertices * (part + 1) / parts);
        if (filling)
            take_own_ends(work, &input, first, end, true);
        else
            take_own_ends(work, &input, first, end, false);
    }
}

static int64_t build(graph_device *device, const graph_work *work)
{
    if (!context_ok(device->context))
        return 0;
    take_ends(device, work, false);
    int64_t entries = 0;
    for (int32_t vertex = 0; vertex < work->level.vertices; vertex++) {
        span *row = &work->level.rows[vertex];
        mass counted =
            work->input.weights ? (mass){0, 0} : mass_at(work->level.strengths, work->sides, vertex);
        int64_t degree = row->end + counted.out + counted.in;
        *row = (span){entries, entries};
        entries += degree;
    }
    if (context_goes_on(device->context, "preparing", -1))
        take_ends(device, work, true);
    return entries;
}

static void join_row(const graph_work *work, int32_t vertex)
{
    enum { PIECE = 64 };
    const graph_level level = work->level;
    int32_t root = vertex;
    for (span row = level.rows[vertex]; row.begin < row.end;) {
        int32_t others[PIECE];
        int32_t count = 0;
        for (int64_t end = smaller(row.begin + PIECE, row.end); row.begin < end; row.begin++) {
            others[count] = edge_target(level.edges, level.words, row.begin);
            count += others[count] < vertex;
        }
        for (int32_t at = 0; at < count; at++) {
            __builtin_prefetch(&level.labels[others[at]]);
            __builtin_prefetch(&work->groups[others[at]]);
        }
        for (const int32_t *other = others; other < others + count; other++)
            if (level.labels[*other] == level.labels[vertex] && load_32(&work->groups[*other]) != root &&
                (!work->within || work->within[*other] == work->within[vertex]))
                root = join_pieces(work->groups, root, *other);
    }
}

static void join(graph_device *device, const graph_work *work)
{
    if (!context_ok(device->context))
        return;
    PARALLEL_FOR(level_threads(device, &work->level), schedule(dynamic, 1024))
    for (int32_t vertex = work->level.first; vertex < work->level.end; vertex++)
        join_row(work, vertex);
}

const graph_steps graph_steps_cpu = {tallies_start_cpu, tallies_stop_cpu, run, sum, scan, build,
                                     sweep_cpu,         contract_cpu,     join};
