#include "table/merge.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/key_sort.h"
#include "base/memory.h"
#include "table/repeats.h"

enum { THREAD_ENTRIES = 1 << 16 };

/* A key is a column above the entry's position in its row, so sorted repeats stay in input order. */
typedef struct workspace {
    uint64_t *keys, *spare;
    float *values;
    int64_t room;
} workspace;

static int32_t column_of(uint64_t key)
{
    return (int32_t)(key >> 32);
}

/* For a row's sorted keys, which are in one of the workspace's arrays. */
static void merge_beside(const uint64_t *keys, int64_t count, merged_beside row, const workspace *work)
{
    uint64_t *times = keys == work->keys ? work->spare : work->keys;
    memcpy(work->values, row.counts, (size_t)count * sizeof(float));
    if (row.times)
        memcpy(times, row.times, (size_t)count * sizeof(double));
    for (int64_t at = 0, kept = -1; at < count; at++) {
        bool first = at == 0 || column_of(keys[at]) != column_of(keys[at - 1]);
        kept += first;
        row.counts[kept] = (first ? 0 : row.counts[kept]) + work->values[(uint32_t)keys[at]];
        double time;
        memcpy(&time, times + (uint32_t)keys[at], sizeof time);
        if (row.times && (first || time > row.times[kept]))
            row.times[kept] = time;
    }
}

/* Returns how many cells the row has, or -1 - the column that was refused. */
static int64_t merge_row(csr *matrix, int32_t row, merged_beside beside, sparsum_repeats rule,
                         const workspace *work)
{
    int64_t begin = matrix->offsets[row];
    int64_t count = matrix->offsets[row + 1] - begin;
    int32_t *indices = matrix->indices + begin;
    float *values = matrix->values + begin;
    uint64_t *keys = work->keys;
    for (int64_t at = 0; at < count; at++)
        keys[at] = (uint64_t)indices[at] << 32 | (uint64_t)at;
    memcpy(work->values, values, (size_t)count * sizeof(float));
    keys = sort_keys(keys, work->spare, count, matrix->columns);

    int64_t kept = 0;
    for (int64_t at = 0, end; at < count; at = end, kept++) {
        indices[kept] = column_of(keys[at]);
        values[kept] = work->values[(uint32_t)keys[at]];
        for (end = at + 1; end < count && column_of(keys[end]) == indices[kept];)
            end++;
        if (end == at + 1)
            continue;
        double merged = merge_cell((cell_records){keys + at, sizeof *keys, end - at}, work->values,
                                   beside.times ? beside.times + begin : NULL, rule);
        if (fabs(merged) > FLT_MAX)
            return -1 - (int64_t)indices[kept];
        values[kept] = (float)merged;
    }
    if (beside.counts)
        merge_beside(keys, count,
                     (merged_beside){beside.times ? beside.times + begin : NULL, beside.counts + begin},
                     work);
    return kept;
}

static bool reserve_workspace(workspace *work, int64_t count)
{
    return count <= UINT32_MAX && memory_reserve(&work->keys, count, sizeof(uint64_t), NULL) == SPARSUM_OK &&
           memory_reserve(&work->spare, count, sizeof(uint64_t), NULL) == SPARSUM_OK &&
           memory_reserve(&work->values, count, sizeof(float), NULL) == SPARSUM_OK;
}

/* Moves each row's kept cells up against those of the row before. */
static void close_gaps(csr *matrix, merged_beside beside, const int32_t *kept, cell *refused)
{
    int64_t to = 0;
    for (int32_t row = 0; row < matrix->rows; row++) {
        if (kept[row] < 0) {
            *refused = (cell){row, -1 - kept[row]};
            return;
        }
        int64_t from = matrix->offsets[row];
        if (from != to) {
            memmove(matrix->indices + to, matrix->indices + from, (size_t)kept[row] * sizeof(int32_t));
            memmove(matrix->values + to, matrix->values + from, (size_t)kept[row] * sizeof(float));
            if (beside.counts)
                memmove(beside.counts + to, beside.counts + from, (size_t)kept[row] * sizeof(float));
            if (beside.counts && beside.times)
                memmove(beside.times + to, beside.times + from, (size_t)kept[row] * sizeof(double));
        }
        matrix->offsets[row] = to;
        to += kept[row];
    }
    matrix->offsets[matrix->rows] = matrix->entries = to;
}

sparsum_status merge_rows(sparsum_context *context, csr *matrix, merged_beside beside, sparsum_repeats rule,
                          cell *refused)
{
    *refused = (cell){-1, -1};
    int threads = context_threads(context, matrix->entries, THREAD_ENTRIES);
    int32_t *kept = memory_new(matrix->rows, sizeof *kept, context->error);
    workspace *all = memory_new(threads, sizeof *all, context->error);
    int32_t rows = all ? matrix->rows : 0;
    int64_t too_long = 0;
    PARALLEL_FOR(threads, schedule(dynamic, 256) reduction(max : too_long))
    for (int32_t row = 0; row < rows; row++) {
        workspace *work = &all[omp_get_thread_num()];
        int64_t count = matrix->offsets[row + 1] - matrix->offsets[row];
        if (count > work->room)
            work->room = reserve_workspace(work, count) ? count : work->room;
        if (count > work->room)
            too_long = larger(too_long, count);
        else if (count > 0 && !context_cancelled(context))
            kept[row] = (int32_t)merge_row(matrix, row, beside, rule, work);
    }
    for (int thread = 0; all && thread < threads; thread++) {
        memory_free(all[thread].keys);
        memory_free(all[thread].spare);
        memory_free(all[thread].values);
    }
    if (context_goes_on(context, "sorting", 1) && too_long)
        error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0,
                  "out of memory while sorting a row of %s records", phrase_count(too_long).text);
    if (context_ok(context))
        close_gaps(matrix, beside, kept, refused);
    memory_free(all);
    memory_free(kept);
    return context_status(context);
}
