/* sparsum_table_records: a table's records as a result, which reads back as the same table. */
#include "base/memory.h"
#include "runtime/result.h"
#include "table/table.h"

enum { BATCH = 1 << 18, THREAD_TIMES = 1 << 12 };

typedef struct lister {
    const records *all;
    int64_t done;
    sparsum_text *texts[2]; /* of the values and the times; NULL for those that are not given as text */
    char *digits[2];
} lister;

static sparsum_text spell(const records *all, int64_t record, bool time, char *to)
{
    const char *end = all->exact && all->exact[record][time].known
                          ? digits_of_exact(to, all->exact[record][time])
                      : time ? digits_of_double(to, all->times[record])
                             : digits_of_float(to, all->values ? all->values[record] : 1);
    return (sparsum_text){to, (size_t)(end - to)};
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    lister *job = state;
    const records *all = job->all;
    int64_t count = *rows = smaller(BATCH, all->count - job->done);
    if (count == 0)
        return SPARSUM_OK;
    for (int axis = 0; axis < 2; axis++)
        result->columns[axis].values = all->numbers[axis] + job->done;
    if (all->values && !all->exact)
        result->columns[2].values = all->values + job->done;
    for (int time = 0; time < 2; time++) {
        if (!job->texts[time])
            continue;
        PARALLEL_FOR(context_threads(result->context, count, THREAD_TIMES))
        for (int64_t at = 0; at < count; at++)
            job->texts[time][at] = spell(all, job->done + at, time, job->digits[time] + at * DIGITS_ROOM);
    }
    job->done += count;
    result->fraction = (double)job->done / (double)all->count;
    return SPARSUM_OK;
}

static void release(void *state)
{
    lister *job = state;
    for (int time = 0; time < 2; time++) {
        memory_free(job->texts[time]);
        memory_free(job->digits[time]);
    }
}

sparsum_status sparsum_table_records(sparsum_context *context, const sparsum_table *table,
                                     sparsum_result **result, sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    if (table->single_use)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT,
                    "%s was read for a single use, so it doesn't keep its records", table->name);
    call own = call_begin(context, PHASE_IDLE, error);
    lister *job = result_new(context, next, release, sizeof *job, result);
    if (!job)
        return call_end(own);
    const records *all = job->all = &table->records;
    const bool spelt[2] = {all->values && all->exact, all->times};
    for (int time = 0; time < 2; time++)
        if (spelt[time]) {
            job->texts[time] = memory_new(smaller(BATCH, all->count), sizeof(sparsum_text), context->error);
            job->digits[time] = memory_new(smaller(BATCH, all->count), DIGITS_ROOM, context->error);
        }
    sparsum_column columns[4] = {
        {"user", SPARSUM_ID, table->ids[SPARSUM_ROWS], NULL, 1},
        {"item", SPARSUM_ID, table->ids[SPARSUM_COLUMNS], NULL, 1},
        {"value", spelt[0] ? SPARSUM_TEXT : SPARSUM_FLOAT32, NULL, job->texts[0], 1}};
    /* Where they are to be read again, the names must not say the opposite of what the input did. */
    if (all->exact && (table->kinds == IDS_SEEM_ALIKE || table->kinds == IDS_ARE_ALIKE)) {
        columns[SPARSUM_ROWS].name = "source";
        columns[SPARSUM_COLUMNS].name = "target";
    }
    if (all->exact && table->values_are >= CALLED_COUNTS)
        columns[2].name = table->values_are == CALLED_COUNTS ? "count" : "quantity";
    int32_t width = all->values ? 3 : 2;
    if (all->times)
        columns[width++] = (sparsum_column){"time", SPARSUM_TEXT, NULL, job->texts[1], 1};
    (*result)->item_column = SPARSUM_COLUMNS;
    (*result)->spelt_numbers = (1U << width) - 4;
    result_add_columns(*result, columns, width);
    return result_finish(call_end(own), result);
}
