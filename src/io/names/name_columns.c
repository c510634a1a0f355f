/* A result's `name` column, or one beside each of its sets of items. */
#include <stdio.h>

#include "base/memory.h"
#include "base/sets.h"
#include "io/names/names.h"
#include "runtime/result.h"
#include "table/ids/ids.h"

enum { MOST_SET_COLUMNS = 2 };

/* Wraps the producer of the other columns. */
typedef struct namer {
    result_next *inner_next;
    void (*inner_release)(void *state);
    void *inner_state;
    const sparsum_ids *items; /* that have names; the result's column may number them otherwise */
    item_names names;
    sparsum_text *batch;
    set_column sets[MOST_SET_COLUMNS];
    int32_t set_count, first_set;
    int32_t name_column; /* 0 if the items are only in sets */
} namer;

static sparsum_status name_items(namer *job, sparsum_result *result, int64_t rows)
{
    sparsum_status status = memory_reserve(&job->batch, rows, sizeof(sparsum_text), result->context->error);
    const sparsum_column *items = &result->columns[result->item_column];
    for (int64_t row = 0; row < rows && status == SPARSUM_OK; row++) {
        int32_t item = result->item_numbers ? result->item_numbers[row]
                                            : ((const int32_t *)items->values)[row * items->stride];
        if (!result->item_numbers && items->ids != job->items)
            item = ids_match(items->ids, item, job->items);
        job->batch[row] = item < 0 ? (sparsum_text){"", 0} : job->names.texts[item];
    }
    result->columns[job->name_column].values = job->batch;
    return status;
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    namer *job = state;
    sparsum_status status = job->inner_next(job->inner_state, result, rows);
    for (int32_t at = 0; at < job->set_count && status == SPARSUM_OK; at++) {
        job->sets[at] = *(const set_column *)result->columns[job->first_set + at].values;
        job->sets[at].names = job->names.texts;
    }
    return status == SPARSUM_OK && job->name_column ? name_items(job, result, *rows) : status;
}

static void release(void *state)
{
    namer *job = state;
    if (job->inner_release)
        job->inner_release(job->inner_state);
    names_release(&job->names);
    memory_free(job->batch);
    memory_free(job->inner_state);
}

static sparsum_status add_columns(namer *job, sparsum_result *result)
{
    job->set_count = result->item_sets + (result->named_sets > 0);
    job->first_set = result->named_sets ? result->named_sets : result->item_column;
    job->name_column = result->item_sets ? 0 : result->width;
    if (job->name_column)
        result_add_columns(result, &(sparsum_column){"name", SPARSUM_TEXT, NULL, NULL, 1}, 1);
    for (int32_t at = 0; at < job->set_count; at++) {
        char name[64];
        snprintf(name, sizeof name, "%s_name", result->columns[job->first_set + at].name);
        const char *title = result->item_sets == 1 ? "name" : name;
        result_add_columns(result, &(sparsum_column){title, SPARSUM_SET, job->items, &job->sets[at], 1}, 1);
    }
    return context_status(result->context);
}

static const sparsum_ids *items_of(const sparsum_result *result)
{
    return result->items ? result->items : result->columns[result->item_column].ids;
}

static sparsum_status add_names(sparsum_result *result, const char *path, sparsum_error *error)
{
    if (result->started || result->next == next)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT,
                    "names can be added once, before the first batch");
    call own = call_begin(result->context, PHASE_IDLE, error);
    namer *job = memory_new(1, sizeof *job, result->context->error);
    if (!job)
        return call_end(own);
    job->items = items_of(result);
    names_read(result->context, path, job->items, &job->names);
    if (add_columns(job, result) != SPARSUM_OK) {
        release(job);
        memory_free(job);
        return call_end(own);
    }
    job->inner_next = result->next;
    job->inner_release = result->release;
    job->inner_state = result->state;
    result->next = next;
    result->release = release;
    result->state = job;
    return call_end(own);
}

sparsum_status sparsum_result_add_names(sparsum_result *result, const char *path, sparsum_error *error)
{
    if (!result || !path)
        return fail_null(error);
    if (result->item_column < 0)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT,
                    OPT(names) " names columns (items), and this result lists none");
    return add_names(result, path, error);
}

sparsum_status sparsum_result_add_symbols(sparsum_result *result, sparsum_error *error)
{
    if (!result)
        return fail_null(error);
    error_clear(error);
    return result->item_column >= 0 && result->next != next && items_of(result)->symbol_bytes > 0
               ? add_names(result, NULL, error)
               : SPARSUM_OK;
}
