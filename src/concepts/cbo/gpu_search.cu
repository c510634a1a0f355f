/* Each warp searches depth-first, with a stack in global memory that outlasts the launch. So a launch can end
 * at any step: when its time is up, when the output is full, or when many warps have found no task. In the
 * last case the others turn their shallowest node's remaining children into tasks for the next launch.
 */
#include "concepts/cbo/warp_search.cuh"

extern "C" {
#include "base/memory.h"
#include "concepts/cbo/gpu_search.h"
}

enum {
    BLOCK_WARPS = 4,
    BLOCKS_A_PROCESSOR = 8,
    TASKS_A_WARP = 8,
    POLL_CYCLES = 60000,
    LAUNCH_CYCLES = 60000000
};
static const double MOST_BYTES = 1 << 30;

static __global__
__launch_bounds__(BLOCK_WARPS *WARP,
                  BLOCKS_A_PROCESSOR) void search_tables(const __grid_constant__ search_work work)
{
    __shared__ uint32_t cells[BLOCK_WARPS][CUBE_CELLS];
    int32_t warp = (int32_t)(thread_number() / WARP);
    searcher own = {work, (int)(threadIdx.x % WARP), cells[threadIdx.x / WARP],
                    work.arrays + warp * work.warp_words};
    own.take_table(work.saved[warp].x);
    own.depth = work.saved[warp].y;
    uint32_t began = __shfl_sync(ALL_LANES, (uint32_t)clock(), 0);
    bool idle = false;
    for (uint32_t poll = POLL_CYCLES; !own.full && !(idle = !own.step());) {
        uint32_t spent = __shfl_sync(ALL_LANES, (uint32_t)clock(), 0) - began;
        if (spent < poll)
            continue;
        poll = spent + POLL_CYCLES;
        bool wanted = 4 * __shfl_sync(ALL_LANES, *(volatile int32_t *)&work.counted->idle, 0) >
                      (int32_t)gridDim.x * BLOCK_WARPS;
        if (wanted)
            own.give_tasks();
        if (wanted || spent > LAUNCH_CYCLES)
            break;
    }
    __syncwarp();
    if (own.lane == 0) {
        work.saved[warp] = {own.table, own.depth};
        if (own.found)
            atomicAdd(&work.counted->found, (unsigned long long)own.found);
        atomicAdd(idle ? &work.counted->idle : &work.counted->busy, 1);
    }
}

struct gpu_state {
    search_work work;
    uint32_t *task_lists[2];
    int32_t warps;
};

/* Cuts one allocation into pieces, as each allocation costs the driver a good part of a millisecond. With no
 * memory yet, it only adds up their bytes. */
struct carver {
    char *memory;
    int64_t used;

    template <typename Element> Element *take(int64_t count)
    {
        Element *piece = memory ? (Element *)(memory + used) : nullptr;
        used += divide_up(count * (int64_t)sizeof(Element), 256) * 256;
        return piece;
    }
};

static int64_t lay_out(gpu_state *state, const table_batch *batch, bool listing, char *memory)
{
    search_work *work = &state->work;
    carver pieces = {memory, 0};
    work->saved = pieces.take<int2>(state->warps);
    work->counted = pieces.take<counters>(1);
    work->tables = pieces.take<mask_table>(batch->count);
    work->masks = pieces.take<uint32_t>(4LL * batch->quads);
    work->weights = pieces.take<int32_t>(batch->rows);
    work->arrays = pieces.take<uint32_t>(state->warps * work->warp_words);
    work->gift_room = TASKS_A_WARP * state->warps;
    for (uint32_t *&list : state->task_lists)
        list = pieces.take<uint32_t>((int64_t)work->gift_room * searcher::task_words(*work));
    work->gifts = state->task_lists[0];
    work->enough_listed = CUBE_CELLS * state->warps;
    if (listing) {
        work->supports = pieces.take<int32_t>(2LL * work->enough_listed);
        work->owners = pieces.take<int32_t>(2LL * work->enough_listed);
        work->intents = pieces.take<uint32_t>(2LL * work->enough_listed * work->most_words);
    }
    return pieces.used;
}

sparsum_status gpu_search_start(gpu_search *search, const table_batch *batch, int32_t min_support,
                                bool listing)
{
    sparsum_context *context = search->memory.context;
    arena_release(&search->memory);
    uint64_t available = gpu_available_memory(context);
    if (memory_reserve(&search->state, 1, sizeof(gpu_state), context->error) != SPARSUM_OK)
        return context_status(context);
    gpu_state *state = search->state;
    *state = {};
    search_work *work = &state->work;
    work->min_support = min_support;
    work->most_words = 4 * batch->most_quads;
    work->task_count = batch->count;
    work->row_words = (batch->most_rows + 7) / 8 * 4;
    work->key_words = (batch->most_addable + 3) / 4 * 4;
    work->warp_words =
        divide_up(2 * work->row_words + work->key_words + batch->most_stack_words, WARP) * WARP;

    double budget = fmin(fmin(MOST_BYTES, (double)available / 2),
                         context->memory_limit ? (double)context->memory_limit : MOST_BYTES);
    state->warps = context->gpu->card.multiprocessors * BLOCKS_A_PROCESSOR * BLOCK_WARPS;
    while (state->warps > BLOCK_WARPS && (double)lay_out(state, batch, listing, nullptr) > budget)
        state->warps = state->warps * 3 / 4 / BLOCK_WARPS * BLOCK_WARPS;
    char *memory = take<char>(&search->memory, lay_out(state, batch, listing, nullptr));
    if (!memory)
        return context_status(search->memory.context);
    lay_out(state, batch, listing, memory);
    return UNTIL_FAILURE(
        gpu_clear(context, work->saved, state->warps * sizeof(int2)),
        gpu_upload(context, (void *)work->tables, batch->tables, batch->count * sizeof(mask_table)),
        gpu_upload(context, (void *)work->masks, batch->masks, 16 * (size_t)batch->quads),
        gpu_upload(context, (void *)work->weights, batch->weights, 4 * (size_t)batch->rows));
}

static sparsum_status fetch(sparsum_context *context, void *array, const void *from, int64_t bytes)
{
    return UNTIL_FAILURE(memory_reserve(array, bytes, 1, context->error),
                         gpu_download(context, *(void **)array, from, (size_t)bytes));
}

sparsum_status gpu_search_run(gpu_search *search, gpu_concepts *found)
{
    sparsum_context *context = search->memory.context;
    gpu_state *state = search->state;
    search_work *work = &state->work;
    counters counted = {};
    gpu_start(context);
    gpu_clear(context, work->counted, sizeof counted);
    launch(context, {state->warps / BLOCK_WARPS, BLOCK_WARPS * WARP, 0}, search_tables, *work);
    gpu_download(context, &counted, work->counted, sizeof counted);
    found->count = (int64_t)counted.found;
    found->listed = counted.listed;
    if (counted.listed > 0) {
        fetch(context, &found->supports, work->supports, 4LL * counted.listed);
        fetch(context, &found->tables, work->owners, 4LL * counted.listed);
        fetch(context, &found->intents, work->intents, 4LL * counted.listed * work->most_words);
    }

    /* Warps give tasks only once others have found none. */
    work->first_task = (int32_t)smaller(work->first_task + counted.taken, work->task_count);
    if (counted.given > 0) {
        work->tasks = work->gifts;
        work->gifts = state->task_lists[work->gifts == state->task_lists[0]];
        work->first_task = 0;
        work->task_count = (int32_t)smaller(counted.given, work->gift_room);
    }
    search->done = counted.busy == 0 && work->first_task == work->task_count;
    return context_status(context);
}
