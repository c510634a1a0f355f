/* Top scores on the CPU: threads take groups of users through top_scores_simd.c. */
#include "base/top_list.h"
#include "kernels/top_scores.h"

enum { THREAD_KEYS = 1 << 14, THREAD_FLOATS = 1 << 18 };

/* Multiply-adds: a thread is worth starting for the first, and takes about 0.1 s for the second. */
static const int64_t THREAD_WORK = (int64_t)1 << 22;
static const int64_t BATCH_WORK = (int64_t)1 << 32;

static const top_kernel *kernel_of(const top_search *search)
{
    return SIMD_PICK(search->memory.context->isa, top_kernel);
}

static sparsum_status pack_items(top_search *search, const factor_side *items)
{
    int64_t width = kernel_of(search)->panel_items;
    int64_t places = divide_up(items->count, width) * width;
    int64_t lines = search->rank + 1;
    float *packed = arena_take(&search->memory, places * lines, sizeof(float));
    if (!packed)
        return context_status(search->memory.context);
    PARALLEL_FOR(context_threads(search->memory.context, places * lines, THREAD_FLOATS))
    for (int64_t item = 0; item < places; item++) {
        float *place = packed + item / width * width * lines + item % width;
        place[0] = item < items->count ? items->biases[item] : -INFINITY;
        for (int32_t factor = 0; factor < search->rank && item < items->count; factor++)
            place[(factor + 1) * width] = items->vectors[item * search->rank + factor];
    }
    search->packed_items = packed;
    return SPARSUM_OK;
}

static int64_t batch_users(const top_search *search)
{
    int64_t each = larger(kernel_of(search)->most_users, BATCH_WORK / search->items / search->rank);
    return each * context_threads(search->memory.context, INT32_MAX, 1);
}

void top_sort_lists(const sparsum_context *context, uint64_t *lists, int32_t users, int32_t count)
{
    PARALLEL_FOR(context_threads(context, (int64_t)users * count, THREAD_KEYS))
    for (int32_t user = 0; user < users; user++)
        top_sort(lists + (int64_t)user * count, count);
}

static sparsum_status select_items(const top_search *search, const factor_side *users, const block *seen,
                                   uint64_t *lists)
{
    const top_kernel *kernel = kernel_of(search);
    const sparsum_context *context = search->memory.context;
    int threads = context_threads(context, (int64_t)seen->rows * search->items, THREAD_WORK / search->rank);
    int64_t group = smaller(kernel->most_users, divide_up(seen->rows, threads));
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int64_t begin = 0; begin < seen->rows; begin += group) {
        int64_t end = smaller(begin + group, seen->rows);
        memset(lists + begin * search->count, 0, (size_t)((end - begin) * search->count) * sizeof *lists);
        kernel->offer_items(search, users, seen, (int32_t)begin, (int32_t)end, lists);
    }
    top_sort_lists(context, lists, seen->rows, search->count);
    return SPARSUM_OK;
}

const top_steps top_steps_cpu = {pack_items, batch_users, select_items};
