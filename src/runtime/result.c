#include "runtime/result.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/gpu.h"

sparsum_status result_new(sparsum_context *context, result_producer producer, sparsum_result **result,
                          sparsum_error *error)
{
    *result = memory_new(1, sizeof **result, error);
    if (!*result) {
        producer.destroy(producer.state);
        return SPARSUM_NO_MEMORY;
    }
    **result = (sparsum_result){.context = context, .producer = producer, .item_column = -1};
    return SPARSUM_OK;
}

sparsum_status result_add_columns(sparsum_result *result, const sparsum_column *columns, int32_t count,
                                  sparsum_error *error)
{
    sparsum_status status = memory_reserve(&result->columns, result->width + count, sizeof *columns, error);
    for (int32_t index = 0; index < count && status == SPARSUM_OK; index++) {
        sparsum_column added = columns[index];
        added.name = memory_copy_string(added.name, error);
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
    if (result->failed)
        return fail(error, SPARSUM_BAD_ARGUMENT, "this result has failed before, and can only be freed");
    result->started = true;
    phase before = context_enter(result->context, PHASE_COMPUTE);
    /* This may be another thread than the one that made the result. */
    sparsum_status status = result->context->space == ON_GPU ? gpu_start(result->context, error) : SPARSUM_OK;
    if (status == SPARSUM_OK)
        status = result->producer.next(result->producer.state, result, rows, error);
    context_enter(result->context, before);
    result->failed = status != SPARSUM_OK;
    if (result->failed)
        *rows = 0;
    return status;
}

const sparsum_written *sparsum_result_written(const sparsum_result *result)
{
    return result ? &result->written : NULL;
}

void sparsum_result_free(sparsum_result *result)
{
    if (!result)
        return;
    result->producer.destroy(result->producer.state);
    for (int32_t index = 0; index < result->width; index++)
        memory_free(result->columns[index].name);
    memory_free(result->columns);
    memory_free(result);
}
