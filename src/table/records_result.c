/* sparsum_table_records: a table's records as a result, which reads back as the same table. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/result.h"
#include "table/table.h"

enum { BATCH = 1 << 18, THREAD_TIMES = 1 << 12 };

typedef struct lister {
    const records *all;
    int64_t done;
    sparsum_text *times;
    char *digits;
} lister;

/* Reads back as the same double, in every locale. */
static sparsum_text spell_time(double time, char *to)
{
    if (fabs(time) < 1e18 && time == floor(time))
        return (sparsum_text){to, (size_t)(digits_of_integer(to, (int64_t)time) - to)};
    for (int digits = 15; digits == 15 || (digits <= 17 && strtod(to, NULL) != time); digits++)
        snprintf(to, DIGITS_ROOM, "%.*g", digits, time);
    char *point = strchr(to, ',');
    if (point)
        *point = '.';
    return (sparsum_text){to, strlen(to)};
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    (void)error;
    lister *job = state;
    const records *all = job->all;
    int64_t count = *rows = smaller(BATCH, all->count - job->done);
    if (count == 0)
        return SPARSUM_OK;
    for (int axis = 0; axis < 2; axis++)
        result->columns[axis].values = all->numbers[axis] + job->done;
    if (all->values)
        result->columns[2].values = all->values + job->done;
    if (all->times) {
#pragma omp parallel for num_threads(context_threads(result->context, count, THREAD_TIMES))
        for (int64_t at = 0; at < count; at++)
            job->times[at] = spell_time(all->times[job->done + at], job->digits + at * DIGITS_ROOM);
    }
    job->done += count;
    result->fraction = (double)job->done / (double)all->count;
    return SPARSUM_OK;
}

static void destroy(void *state)
{
    lister *job = state;
    memory_free(job->times);
    memory_free(job->digits);
    memory_free(job);
}

sparsum_status sparsum_table_records(sparsum_context *context, const sparsum_table *table,
                                     sparsum_result **result, sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    if (table->single_use)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "%s was read for a single use, so it doesn't keep its records", table->name);
    lister *job = memory_new(1, sizeof *job, error);
    if (!job)
        return SPARSUM_NO_MEMORY;
    const records *all = job->all = &table->records;
    int64_t times = all->times ? smaller(BATCH, all->count) : 0;
    sparsum_status status = result_new(context, (result_producer){next, destroy, job}, result, error);
    if (status == SPARSUM_OK)
        status = memory_reserve(&job->times, times, sizeof *job->times, error);
    if (status == SPARSUM_OK)
        status = memory_reserve(&job->digits, times, DIGITS_ROOM, error);
    if (status != SPARSUM_OK)
        return result_finish(status, result);
    sparsum_column columns[4] = {{"user", SPARSUM_ID, table->ids[SPARSUM_ROWS], NULL, 1},
                                 {"item", SPARSUM_ID, table->ids[SPARSUM_COLUMNS], NULL, 1},
                                 {"value", SPARSUM_FLOAT32, NULL, NULL, 1}};
    int32_t width = all->values ? 3 : 2;
    if (all->times)
        columns[width++] = (sparsum_column){"time", SPARSUM_TEXT, NULL, job->times, 1};
    (*result)->item_column = SPARSUM_COLUMNS;
    return result_finish(result_add_columns(*result, columns, width, error), result);
}
