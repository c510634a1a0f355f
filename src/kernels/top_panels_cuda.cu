/* Top scores in float32: a matrix product whose scores never leave the registers.
 *
 * A block keeps one panel of 128 users and walks the panels of 128 items; both come through shared
 * memory a few factors at a time, double-buffered. A thread holds 8 x 8 scores, and a warp owns 16 users
 * outright, so selection needs no barrier and no atomics: after each panel, a thread offers its best score
 * for a user if that reaches the user's limit, and one lane for each user moves the offers into the
 * user's list, until nobody offers. Fused multiply-adds bound its speed. */
#include <cuda_pipeline.h>
#include <float.h>

#include "kernels/top_scores_cuda.cuh"

enum {
    PANEL = 128,
    THREADS = 256,
    RESIDENT_BLOCKS = 2,
    THREAD_SIDE = 8, /* users, and items, of one thread */
    WARP_USERS = 16,
    USER_LANES = PANEL / THREAD_SIDE,
    STAGE_FACTORS = 16,
    FACTOR_STEP = 8,      /* the rank is padded with zeros to a multiple of it */
    SHARED_LIST_MOST = 32 /* longer lists stay in global memory */
};

/* Multiply-adds in one launch, and items in one launch while each may sift through a long list. */
static const int64_t LAUNCH_WORK = (int64_t)1 << 39;
static const int64_t LONG_LIST_ITEMS = 1024;

typedef struct stage {
    float users[STAGE_FACTORS][PANEL], items[STAGE_FACTORS][PANEL];
} stage;

typedef struct panel_work {
    stage stages[2];
    uint64_t offers[PANEL][USER_LANES + 1];
    uint32_t seen[PANEL][PANEL / 32]; /* a bit for each item of the panel */
    float offsets[PANEL];
    float limits[PANEL];
    int32_t cursors[PANEL], cursor_ends[PANEL], next_seen[PANEL];
} panel_work;

typedef struct selection {
    const float *users, *items; /* packed */
    int32_t depth;              /* the padded rank */
    int32_t first_panel, end_panel;
    block seen;
    uint64_t *lists;
    int32_t count;
    bool shared_lists, sort;
} selection;

static int32_t depth_of(const top_search *search)
{
    return (int32_t)divide_up(search->rank, FACTOR_STEP) * FACTOR_STEP;
}

/* A thread for each element of the panels. Places after the last get `absent` as their bias. */
static __global__ void pack(factor_side side, int32_t rank, int32_t depth, float shift, float absent,
                            int64_t elements, float *packed)
{
    int64_t at = thread_number();
    if (at >= elements)
        return;
    int32_t factor = (int32_t)(at / PANEL % (depth + 1)) - 1;
    int64_t row = at / PANEL / (depth + 1) * PANEL + at % PANEL;
    if (factor < 0)
        packed[at] = row < side.count ? shift + side.biases[row] : absent;
    else
        packed[at] = row < side.count && factor < rank ? side.vectors[row * rank + factor] : 0;
}

static __device__ void start_copy(stage *to, const float *users, const float *items, int32_t factor,
                                  int32_t depth)
{
#pragma unroll
    for (int first = 0; first < STAGE_FACTORS; first += FACTOR_STEP) {
        if (factor + first < depth) {
            int from = (1 + factor + first) * PANEL + 4 * threadIdx.x;
            __pipeline_memcpy_async(to->users[first] + 4 * threadIdx.x, users + from, sizeof(float4));
            __pipeline_memcpy_async(to->items[first] + 4 * threadIdx.x, items + from, sizeof(float4));
        }
    }
    __pipeline_commit();
}

/* Neighbouring lanes share their items, and every second lane its users: reads of either are broadcast. */
static __device__ int thread_user()
{
    return threadIdx.x / WARP * WARP_USERS + threadIdx.x % 2 * THREAD_SIDE;
}

static __device__ int thread_column()
{
    return threadIdx.x % WARP / 2;
}

/* A thread's items are four in each half of the panel, which keeps its reads free of bank conflicts. */
static __device__ int item_place(int item)
{
    return item / 4 * (PANEL / 2) + 4 * thread_column() + item % 4;
}

static __device__ void load_eight(const float *first, const float *second, float (&values)[THREAD_SIDE])
{
    *(float4 *)values = *(const float4 *)first;
    *(float4 *)(values + 4) = *(const float4 *)second;
}

static __device__ void multiply(const stage *from, int first, float (&scores)[THREAD_SIDE][THREAD_SIDE])
{
#pragma unroll
    for (int step = 0; step < FACTOR_STEP; step++) {
        __align__(16) float users[THREAD_SIDE];
        __align__(16) float items[THREAD_SIDE];
        const float *user_line = from->users[first + step] + thread_user();
        const float *item_line = from->items[first + step];
        load_eight(user_line, user_line + 4, users);
        load_eight(item_line + item_place(0), item_line + item_place(4), items);
#pragma unroll
        for (int user = 0; user < THREAD_SIDE; user++)
#pragma unroll
            for (int item = 0; item < THREAD_SIDE; item++)
                scores[user][item] = fmaf(users[user], items[item], scores[user][item]);
    }
}

/* The least score that could enter the list. A tie with an item of an earlier panel loses. */
static __device__ float limit_of(uint64_t worst, int32_t first_item)
{
    if (!worst)
        return -FLT_MAX;
    return top_index(worst) < first_item ? nextafterf(top_score(worst), INFINITY) : top_score(worst);
}

static __device__ void mark_seen(panel_work *work, const selection &job, int user, int32_t first_item)
{
    *(uint4 *)work->seen[user] = make_uint4(0, 0, 0, 0);
    int32_t item = work->next_seen[user];
    int32_t at = work->cursors[user];
    for (int32_t end = work->cursor_ends[user]; at < end && item - first_item < PANEL;) {
        work->seen[user][(item - first_item) / 32] |= 1U << (item % 32);
        if (++at < end)
            item = job.seen.indices[at];
    }
    work->cursors[user] = at;
    work->next_seen[user] = item;
}

/* Takes the thread's best score for one user out of `scores`, and returns its key; 0 if it was seen. */
static __device__ uint64_t take_best(const panel_work *work, int user, int32_t first_item, float best,
                                     float (&scores)[THREAD_SIDE])
{
    int chosen = 0;
#pragma unroll
    for (int item = THREAD_SIDE - 1; item >= 0; item--)
        chosen = scores[item] == best ? item : chosen;
#pragma unroll
    for (int item = 0; item < THREAD_SIDE; item++)
        scores[item] = item == chosen ? -INFINITY : scores[item];
    int place = item_place(chosen);
    return work->seen[user][place / 32] >> (place % 32) & 1 ? 0 : top_key(best, first_item + place);
}

/* `list` belongs to the lanes below WARP_USERS, a user each. */
static __device__ void select_from_panel(panel_work *work, uint64_t *list, int32_t count, int32_t first_item,
                                         float (&scores)[THREAD_SIDE][THREAD_SIDE])
{
    int lane = threadIdx.x % WARP;
    int kept_user = threadIdx.x / WARP * WARP_USERS + lane;
    for (unsigned rows = (1 << THREAD_SIDE) - 1; rows;) {
        unsigned offering = 0; /* the lanes that have an offer for this lane's user */
#pragma unroll
        for (int row = 0; row < THREAD_SIDE; row++) {
            if (!(rows >> row & 1))
                continue;
            int user = thread_user() + row;
            float best = scores[row][0];
#pragma unroll
            for (int item = 1; item < THREAD_SIDE; item++)
                best = fmaxf(best, scores[row][item]);
            bool offers = best >= work->limits[user];
            unsigned lanes = __ballot_sync(ALL_LANES, offers);
            if (offers)
                work->offers[user][thread_column()] = take_best(work, user, first_item, best, scores[row]);
            if (!lanes)
                rows &= ~(1U << row);
            if (lane % THREAD_SIDE == row && lane < WARP_USERS)
                offering = lanes >> (lane / THREAD_SIDE) & 0x55555555U;
        }
        __syncwarp();
        if (offering) {
            for (; offering; offering &= offering - 1)
                top_offer(list, count, work->offers[kept_user][(__ffs((int)offering) - 1) / 2]);
            work->limits[kept_user] = limit_of(list[0], first_item);
        }
        __syncwarp();
    }
}

static __device__ void start_user(panel_work *work, const selection &job, int user, int64_t row,
                                  uint64_t *list)
{
    int32_t end = job.seen.offsets[row + 1];
    int32_t at = lower_bound(job.seen.indices, job.seen.offsets[row], end, (int64_t)job.first_panel * PANEL);
    work->cursors[user] = at;
    work->cursor_ends[user] = end;
    work->next_seen[user] = at < end ? job.seen.indices[at] : 0;
    for (int32_t place = 0; place < job.count && job.shared_lists; place++)
        list[place] = job.lists[row * job.count + place];
}

template <bool SHARED_LISTS>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS) select_top(selection job)
{
    extern __shared__ __align__(16) char shared[];
    panel_work *work = (panel_work *)shared;
    int64_t panel_floats = (int64_t)(job.depth + 1) * PANEL;
    const float *users = job.users + blockIdx.x * panel_floats;
    const float *items = job.items + job.first_panel * panel_floats;
    start_copy(&work->stages[0], users, items, 0, job.depth);

    int kept_user = threadIdx.x / WARP * WARP_USERS + threadIdx.x % WARP;
    int64_t kept_row = (int64_t)blockIdx.x * PANEL + kept_user;
    bool keeps = threadIdx.x % WARP < WARP_USERS && kept_row < job.seen.rows;
    uint64_t *list =
        SHARED_LISTS ? (uint64_t *)(work + 1) + kept_user * job.count : job.lists + kept_row * job.count;
    if (threadIdx.x % WARP < WARP_USERS) {
        work->offsets[kept_user] = users[kept_user];
        work->limits[kept_user] = NAN; /* no score reaches it */
    }
    if (keeps)
        start_user(work, job, kept_user, kept_row, list);
    __syncwarp();

    int current = 0;
    for (int32_t panel = job.first_panel; panel < job.end_panel; panel++, items += panel_floats) {
        __align__(16) float biases[THREAD_SIDE];
        load_eight(items + item_place(0), items + item_place(4), biases);
        if (keeps) {
            mark_seen(work, job, kept_user, panel * PANEL);
            work->limits[kept_user] = limit_of(list[0], panel * PANEL);
        }
        float scores[THREAD_SIDE][THREAD_SIDE];
#pragma unroll
        for (int user = 0; user < THREAD_SIDE; user++)
#pragma unroll
            for (int item = 0; item < THREAD_SIDE; item++)
                scores[user][item] = work->offsets[thread_user() + user] + biases[item];

        for (int32_t factor = 0; factor < job.depth; factor += STAGE_FACTORS, current ^= 1) {
            __pipeline_wait_prior(0);
            __syncthreads();
            if (factor + STAGE_FACTORS < job.depth)
                start_copy(&work->stages[current ^ 1], users, items, factor + STAGE_FACTORS, job.depth);
            else if (panel + 1 < job.end_panel)
                start_copy(&work->stages[current ^ 1], users, items + panel_floats, 0, job.depth);
            multiply(&work->stages[current], 0, scores);
            if (factor + FACTOR_STEP < job.depth)
                multiply(&work->stages[current], FACTOR_STEP, scores);
        }
        select_from_panel(work, list, job.count, panel * PANEL, scores);
    }
    if (SHARED_LISTS && keeps) {
        if (job.sort)
            top_sort(list, job.count);
        for (int32_t place = 0; place < job.count; place++)
            job.lists[kept_row * job.count + place] = list[place];
    }
}

static const float *pack_side(arena *memory, const top_search *search, factor_side side, float shift,
                              float absent)
{
    int64_t elements = divide_up(side.count, PANEL) * PANEL * (depth_of(search) + 1);
    float *packed = take<float>(memory, elements);
    launch(memory->context, thread_each(elements), pack, side, search->rank, depth_of(search), shift, absent,
           elements, packed);
    return packed;
}

void panels_pack(top_search *search)
{
    search->packed_items = pack_side(&search->memory, search, search->on_gpu, 0, -INFINITY);
}

/* The users that the card works on at one time. */
int64_t panels_wave(const top_search *search)
{
    return (int64_t)search->memory.context->gpu->card.multiprocessors * RESIDENT_BLOCKS * PANEL;
}

int64_t panels_batch(const top_search *search)
{
    return panels_wave(search) *
           smaller(4, divide_up(LAUNCH_WORK / search->items / search->rank + 1, panels_wave(search)));
}

static sparsum_status run_launches(const top_search *search, selection job)
{
    sparsum_context *context = search->memory.context;
    launch_shape shape = {divide_up(job.seen.rows, PANEL), THREADS, sizeof(panel_work)};
    shape.shared_bytes += job.shared_lists ? sizeof(uint64_t) * PANEL * job.count : 0;
    auto kernel = job.shared_lists ? select_top<true> : select_top<false>;
    int64_t items = LAUNCH_WORK / larger(job.seen.rows, panels_wave(search)) / job.depth;
    int32_t panels = (int32_t)divide_up(search->items, PANEL);
    int32_t step =
        (int32_t)larger(1, (job.count > SHARED_LIST_MOST ? smaller(items, LONG_LIST_ITEMS) : items) / PANEL);
    allow_shared_memory(context, kernel, 0);
    for (; job.first_panel < panels && can_go_on(context); job.first_panel += step) {
        job.end_panel = (int32_t)smaller(job.first_panel + step, panels);
        job.sort = job.end_panel == panels;
        launch(context, shape, kernel, job);
    }
    return context_status(context);
}

bool panels_select(const top_search *search, const top_batch *batch)
{
    sparsum_context *context = search->memory.context;
    arena memory = arena_in(context, ON_GPU);
    selection job = {};
    job.items = search->packed_items;
    job.depth = depth_of(search);
    job.count = search->count;
    job.shared_lists =
        search->count <= SHARED_LIST_MOST &&
        sizeof(panel_work) + sizeof(uint64_t) * PANEL * job.count <= (size_t)context->gpu->card.shared_bytes;
    job.seen = batch->seen;
    job.users = pack_side(&memory, search, batch->users, search->mean, 0);
    job.lists = batch->lists;
    gpu_clear(context, job.lists, (size_t)job.seen.rows * job.count * sizeof *job.lists);
    run_launches(search, job);
    arena_release(&memory);
    return job.shared_lists;
}
