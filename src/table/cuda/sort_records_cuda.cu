/* One stable sort by row and column, after which a thread merges each cell. The copies take most of the time.
 */
#include "runtime/launch.cuh"

extern "C" {
#include "base/memory.h"
#include "runtime/primitives.h"
#include "table/repeats.h"
#include "table/sort_records.h"
}

/* A thread would take too long for more. Up to here, the products in a cell's sum are exact too. */
enum { MOST_REPEATS = 1 << 14 };

typedef struct sorted_records {
    int32_t count;
    int column_bits;
    const uint64_t *keys;
    const uint32_t *positions;
    int32_t *cells; /* count + 1: how many start before each record */
} sorted_records;

static __global__ void make_keys(const int32_t *rows, const int32_t *columns, int32_t count, int column_bits,
                                 uint64_t *keys, uint32_t *positions)
{
    int64_t at = thread_number();
    if (at < count) {
        keys[at] = (uint64_t)rows[at] << column_bits | (uint64_t)columns[at];
        positions[at] = (uint32_t)at;
    }
}

static __global__ void mark_cells(sorted_records all)
{
    int64_t at = thread_number();
    if (at <= all.count)
        all.cells[at] = at < all.count && (at == 0 || all.keys[at] != all.keys[at - 1]);
}

static __global__ void fill_with_ones(float *values, int32_t count)
{
    if (thread_number() < count)
        values[thread_number()] = 1;
}

static __global__ void merge_cells(sorted_records all, const float *values, const double *times,
                                   sparsum_repeats rule, csr to, int32_t *gives_up)
{
    int64_t at = thread_number();
    if (at >= all.count || all.cells[at + 1] == all.cells[at])
        return;
    cell_records own = {all.positions + at, sizeof *all.positions, 1};
    while (own.count <= MOST_REPEATS && at + own.count < all.count &&
           all.keys[at + own.count] == all.keys[at])
        own.count++;
    double merged = own.count > 1 ? merge_cell(own, values, times, rule) : values[all.positions[at]];
    if (own.count > MOST_REPEATS || fabs(merged) > FLT_MAX)
        *gives_up = true;
    to.indices[all.cells[at]] = (int32_t)(all.keys[at] & ((1ULL << all.column_bits) - 1));
    to.values[all.cells[at]] = (float)merged;
}

static __global__ void find_offsets(sorted_records all, csr to)
{
    int64_t row = thread_number();
    if (row > to.rows)
        return;
    int32_t before = 0;
    for (int32_t step = 1 << 30; step > 0; step /= 2)
        if (step <= all.count - before && (int64_t)(all.keys[before + step - 1] >> all.column_bits) < row)
            before += step;
    to.offsets[row] = all.cells[before];
}

/* `spare` gets room for two words a record. */
static sorted_records sort(arena *memory, const sort_request *request, const csr *shape, int32_t **spare)
{
    sparsum_context *context = memory->context;
    int32_t count = (int32_t)request->source->count;
    int column_bits = bits_for(shape->columns);
    wide_pairs pairs = {count, column_bits + bits_for(shape->rows), {}, {}};
    for (int side = 0; side < 2; side++) {
        pairs.keys[side] = take<uint64_t>(memory, count);
        pairs.values[side] = take<uint32_t>(memory, count + 1LL);
    }
    int32_t *numbers = (int32_t *)pairs.keys[1];
    for (int axis = 0; axis < 2 && numbers; axis++)
        early_upload_complete(request->early, context, request->source, axis,
                              numbers + (int64_t)axis * count);
    if (context_ok(context))
        launch(context, thread_each(count), make_keys, numbers, numbers + count, count, column_bits,
               pairs.keys[0], pairs.values[0]);
    gpu_sort_wide(context, &pairs);
    sorted_records all = {count, column_bits, pairs.keys[0], pairs.values[0], (int32_t *)pairs.values[1]};
    *spare = (int32_t *)pairs.keys[1];
    launch(context, thread_each(count + 1LL), mark_cells, all);
    gpu_scan(context, all.cells, count + 1);
    return all;
}

/* Pages that were written before need not be cleared first. */
static void *take_array(sparsum_context *context, const sort_request *request, void *old, int64_t entries)
{
    return request->overwrites ? memory_share(old) : memory_new(entries, 4, context->error);
}

static void fetch_view(sparsum_context *context, const sort_request *request, const csr *on_gpu, csr *view)
{
    const records *source = request->source;
    size_t bytes = 4 * (size_t)on_gpu->entries;
    view->entries = on_gpu->entries;
    view->offsets = (int64_t *)memory_new(view->rows + 1LL, sizeof(int64_t), context->error);
    view->indices = (int32_t *)take_array(context, request, source->numbers[SPARSUM_COLUMNS], view->entries);
    view->values = (float *)take_array(context, request, source->numbers[SPARSUM_ROWS], view->entries);
    gpu_download(context, view->offsets, on_gpu->offsets, (view->rows + 1LL) * sizeof(int64_t));
    gpu_download(context, view->indices, on_gpu->indices, bytes);
    gpu_download(context, view->values, on_gpu->values, bytes);
    if (request->cache && context_ok(context))
        device_cache_add(context, request->cache, view->indices, bytes, on_gpu->indices);
    if (request->cache && request->caches_values && context_ok(context))
        device_cache_add(context, request->cache, view->values, bytes, on_gpu->values);
}

bool sort_records_cuda(sparsum_context *context, const sort_request *request, csr *view)
{
    const records *source = request->source;
    arena memory = arena_in(context, ON_GPU);
    int32_t *spare;
    sorted_records all = sort(&memory, request, view, &spare);
    int32_t cells = context_ok(context) ? download_one(context, all.cells + all.count) : 0;
    float *values = take<float>(&memory, all.count);
    if (source->values)
        early_upload_complete(request->early, context, source, UPLOADED_VALUES, values);
    else
        launch(context, thread_each(all.count), fill_with_ones, values, all.count);
    bool by_time = source->times && request->rule == SPARSUM_REPEATS_LAST && cells < all.count;
    const double *times = by_time ? mirror(&memory, source->times, all.count) : nullptr;
    csr on_gpu = {view->rows, view->columns,
                  cells,      take<int64_t>(&memory, view->rows + 1LL),
                  spare,      spare ? (float *)spare + all.count : nullptr,
                  {},         nullptr};
    int32_t *flag = take_zeros<int32_t>(&memory, 1);
    launch(context, thread_each(all.count), merge_cells, all, values, times, request->rule, on_gpu, flag);
    launch(context, thread_each(view->rows + 1LL), find_offsets, all, on_gpu);
    bool gives_up = download_one(context, flag);
    if (context_ok(context) && !gives_up)
        fetch_view(context, request, &on_gpu, view);
    arena_release(&memory);
    return !gives_up;
}
