#include "table/cuda/borrow.h"

#include "base/memory.h"
#include "runtime/gpu.h"
#include "runtime/options.h"

sparsum_status require_on_gpu(sparsum_context *context, const void *const *arrays, int count)
{
    if (context->request != REQUEST_CUDA || context->helper_count > 0)
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    "the context must name the one GPU that has the arrays, as in " OPT_IS(device, "cuda:0"));
    gpu_start(context);
    for (int at = 0; at < count && context_ok(context); at++)
        if (!gpu_holds(context, arrays[at]))
            return fail(context->error, SPARSUM_BAD_ARGUMENT,
                        "the arrays and the results must be in the memory of cuda:%d", context->gpu_number);
    return context_status(context);
}

static sparsum_status check_entries(const sparsum_context *context, const sparsum_entries *given)
{
    if (given->rows < 1 || given->columns < 1 || given->count < 1)
        return fail(context->error, SPARSUM_BAD_DATA, "the matrix has no entries");
    if (!given->on_gpu || !given->row_offsets || given->row_numbers ||
        given->weighting > SPARSUM_WEIGHTING_NONE)
        return fail(
            context->error, SPARSUM_BAD_ARGUMENT,
            "this takes entries with on_gpu, row_offsets, column_numbers and values, and no weighting");
    if (given->count > context->block_entries)
        return fail(context->error, SPARSUM_BAD_DATA, "this takes at most %s entries; make a table of more",
                    phrase_count(context->block_entries).text);
    return context_status(context);
}

sparsum_status csr_borrow(arena *memory, const sparsum_entries *entries, float *const results[2], csr *matrix)
{
    sparsum_context *context = memory->context;
    sparsum_entries given = {.size = sizeof given};
    *matrix = (csr){0};
    if (UNTIL_FAILURE(
            context_status(context), sized_copy_in(&given, sizeof given, entries, context->error),
            check_entries(context, &given),
            require_on_gpu(context,
                           (const void *[]){given.column_numbers, given.values, results[0], results[1]},
                           4)) != SPARSUM_OK)
        return context_status(context);
    *matrix = (csr){given.rows,
                    given.columns,
                    given.count,
                    csr_take_offsets(&given, context->error),
                    (int32_t *)given.column_numbers,
                    (float *)given.values,
                    .on_gpu = memory};
    int64_t faulty =
        IS_BORROWED(matrix) && matrix->offsets ? first_faulty_cuda(context, matrix) : given.count;
    if (faulty < given.count)
        error_set(context->error, SPARSUM_BAD_DATA, NULL, 0,
                  "row %d has NaN or an infinity, or its columns don't rise strictly within the matrix; "
                  "fill in its values, sort it and add up its repeats",
                  csr_row_of(matrix, faulty));
    return context_status(context);
}
