/* Top scores on the GPU: the copies, and the choice of a kernel. */
#include "kernels/top_scores_cuda.cuh"

/* Enough that a batch's allocations and its short first rounds count for little. */
static const int64_t HALVES_BATCH = 1 << 18;

void top_pack_on_gpu(top_search *search, factor_side items)
{
    search->on_gpu = items;
    panels_pack(search);
    halves_pack(search);
}

bool top_select_on_gpu(const top_search *search, const top_batch *batch)
{
    return halves_select(search, batch) || panels_select(search, batch);
}

static sparsum_status pack_items(top_search *search, const factor_side *items)
{
    gpu_start(search->memory.context);
    top_pack_on_gpu(search, factor_side_mirror(&search->memory, items, search->rank, 0, items->count));
    return context_status(search->memory.context);
}

static int64_t batch_users(const top_search *search)
{
    return search->halves.groups ? HALVES_BATCH : panels_batch(search);
}

static sparsum_status select_items(const top_search *search, const factor_side *users, const block *seen,
                                   uint64_t *lists)
{
    sparsum_context *context = search->memory.context;
    int64_t keys = (int64_t)seen->rows * search->count;
    arena memory = arena_in(context, ON_GPU);
    gpu_start(context);
    top_batch batch = {factor_side_mirror(&memory, users, search->rank, seen->first_row, seen->rows),
                       block_mirror(&memory, seen), take<uint64_t>(&memory, keys)};
    bool sorted = top_select_on_gpu(search, &batch);
    if (gpu_download(context, lists, batch.lists, keys * sizeof *lists) == SPARSUM_OK && !sorted)
        top_sort_lists(context, lists, seen->rows, search->count);
    arena_release(&memory);
    return context_status(context);
}

const top_steps top_steps_cuda = {pack_items, batch_users, select_items};
