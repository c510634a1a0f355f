/* A result's `name` column, or one beside each of its sets of items. */
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/sets.h"
#include "io/names/names.h"
#include "runtime/result.h"
#include "table/ids.h"

enum { MOST_SET_COLUMNS = 2 };

/* Wraps the producer of the other columns. */
typedef struct namer {
    result_producer inner;
    const sparsum_ids *items; /* that have names; the result's column may number them otherwise */
    item_names names;
    sparsum_text *batch;
    set_column sets[MOST_SET_COLUMNS];
    int32_t set_count;
} namer;

static sparsum_status name_items(namer *job, sparsum_result *result, int64_t rows, sparsum_error *error)
{
    sparsum_status status = memory_reserve(&job->batch, rows, sizeof(sparsum_text), error);
    const sparsum_column *items = &result->columns[result->item_column];
    for (int64_t row = 0; row < rows && status == SPARSUM_OK; row++) {
        int32_t item = result->item_numbers ? result->item_numbers[row]
                                            : ((const int32_t *)items->values)[row * items->stride];
        if (!result->item_numbers && items->ids != job->items)
            item = ids_match(items->ids, item, job->items);
        job->batch[row] = item < 0 ? (sparsum_text){"", 0} : job->names.texts[item];
    }
    result->columns[result->width - 1].values = job->batch;
    return status;
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    namer *job = state;
    sparsum_status status = job->inner.next(job->inner.state, result, rows, error);
    for (int32_t at = 0; at < job->set_count && status == SPARSUM_OK; at++) {
        job->sets[at] = *(const set_column *)result->columns[result->item_column + at].values;
        job->sets[at].names = job->names.texts;
    }
    return status == SPARSUM_OK && job->set_count == 0 ? name_items(job, result, *rows, error) : status;
}

static void destroy(void *state)
{
    namer *job = state;
    if (job->inner.destroy)
        job->inner.destroy(job->inner.state);
    names_release(&job->names);
    memory_free(job->batch);
    memory_free(job);
}

static sparsum_status add_columns(namer *job, sparsum_result *result, sparsum_error *error)
{
    job->set_count = result->item_sets;
    if (job->set_count == 0)
        return result_add_columns(result, &(sparsum_column){"name", SPARSUM_TEXT, NULL, NULL, 1}, 1, error);
    sparsum_status status = SPARSUM_OK;
    for (int32_t at = 0; at < job->set_count && status == SPARSUM_OK; at++) {
        char name[64];
        snprintf(name, sizeof name, "%s_name", result->columns[result->item_column + at].name);
        sparsum_column added = {job->set_count == 1 ? "name" : name, SPARSUM_SET, job->items, &job->sets[at],
                                1};
        status = result_add_columns(result, &added, 1, error);
    }
    return status;
}

sparsum_status sparsum_result_add_names(sparsum_result *result, const char *path, sparsum_error *error)
{
    if (!result || !path)
        return fail_null(error);
    if (result->item_column < 0)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--names names columns (items), and this result lists none");
    if (result->started || result->producer.next == next)
        return fail(error, SPARSUM_BAD_ARGUMENT, "names can be added once, before the first batch");
    namer *job = memory_new(1, sizeof *job, error);
    if (!job)
        return SPARSUM_NO_MEMORY;
    job->items = result->items ? result->items : result->columns[result->item_column].ids;
    sparsum_status status = names_read(result->context, path, job->items, &job->names, error);
    if (status == SPARSUM_OK)
        status = add_columns(job, result, error);
    if (status != SPARSUM_OK) {
        destroy(job);
        return status;
    }
    job->inner = result->producer;
    result->producer = (result_producer){next, destroy, job};
    return SPARSUM_OK;
}
