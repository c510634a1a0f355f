/* The GPU's passes, and its way to build a graph and to split communities. */
#include "communities/cuda/engine_cuda.cuh"

extern "C" {
#include "base/memory.h"
#include "runtime/primitives.h"
}

enum { JOIN_THREADS = 4, LONG_ROW = 128 };

static void start(graph_device *device, int32_t vertices, int64_t entries, int32_t words)
{
    int64_t table_words = table_words_for(vertices, entries, words);
    int64_t giants_start = divide_up(4 * table_words + sizeof(counters) + 4 * (int64_t)vertices, 256) * 256;
    int64_t giants = smaller(entries / HUB_EDGES, MOST_GIANTS);
    int64_t scan_start = giants_start + divide_up(giants * sizeof(giant_sums), 256) * 256;
    char *memory = (char *)arena_take(&device->memory, scan_start + scan_bytes(vertices), 1);
    counters *found = (counters *)(memory + 4 * table_words);
    gpu_state state = {found,
                       (int32_t *)(found + 1),
                       (int32_t *)memory,
                       table_words,
                       (giant_sums *)(memory + giants_start),
                       memory + scan_start};
    device->state = memory_copy(&state, sizeof state, device->context->error);
    gpu_clear(device->context, memory, 4 * table_words);
}

static void stop(graph_device *device)
{
    memory_free(device->state);
}

static __global__ void run_pass(pass_number pass, graph_work work, int64_t count, int64_t *sum)
{
    int64_t total = 0;
#define RUN_PASS(name)                                                                                       \
    case PASS_##name:                                                                                        \
        for (int64_t at = thread_number(); at < count; at += all_threads())                                  \
            total += pass_##name(&work, at);                                                                 \
        break;
    switch (pass) {
        EACH_PASS(RUN_PASS)
    }
    if (sum)
        add_over_block(sum, total);
}

static void run(graph_device *device, pass_number pass, const graph_work *work, int64_t count)
{
    launch(device->context, filling(device, count), run_pass, pass, *work, count, (int64_t *)nullptr);
}

static int64_t sum(graph_device *device, pass_number pass, const graph_work *work, int64_t count)
{
    counters *found = fresh_counters(device);
    launch(device->context, filling(device, count), run_pass, pass, *work, count, &found->sum);
    return read_back(device, &found->sum);
}

static int32_t scan(graph_device *device, int32_t *numbers, int32_t count)
{
    if (!context_ok(device->context))
        return 0;
    gpu_scan_in(device->context, numbers, count + 1, ((gpu_state *)device->state)->scan_scratch,
                scan_bytes(count));
    return read_back(device, numbers + count);
}

/* Adds 1 for each calling lane, and returns what it found there. Sorted edges have the same source in many
 * lanes, which then share one atomic operation. */
static __device__ int32_t count_up(int32_t *counter)
{
    unsigned same = __match_any_sync(__activemask(), (uintptr_t)counter);
    int leader = __ffs(same) - 1;
    int32_t before = (int)(threadIdx.x % WARP) == leader ? atomicAdd(counter, __popc(same)) : 0;
    return __shfl_sync(same, before, leader) + __popc(same & ((1U << threadIdx.x % WARP) - 1));
}

/* In a plain graph the strengths are the degrees, but for loops. */
static __global__ void take_ends(graph_work work, bool plain, bool filling)
{
    int64_t at = thread_number();
    int64_t weight = at < work.input.count ? input_weight(&work.input, at) : 0;
    if (weight == 0)
        return;
    int32_t from = __ldcs(work.input.from + at);
    int32_t to = __ldcs(work.input.to + at) + work.input.first_target;
    if (!filling && (!plain || from == to)) {
        atomic_add_64(&work.level.strengths[(int64_t)from * work.sides], weight);
        atomic_add_64(&work.level.strengths[(int64_t)to * work.sides + work.sides - 1], weight);
    }
    if (from == to)
        return;
    int32_t out = count_up(&work.numbers[from]);
    if (filling) {
        edge_set(work.level.edges, work.level.words, out, to, weight);
        edge_set(work.level.edges, work.level.words, atomicAdd(&work.numbers[to], 1), from, weight);
    } else {
        atomicAdd(&work.numbers[to], 1);
    }
}

static __global__ void set_rows(graph_work work, bool plain)
{
    int64_t vertex = thread_number();
    if (vertex >= work.level.vertices)
        return;
    work.level.rows[vertex] = {work.numbers[vertex], work.numbers[vertex + 1]};
    if (plain)
        work.level.strengths[vertex] += work.numbers[vertex + 1] - work.numbers[vertex];
}

static int64_t build(graph_device *device, const graph_work *work)
{
    int32_t vertices = work->level.vertices;
    bool plain = work->sides == 1 && work->level.words == UNWEIGHTED;
    gpu_clear(device->context, work->numbers, 4 * ((int64_t)vertices + 1));
    launch(device->context, thread_each(work->input.count), take_ends, *work, plain, false);
    int32_t entries = scan(device, work->numbers, vertices);
    launch(device->context, thread_each(vertices), set_rows, *work, plain);
    launch(device->context, thread_each(work->input.count), take_ends, *work, plain, true);
    return entries;
}

static __device__ void join_row(const graph_work &work, int32_t vertex, int64_t begin, int64_t end,
                                int stride)
{
    int32_t label = work.level.labels[vertex];
    int32_t root = vertex;
    for (int64_t at = begin; at < end; at += stride) {
        int32_t other = edge_target(work.level.edges, work.level.words, at);
        if (other < vertex && work.level.labels[other] == label && work.groups[other] != root &&
            (!work.within || work.within[other] == work.within[vertex]))
            root = join_pieces(work.groups, root, other);
    }
}

/* Long rows are listed, for a whole block each. */
static __global__ void join_short_rows(graph_work work, int32_t *listed, counters *found)
{
    int64_t vertex = thread_number() / JOIN_THREADS;
    if (vertex >= work.level.vertices)
        return;
    span row = work.level.rows[vertex];
    if (row.end - row.begin < LONG_ROW)
        join_row(work, (int32_t)vertex, row.begin + threadIdx.x % JOIN_THREADS, row.end, JOIN_THREADS);
    else if (threadIdx.x % JOIN_THREADS == 0)
        listed[atomicAdd(&found->long_rows, 1)] = (int32_t)vertex;
}

static __global__ void join_long_rows(graph_work work, const int32_t *listed, const counters *found)
{
    for (int32_t at = blockIdx.x; at < found->long_rows; at += gridDim.x) {
        span row = work.level.rows[listed[at]];
        join_row(work, listed[at], row.begin + threadIdx.x, row.end, blockDim.x);
    }
}

static void join(graph_device *device, const graph_work *work)
{
    if (!context_ok(device->context))
        return;
    counters *found = fresh_counters(device);
    int32_t *listed = ((gpu_state *)device->state)->listed;
    launch(device->context, thread_each((int64_t)work->level.vertices * JOIN_THREADS), join_short_rows, *work,
           listed, found);
    launch(device->context, filling(device, work->level.entries), join_long_rows, *work, listed, found);
}

const graph_steps graph_steps_cuda = {start, stop, run, sum, scan, build, sweep_cuda, contract_cuda, join};
