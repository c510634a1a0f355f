/* Finding the best candidates of each query on the GPU, a block of threads for each.
 *
 * A query with many products goes through the candidates a tile at a time: the tile starts as the dense
 * part of the sums, gets the sparse part, and is screened. A query with few gathers them in a hash table
 * instead, and never looks at the other candidates. */
#include "neighbors/cuda/scatter.cuh"
#include "neighbors/cuda/shortlist.cuh"

enum {
    TILE_THREADS = 512,
    HASH_THREADS = 256,
    SLOTS_A_THREAD = 8,       /* of a hash table */
    MOST_SHARED_KEYS = 1024,  /* longer shortlists lie in global memory */
    STATIC_BYTES = 10 * 1024, /* more than any kernel here declares */
    BATCH_KEYS = 1 << 24
};

typedef struct query_batch {
    int32_t first_slot;
    const int32_t *positions; /* by slot, like the offsets; or NULL */
    const int64_t *offsets;
    uint64_t *keys; /* from the first slot's */
    int32_t capacity;
    uint64_t *buffers; /* for the shortlists; NULL if they lie in shared memory */
    dense_sums dense;  /* with no sums if the batch has no dense part */
} query_batch;

extern __shared__ __align__(16) int32_t dynamic_memory[];

template <bool EXACT>
static __device__ shortlist<EXACT> start_shortlist(const query_batch &batch, int32_t *count, void *in_shared,
                                                   uint64_t **list)
{
    int32_t slot = batch.first_slot + blockIdx.x;
    *list = batch.keys + (batch.offsets[slot] - batch.offsets[batch.first_slot]);
    if (threadIdx.x == 0)
        *count = 0;
    return {batch.buffers ? batch.buffers + (int64_t)blockIdx.x * batch.capacity : (uint64_t *)in_shared,
            count,
            batch.capacity,
            (int32_t)(batch.offsets[slot + 1] - batch.offsets[slot]),
            batch.positions ? batch.positions[slot] : slot,
            0,
            {0, 0}};
}

static __device__ int2 postings_in_window(const gpu_index &index, int32_t rank, int32_t first, int32_t end)
{
    int2 range = {index.postings.offsets[rank], index.postings.offsets[rank + 1]};
    if (first > 0)
        range.x = first_posting_from(index, range.x, range.y, first);
    if (end < index.vectors)
        range.y = first_posting_from(index, range.x, range.y, end);
    return range;
}

/* The postings of a dimension in a tile, from a class on. */
static __device__ int2 postings_in_tile(const gpu_index &index, int32_t rank, int32_t first_class,
                                        int32_t tile, const int32_t *class_starts)
{
    int32_t first = tile * index.tile;
    int32_t end = first + min(index.tile, index.vectors - first);
    int32_t from = max(first, class_starts[first_class]);
    if (from >= end)
        return {0, 0};
    if (rank < index.cut_ranks) {
        const int32_t *cuts = index.cuts + (int64_t)rank * (index.classes + index.tiles + 1);
        return {cuts[from > first ? first_class : index.classes + tile], cuts[index.classes + tile + 1]};
    }
    return postings_in_window(index, rank, from, end);
}

/* `dense` has the first `dense_quads` of the tile's quads. */
template <bool EXACT>
static __device__ void start_tile(const sum_planes<EXACT> &sums, int32_t quads, const int4 *dense,
                                  int32_t dense_quads)
{
#pragma unroll 5
    for (int32_t quad = threadIdx.x; quad < quads; quad += TILE_THREADS) {
        int4 part = quad < dense_quads ? __ldcs(dense + quad) : int4{};
        if (EXACT) {
            ((int4 *)sums.high)[quad] = part;
        } else {
            auto fixed = [](int32_t bits) {
                return __float2ll_rn(__int_as_float(bits) * (FIXED_ONE / HALF_SCALE / HALF_SCALE));
            };
            int64_t x = fixed(part.x), y = fixed(part.y), z = fixed(part.z), w = fixed(part.w);
            ((int4 *)sums.high)[quad] = {(int32_t)(x >> 32), (int32_t)(y >> 32), (int32_t)(z >> 32),
                                         (int32_t)(w >> 32)};
            ((uint4 *)sums.low)[quad] = {(uint32_t)x, (uint32_t)y, (uint32_t)z, (uint32_t)w};
        }
        if (sums.overlaps)
            ((int4 *)sums.overlaps)[quad] = {};
    }
}

template <bool EXACT>
static __device__ void screen_tile(const gpu_index &index, const sum_planes<EXACT> &sums, int32_t first,
                                   int32_t quads, shortlist<EXACT> &best)
{
    const float4 *sizes = (const float4 *)(index.sizes + first);
    int32_t quad = threadIdx.x;
    int first_part = 0;
    float4 size = __ldg(sizes + min(quad, quads - 1));
    best.gather(index, [&] {
        for (; quad < quads; quad += TILE_THREADS, first_part = 0) {
            float4 next = __ldg(sizes + min(quad + TILE_THREADS, quads - 1));
            int4 high = ((const int4 *)sums.high)[quad];
            uint4 low = EXACT ? uint4{} : ((const uint4 *)sums.low)[quad];
            const int32_t joined[4] = {sums.join(high.x, low.x), sums.join(high.y, low.y),
                                       sums.join(high.z, low.z), sums.join(high.w, low.w)};
            const bool passing[4] = {best.passes(joined[0], size.x), best.passes(joined[1], size.y),
                                     best.passes(joined[2], size.z), best.passes(joined[3], size.w)};
            if (passing[0] | passing[1] | passing[2] | passing[3]) {
#pragma unroll
                for (int part = 0; part < 4; part++) {
                    int32_t place = 4 * quad + part;
                    if (passing[part] && part >= first_part &&
                        (!sums.overlaps || sums.overlaps[place] >= index.rule.min_overlap) &&
                        !best.note(first + place, joined[part])) {
                        first_part = part;
                        return false;
                    }
                }
            }
            size = next;
        }
        return true;
    });
}

template <bool EXACT>
static __global__ __launch_bounds__(TILE_THREADS, 2) void search_by_tiles(gpu_index index, query_batch batch)
{
    __shared__ scatter_memory<TILE_THREADS> lists;
    __shared__ int32_t noted, depths[MOST_CLASSES], class_starts[MOST_CLASSES + 1];
    sum_planes<EXACT> sums(index.rule, dynamic_memory, index.tile);
    uint64_t *list;
    shortlist<EXACT> best =
        start_shortlist<EXACT>(batch, &noted, dynamic_memory + index.tile * sums.count(index.rule), &list);
    if (best.room == 0)
        return;
    int32_t own_class = staircase_class(index.stairs, best.query);
    if (threadIdx.x < index.classes)
        depths[threadIdx.x] = batch.dense.sums ? index.stairs->depths[own_class][threadIdx.x] : 0;
    if (threadIdx.x <= index.classes)
        class_starts[threadIdx.x] = index.stairs->starts[threadIdx.x];
    __syncthreads();
    int32_t dense_end = class_starts[first_sparse_class(depths, index.classes, 0)];
    const int32_t *dense = batch.dense.sums + (int64_t)blockIdx.x * batch.dense.stride;

    for (int32_t tile = 0; tile < index.tiles; tile++) {
        int32_t first = tile * index.tile;
        int32_t quads = (min(index.tile, index.vectors - first) + 3) / 4;
        start_tile(sums, quads, (const int4 *)(dense + first), (max(dense_end - first, 0) + 3) / 4);
        scatter(
            index, best.query, lists, sums,
            [&](int32_t rank) {
                return postings_in_tile(index, rank, first_sparse_class(depths, index.classes, rank), tile,
                                        class_starts);
            },
            [&](int32_t position) { return position - first; });
        screen_tile(index, sums, first, quads, best);
    }
    best.finish(index, list);
}

/* How many other candidates from `first` to `end` a query can meet, at most. */
template <int THREADS>
static __device__ int32_t count_products(const gpu_index &index, int32_t query, int32_t first, int32_t end,
                                         scatter_memory<THREADS> &shared)
{
    int64_t own = 0;
    for (int32_t entry = index.queries.offsets[query] + threadIdx.x; entry < index.queries.offsets[query + 1];
         entry += THREADS) {
        int2 range = postings_in_window(index, index.queries.indices[entry], first, end);
        own += range.y - range.x - (query >= first && query < end);
    }
    shared.quad_ends[threadIdx.x] =
        sum_up_to_thread<THREADS>((int32_t)smaller(own, 1 << 20), shared.warp_totals);
    __syncthreads();
    int32_t total = shared.quad_ends[THREADS - 1];
    __syncthreads();
    return min(total, end - first);
}

/* Candidates are taken in windows, each as wide as half fills the table. */
template <int THREADS, bool EXACT>
static __global__ __launch_bounds__(THREADS) void search_by_hash(gpu_index index, query_batch batch)
{
    const int SLOTS = THREADS * SLOTS_A_THREAD;
    __shared__ scatter_memory<THREADS> lists;
    __shared__ int32_t noted;
    int32_t *owners = dynamic_memory; /* a position plus 1 */
    sum_planes<EXACT> sums(index.rule, owners + SLOTS, SLOTS);
    int32_t words = SLOTS * (1 + sums.count(index.rule));
    uint64_t *list;
    shortlist<EXACT> best = start_shortlist<EXACT>(batch, &noted, dynamic_memory + words, &list);
    if (best.room == 0)
        return;
    for (int32_t first = 0, width = index.vectors; first < index.vectors;) {
        int32_t end = first + min(width, index.vectors - first);
        /* A single warp gets only queries that fit. */
        int32_t products = THREADS == WARP ? 0 : count_products(index, best.query, first, end, lists);
        width =
            (int32_t)smaller((int64_t)(end - first) * (SLOTS / 2) / max(products, SLOTS / 16), index.vectors);
        if (products > SLOTS * 3 / 4)
            continue;
        for (int32_t at = threadIdx.x; at < words / 4; at += THREADS)
            ((int4 *)dynamic_memory)[at] = {};
        scatter(
            index, best.query, lists, sums,
            [&](int32_t rank) { return postings_in_window(index, rank, first, end); },
            [&](int32_t position) {
                for (uint32_t slot = __umulhi(position * 0x9e3779b1U, SLOTS);; slot = (slot + 1) % SLOTS) {
                    int32_t owner = atomicCAS(owners + slot, 0, position + 1);
                    if (owner == 0 || owner == position + 1)
                        return (int32_t)slot;
                }
            });
        int32_t slot = threadIdx.x;
        best.gather(index, [&] {
            for (; slot < SLOTS; slot += THREADS) {
                int32_t position = owners[slot] - 1;
                int32_t sum = sums.join(sums.high[slot], EXACT ? 0 : sums.low[slot]);
                if (position >= 0 && (!sums.overlaps || sums.overlaps[slot] >= index.rule.min_overlap) &&
                    best.passes(sum, best.kept ? index.sizes[position] : 1) && !best.note(position, sum))
                    return false;
            }
            return true;
        });
        first = end;
    }
    best.finish(index, list);
}

typedef enum query_kind { WITH_DENSE_PART, BY_TILES, BY_HASH, BY_WARP } query_kind;

static int32_t plane_count(const scoring &rule)
{
    return rule.unit > 0 ? sum_planes<true>::count(rule) : sum_planes<false>::count(rule);
}

int32_t tile_for(const search *job)
{
    /* Two blocks share a multiprocessor, where that leaves each enough. */
    int32_t bytes = job->context->gpu->card.shared_bytes;
    bytes =
        (bytes >= 96 * 1024 ? bytes / 2 - 1024 : bytes) - STATIC_BYTES - MOST_SHARED_KEYS * sizeof(uint64_t);
    int64_t most = bytes / (plane_count(job->plan.rule) * sizeof(int32_t)) / STRIP * STRIP;
    int64_t tiles = larger(divide_up(job->plan.vectors, most), 1);
    return (int32_t)larger(divide_up(divide_up(job->plan.vectors, tiles), STRIP) * STRIP, STRIP);
}

/* The limits are powers of two, where the order of positions is strict, so each kind is one run. */
static query_kind kind_of(const search_plan *plan, const search_task *task, int32_t slot)
{
    int32_t position = task_position(task, slot);
    int64_t work = plan->work[position];
    if (!task->positions && position < dense_width(&plan->stairs, 0))
        return WITH_DENSE_PART;
    static_assert(LITTLE_WORK == WARP * SLOTS_A_THREAD / 2, "a warp's table is half full at most");
    if (work < LITTLE_WORK)
        return BY_WARP;
    return work < (int64_t)1 << bits_for(plan->vectors / 64) ? BY_HASH : BY_TILES;
}

/* The buffers of a run, and how many queries they serve at once. */
typedef struct runner {
    search *job;
    const search_task *task;
    const gpu_index *index;
    query_batch batch;
    int64_t key_room, buffer_room, dense_room;
    uint64_t *buffers;
    int32_t *dense;
} runner;

static int32_t capacity_for(const search *job, query_kind kind)
{
    int64_t least = kind == BY_WARP   ? WARP * SLOTS_A_THREAD
                    : kind == BY_HASH ? 2 * HASH_THREADS
                                      : MOST_SHARED_KEYS;
    return (int32_t)(kind == BY_WARP ? least
                                     : larger(least, (int64_t)1 << bits_for(job->k + job->k / 2 + 1)));
}

/* The end of the queries from `first` on that are of its kind, and whose lists fit. */
static int32_t end_of_fitting(const runner *run, query_kind kind, int32_t first)
{
    const search_task *task = run->task;
    int32_t end = first;
    for (int32_t step = 1 << 30; step > 0; step /= 2)
        if (step <= task->end - end && kind_of(&run->job->plan, task, end + step - 1) == kind &&
            task->offsets[end + step] - task->offsets[first] <= run->key_room)
            end += step;
    return end;
}

/* Sets the batch's shortlists and dense part, and returns its end. A launch stays well under a second. */
static int32_t plan_batch(runner *run, query_kind kind, int32_t first, double *work)
{
    const search_plan *plan = &run->job->plan;
    const search_task *task = run->task;
    query_batch *batch = &run->batch;
    batch->first_slot = first;
    batch->capacity = capacity_for(run->job, kind);
    batch->buffers = batch->capacity > MOST_SHARED_KEYS ? run->buffers : nullptr;
    batch->dense = {};
    if (kind == BY_WARP) /* these are many, and their lists bound their work */
        return end_of_fitting(run, kind, first);
    int64_t most = batch->buffers ? run->buffer_room / batch->capacity : INT32_MAX;
    int32_t step = 1;
    if (kind == WITH_DENSE_PART) {
        int64_t width = dense_width(&plan->stairs, staircase_class(&plan->stairs, first));
        batch->dense = {first, 0, (int32_t)(divide_up(width, STRIP) * STRIP), run->dense};
        most = smaller(most, run->dense_room / batch->dense.stride) / STRIP * STRIP;
        step = STRIP;
    }
    const double most_work = kind == WITH_DENSE_PART ? 4e11 : kind == BY_TILES ? 2e10 : 2e9;
    double before = *work;
    int32_t end = first;
    while (end < task->end && end - first < most && *work - before < most_work &&
           kind_of(plan, task, end) == kind) {
        int32_t next = (int32_t)smaller((int64_t)end + step, task->end);
        if (task->offsets[next] - task->offsets[first] > run->key_room)
            break;
        for (; end < next; end++)
            *work += (double)plan->work[task_position(task, end)] + (kind <= BY_TILES ? plan->vectors : 0);
    }
    batch->dense.count = end - first;
    return end;
}

static sparsum_status launch_batch(const runner *run, query_kind kind, int32_t count)
{
    sparsum_context *context = run->job->context;
    const gpu_index *index = run->index;
    bool exact = index->rule.unit > 0;
    auto kernel = exact ? search_by_tiles<true> : search_by_tiles<false>;
    if (kind == BY_HASH)
        kernel = exact ? search_by_hash<HASH_THREADS, true> : search_by_hash<HASH_THREADS, false>;
    if (kind == BY_WARP)
        kernel = exact ? search_by_hash<WARP, true> : search_by_hash<WARP, false>;
    int threads = kind == BY_WARP ? (int)WARP : kind == BY_HASH ? (int)HASH_THREADS : (int)TILE_THREADS;
    size_t words = kind <= BY_TILES ? index->tile * plane_count(index->rule)
                                    : threads * SLOTS_A_THREAD * (1 + plane_count(index->rule));
    size_t bytes =
        words * sizeof(int32_t) + (run->batch.buffers ? 0 : run->batch.capacity * sizeof(uint64_t));
    allow_shared_memory(context, kernel, STATIC_BYTES);
    if (kind == WITH_DENSE_PART)
        multiply_strips(context, index, run->batch.dense);
    return launch(context, {count, threads, bytes}, kernel, *index, run->batch);
}

static sparsum_status take_buffers(runner *run, arena *memory)
{
    const search *job = run->job;
    const search_task *task = run->task;
    run->batch.offsets = mirror(memory, task->offsets, (int64_t)task->count + 1);
    run->batch.positions = task->positions ? mirror(memory, task->positions, task->count) : nullptr;
    /* No result depends on the size of a batch, so this may follow the memory that is free. */
    double available = device_free_share(job->context);
    int64_t quarter = (int64_t)(fmax(fmin(search_spare_bytes(job), available), 0) / 4);
    int64_t width = divide_up(task->positions ? 0 : dense_width(&job->plan.stairs, 0), STRIP) * STRIP;
    int64_t least_queries = width ? (int)STRIP : 1;
    run->dense_room = larger(smaller(smaller(quarter / 4, 1 << 29), width * width), width * STRIP);
    run->dense = take<int32_t>(memory, run->dense_room);
    run->key_room =
        smaller(larger(smaller(quarter / 8, BATCH_KEYS), least_queries * job->k), task->offsets[task->count]);
    run->batch.keys = take<uint64_t>(memory, run->key_room);
    int64_t capacity = capacity_for(job, BY_TILES);
    if (capacity > MOST_SHARED_KEYS) {
        run->buffer_room = larger(smaller(smaller(quarter / 8, 4 * BATCH_KEYS), capacity * task->count),
                                  capacity * least_queries);
        run->buffers = take<uint64_t>(memory, run->buffer_room);
    }
    return context_status(memory->context);
}

sparsum_status search_run_cuda(search *job, const search_task *task)
{
    const search_plan *plan = &job->plan;
    runner run = {};
    run.job = job;
    run.task = task;
    run.index = (const gpu_index *)job->index;
    arena memory = arena_in(job->context, ON_GPU);
    sparsum_status status = take_buffers(&run, &memory);
    double work = 0;
    for (int32_t first = task->first, end; first < task->end && status == SPARSUM_OK; first = end) {
        query_kind kind = kind_of(plan, task, first);
        end = plan_batch(&run, kind, first, &work);
        launch_batch(&run, kind, end - first);
        status = gpu_download(job->context, task->keys + task->offsets[first], run.batch.keys,
                              (task->offsets[end] - task->offsets[first]) * sizeof(uint64_t));
        if (!task->positions || context_cancelled(job->context))
            status = search_progress(job, (double)end / task->count);
    }
    arena_release(&memory);
    return status;
}
