/* The steps that add up a vertex's edges by the group at their far end, on the GPU: moving and contracting.
 *
 * Vertices are first listed by batch and by size. One kernel serves the three smaller sizes, with thread
 * groups of 8, 32 and 256 threads and tables in shared memory. Larger vertices get 512 or 1,024 threads, and
 * a table in global memory if they can meet too many groups. The very largest get many blocks (giants.cuh),
 * unless there are enough of them to fill the card.
 */
#include "communities/cuda/giants.cuh"

extern "C" {
#include "communities/shares.h"
}

enum { LARGE_THREADS = 512, VAST_THREADS = 1024, LISTED_A_THREAD = 4, FEW_EDGES = 128 };

/* On a multiprocessor; Turing's hold no more than 1,024. */
#if __CUDA_ARCH__ == 750
enum { RESIDENT_THREADS = 1024 };
#else
enum { RESIDENT_THREADS = 1536 };
#endif

int64_t table_words_for(int64_t vertices, int64_t entries, int32_t words)
{
    return divide_up(larger(2 * smaller(vertices, entries), smaller(entries / 4, 1 << 24)) + 1, 64) * 64 *
           words;
}

/* Counts the vertices of each bin; or, given where the bins start, lists them. */
template <typename Task>
static __global__ void list_vertices(graph_work work, counters *found, int32_t *listed)
{
    __shared__ int32_t counts[BINS], firsts[BINS];
    if (threadIdx.x < BINS)
        counts[threadIdx.x] = 0;
    __syncthreads();
    int bins[LISTED_A_THREAD];
    int32_t places[LISTED_A_THREAD];
    int64_t first = (int64_t)blockIdx.x * PLAIN_THREADS * LISTED_A_THREAD + threadIdx.x;
#pragma unroll
    for (int step = 0; step < LISTED_A_THREAD; step++) {
        int64_t vertex = first + step * PLAIN_THREADS;
        bins[step] = vertex < Task::groups(work) ? Task::bin(work, (int32_t)vertex) : -1;
        places[step] = bins[step] >= 0 ? atomicAdd(&counts[bins[step]], 1) : 0;
        if (!listed && bins[step] % SIZES == GIANT)
            atomicMax(&found->most_edges, Task::edges(work, (int32_t)vertex));
    }
    __syncthreads();
    if (threadIdx.x < BINS && counts[threadIdx.x])
        firsts[threadIdx.x] =
            atomicAdd((listed ? found->cursors : found->counts) + threadIdx.x, counts[threadIdx.x]);
    __syncthreads();
#pragma unroll
    for (int step = 0; step < LISTED_A_THREAD; step++)
        if (listed && bins[step] >= 0)
            listed[firsts[bins[step]] + places[step]] = (int32_t)(first + step * PLAIN_THREADS);
}

static __global__ void start_cursors(counters *found)
{
    int32_t before = 0;
    for (unsigned bin = 0; bin < threadIdx.x; bin++)
        before += found->counts[bin];
    found->cursors[threadIdx.x] = before;
}

/* Where each size starts in the list, for one batch. */
typedef struct listing {
    const int32_t *vertices;
    int32_t starts[SIZES + 1];
    int32_t first_blocks[LARGE];
} listing;

extern __shared__ __align__(16) int32_t shared_tables[];

template <typename Task, typename Sum, int THREADS>
static __device__ void serve_in_shared(const graph_work &work, counters *found, const listing &list, int size)
{
    const int ROOM = THREADS * SLOTS_A_THREAD;
    int32_t own = threadIdx.x / THREADS;
    int32_t place =
        list.starts[size] + (blockIdx.x - list.first_blocks[size]) * (PLAIN_THREADS / THREADS) + own;
    if (place >= list.starts[size + 1])
        return;
    int32_t vertex = list.vertices[place];
    tallies<Sum> table(shared_tables + own * ROOM * tallies<Sum>::SLOT_WORDS, ROOM,
                       slots_for<Task>(work, vertex));
    for (uint32_t slot = thread_group<THREADS>::lane(); slot < table.slots; slot += THREADS) {
        table.keys[slot] = 0;
        table.weights[slot] = 0;
    }
    thread_group<THREADS>::wait();
    Task::template serve<THREADS>(work, found, place, vertex, table);
}

/* The largest come first, so that the tail of the launch is short. */
template <typename Task, typename Sum>
static __global__ __launch_bounds__(PLAIN_THREADS,
                                    RESIDENT_THREADS / PLAIN_THREADS) void serve_small(graph_work work,
                                                                                       counters *found,
                                                                                       listing list)
{
    if (blockIdx.x >= list.first_blocks[TINY])
        serve_in_shared<Task, Sum, TINY_THREADS>(work, found, list, TINY);
    else if (blockIdx.x >= list.first_blocks[SMALL])
        serve_in_shared<Task, Sum, WARP>(work, found, list, SMALL);
    else
        serve_in_shared<Task, Sum, PLAIN_THREADS>(work, found, list, MEDIUM);
}

template <typename Task, typename Sum, int THREADS>
static __global__ __launch_bounds__(THREADS, RESIDENT_THREADS /
                                                 THREADS) void serve_large(graph_work work, counters *found,
                                                                           listing list, int size,
                                                                           int32_t shared_room,
                                                                           int32_t *tables, int64_t room)
{
    const int WORDS = tallies<Sum>::SLOT_WORDS;
    for (int32_t at = threadIdx.x; at < shared_room * WORDS; at += THREADS)
        shared_tables[at] = 0;
    for (int32_t place = list.starts[size] + blockIdx.x; place < list.starts[size + 1]; place += gridDim.x) {
        int32_t vertex = list.vertices[place];
        uint32_t slots = slots_for<Task>(work, vertex);
        __syncthreads();
        if (slots <= (uint32_t)shared_room)
            Task::template serve<THREADS>(work, found, place, vertex,
                                          tallies<Sum>(shared_tables, shared_room, slots));
        else /* with few entries, the one table may be shorter than `room` */
            Task::template serve<THREADS>(work, found, place, vertex,
                                          tallies<Sum>(tables + blockIdx.x * room * WORDS, slots, slots));
    }
}

/* Returns the counts. The GPU's other counters are zero afterwards. */
template <typename Task>
static counters list_all(graph_device *device, const graph_work *work, int32_t vertices)
{
    const gpu_state *state = (const gpu_state *)device->state;
    launch_shape shape = thread_each(divide_up(vertices, LISTED_A_THREAD));
    launch(device->context, shape, list_vertices<Task>, *work, fresh_counters(device), (int32_t *)nullptr);
    launch(device->context, {1, BINS, 0}, start_cursors, state->found);
    launch(device->context, shape, list_vertices<Task>, *work, state->found, state->listed);
    return read_back(device, state->found);
}

/* Serves the batch that starts at `first` in the list, and returns its end. */
template <typename Task, typename Sum>
static int32_t serve_batch(graph_device *device, const graph_work *work, int32_t groups,
                           const counters &counted, int32_t batch, int32_t first)
{
    const gpu_state *state = (const gpu_state *)device->state;
    const gpu_card *card = &device->context->gpu->card;
    const int32_t *counts = counted.counts + batch * SIZES;
    const int SLOT_BYTES = 4 * tallies<Sum>::SLOT_WORDS;
    const int STATIC_BYTES = 14336;
    const int32_t MOST_EDGES[] = {LARGE_EDGES, VAST_EDGES, HUB_EDGES};
    listing list = {state->listed, {first}, {}};
    for (int size = 0; size < SIZES; size++)
        list.starts[size + 1] = list.starts[size] + counts[size];
    int64_t most_shared = (card->shared_bytes - STATIC_BYTES) / SLOT_BYTES / 2 * 2;
    int64_t giant_room = 2 * smaller(counted.most_edges, groups);
    /* Many giants of like size fill the card with a block each, and can then use shared memory. */
    if (counts[GIANT] >= 2 * card->multiprocessors && giant_room <= most_shared &&
        (int64_t)counted.most_edges * card->multiprocessors <= work->level.entries)
        list.starts[GIANT] = list.starts[SIZES];
    serve_giants<Task, Sum>(device, work, list.starts[GIANT], list.starts[SIZES], giant_room);
    for (int size = HUB; size >= LARGE; size--) {
        int32_t count = list.starts[size + 1] - list.starts[size];
        if (count == 0)
            continue;
        auto kernel =
            size == LARGE ? serve_large<Task, Sum, LARGE_THREADS> : serve_large<Task, Sum, VAST_THREADS>;
        int64_t room = 2 * smaller(MOST_EDGES[size - LARGE], groups);
        int64_t shared_room = smaller(room, most_shared);
        int64_t tables =
            shared_room == room ? INT32_MAX : larger(state->table_words * 4 / (room * SLOT_BYTES), 1);
        allow_shared_memory(device->context, kernel, STATIC_BYTES);
        launch_shape shape = {smaller(smaller(count, tables), 12 * card->multiprocessors),
                              size == LARGE ? LARGE_THREADS : VAST_THREADS, (size_t)shared_room * SLOT_BYTES};
        launch(device->context, shape, kernel, *work, state->found, list, size, (int32_t)shared_room,
               state->tables, room);
    }
    list.first_blocks[SMALL] = counts[MEDIUM];
    list.first_blocks[TINY] =
        list.first_blocks[SMALL] + (int32_t)divide_up(counts[SMALL], PLAIN_THREADS / WARP);
    int64_t blocks = list.first_blocks[TINY] + divide_up(counts[TINY], PLAIN_THREADS / TINY_THREADS);
    launch(device->context, {blocks, PLAIN_THREADS, (size_t)PLAIN_THREADS * SLOTS_A_THREAD * SLOT_BYTES},
           serve_small<Task, Sum>, *work, state->found, list);
    return list.starts[SIZES];
}

template <typename Task>
static int32_t serve(graph_device *device, const graph_work *work, int32_t words, int32_t groups,
                     const counters &counted, int32_t batch, int32_t first)
{
    return words == WIDE ? serve_batch<Task, unsigned long long>(device, work, groups, counted, batch, first)
                         : serve_batch<Task, uint32_t>(device, work, groups, counted, batch, first);
}

/* Those that moved go to `members`: with few edges from the front, and with many from the back. */
static __global__ void apply_moves(graph_work work, const int32_t *listed, int32_t first, int32_t end,
                                   counters *found)
{
    int64_t place = first + thread_number();
    if (place >= end)
        return;
    int32_t vertex = listed[place];
    if (work.numbers[place] == work.groups[vertex] || !is_admitted(&work, vertex, work.numbers[place]))
        return;
    move_vertex(&work, vertex, work.groups[vertex], work.numbers[place]);
    if (mover::edges(work, vertex) <= FEW_EDGES)
        work.members[atomicAdd(&found->moved[0], 1)] = vertex;
    else
        work.members[work.level.vertices - 1 - atomicAdd(&found->moved[1], 1)] = vertex;
}

template <int THREADS>
static __device__ int64_t settle_list(const graph_work &work, int32_t count, bool from_back)
{
    int64_t inside = 0;
    for (int64_t place = thread_number() / THREADS; place < count; place += all_threads() / THREADS) {
        int32_t vertex = work.members[from_back ? work.level.vertices - 1 - place : place];
        int32_t was = work.before[vertex];
        int32_t is = work.groups[vertex];
        span row = work.level.rows[vertex];
        for (int64_t at = row.begin + threadIdx.x % THREADS; at < row.end; at += THREADS) {
            edge_end far = edge_load(work.level, at);
            inside += edge_settle(&work, was, is, far.target, far.weight);
        }
    }
    return inside;
}

static __global__ void settle(graph_work work, counters *found)
{
    add_over_block(&found->sum, settle_list<PLAIN_THREADS>(work, found->moved[1], true) +
                                    settle_list<TINY_THREADS>(work, found->moved[0], false));
}

sweep_result sweep_cuda(graph_device *device, const graph_work *work)
{
    const gpu_state *state = (const gpu_state *)device->state;
    const graph_level *level = &work->level;
    if (!context_ok(device->context))
        return {};
    counters counted = list_all<mover>(device, work, level->vertices);
    int32_t first = 0;
    for (int32_t batch = 0; batch < work->batches; batch++) {
        int32_t end = serve<mover>(device, work, level->words, level->vertices, counted, batch, first);
        share_moves(device, work);
        launch(device->context, thread_each(end - first), apply_moves, *work, state->listed, first, end,
               state->found);
        first = end;
    }
    if (settles(work)) {
        gpu_clear(device->context, work->active, level->vertices);
        launch(device->context, filling(device, smaller((int64_t)first * PLAIN_THREADS, level->entries)),
               settle, *work, state->found);
    }
    counted = read_back(device, state->found);
    return {(int64_t)counted.moved[0] + counted.moved[1], counted.sum};
}

static __global__ void count_member_edges(graph_work work)
{
    int64_t vertex = thread_number();
    if (vertex < work.level.vertices)
        atomic_add_64(&work.totals[work.level.parents[vertex]], mover::edges(work, (int32_t)vertex));
}

int64_t contract_cuda(graph_device *device, const graph_work *work)
{
    int32_t groups = work->coarse.vertices;
    if (!context_ok(device->context))
        return 0;
    gpu_clear(device->context, work->totals, 8 * (int64_t)groups);
    launch(device->context, thread_each(work->level.vertices), count_member_edges, *work);
    serve<contractor>(device, work, work->coarse.words, groups, list_all<contractor>(device, work, groups), 0,
                      0);
    return read_back(device, &((const gpu_state *)device->state)->found->used);
}
