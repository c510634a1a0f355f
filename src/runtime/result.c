#include "runtime/result.h"

#include "base/memory.h"
#include "runtime/gpu.h"

void *result_new(sparsum_context *context, result_next *next, void (*release)(void *), size_t size,
                 sparsum_result **result)
{
    sparsum_result made = {context, next, release, memory_new(1, size, context->error), .item_column = -1};
    *result = memory_copy(&made, sizeof made, context->error);
    if (!*result)
        memory_free(made.state);
    return *result ? made.state : NULL;
}

sparsum_status result_add_columns(sparsum_result *result, const sparsum_column *columns, int32_t count)
{
    sparsum_status status =
        memory_reserve(&result->columns, result->width + count, sizeof *columns, result->context->error);
    for (int32_t index = 0; index < count && status == SPARSUM_OK; index++) {
        sparsum_column added = columns[index];
        added.name = memory_copy_string(added.name, result->context->error);
        if (!added.name)
            return SPARSUM_NO_MEMORY;
        result->columns[result->width++] = added;
    }
    return status;
}

sparsum_status result_finish(sparsum_status status, sparsum_result **result)
{
    if (status != SPARSUM_OK) {
        sparsum_result_free(*result);
        *result = NULL;
    }
    return status;
}

int32_t sparsum_result_width(const sparsum_result *result)
{
    return result ? result->width : 0;
}

const sparsum_column *sparsum_result_column(const sparsum_result *result, int32_t index)
{
    return result && index >= 0 && index < result->width ? &result->columns[index] : NULL;
}

sparsum_status sparsum_result_next(sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    if (!result || !rows)
        return fail_null(error);
    *rows = 0;
    call own = call_begin(result->context, PHASE_COMPUTE, error);
    if (result->failed)
        error_set(own.context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "this result has failed before, and can only be freed");
    result->started = true;
    if (result->context->space == ON_GPU) /* this may be another thread than the one that made the result */
        gpu_start(result->context);
    if (context_ok(result->context))
        result->next(result->state, result, rows);
    result->failed = !context_ok(result->context);
    *rows = result->failed ? 0 : *rows;
    return call_end(own);
}

const sparsum_written *sparsum_result_written(const sparsum_result *result)
{
    return result ? &result->written : NULL;
}

void sparsum_result_free(sparsum_result *result)
{
    if (!result)
        return;
    if (result->release)
        result->release(result->state);
    memory_free(result->state);
    for (int32_t index = 0; index < result->width; index++)
        memory_free(result->columns[index].name);
    memory_free(result->columns);
    memory_free(result);
}
