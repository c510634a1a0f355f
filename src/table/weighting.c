#include "table/weighting.h"

#include <math.h>

#include "base/memory.h"
#include "dist/communicator.h"
#include "runtime/device_cache.h"
#include "table/passes.h"

enum { THREAD_ENTRIES = 1 << 16 };

const option_word WEIGHTING_WORDS[] = {{"none", SPARSUM_WEIGHTING_NONE},
                                       {"binary", SPARSUM_WEIGHTING_BINARY},
                                       {"log", SPARSUM_WEIGHTING_LOG},
                                       {"tfidf", SPARSUM_WEIGHTING_TFIDF},
                                       {"bm25", SPARSUM_WEIGHTING_BM25},
                                       {"hellinger", SPARSUM_WEIGHTING_HELLINGER},
                                       {0}};

const char *weighting_name(sparsum_weighting weighting)
{
    return WEIGHTING_WORDS[larger(weighting, SPARSUM_WEIGHTING_NONE) - SPARSUM_WEIGHTING_NONE].word;
}

/* A column's inverse document frequency counts the rows where it is not zero. */
static void find_idf(sparsum_context *context, const csr *matrix, sparsum_weighting weighting, int threads,
                     double *idf)
{
    int32_t *counts = memory_new(matrix->columns, sizeof *counts, context->error);
    csr own = *matrix;
    own.others.exist = false;
    if (csr_count(context, &own, SPARSUM_COLUMNS, counts) == SPARSUM_OK) {
        PARALLEL_FOR(threads)
        for (int64_t at = 0; at < matrix->entries; at++)
            if (matrix->values[at] == 0)
                __atomic_fetch_sub(&counts[matrix->indices[at]], 1, __ATOMIC_RELAXED);
    }
    if (matrix->others.exist)
        comm_allreduce(context, ON_HOST, counts, matrix->columns, SUM_INT32);
    if (context_ok(context)) {
        double rows = matrix->rows;
        PARALLEL_FOR(threads)
        for (int32_t column = 0; column < matrix->columns; column++)
            idf[column] = weighting == SPARSUM_WEIGHTING_TFIDF
                              ? log((1 + rows) / (1.0 + counts[column])) + 1
                              : log1p((rows - counts[column] + 0.5) / (counts[column] + 0.5));
    }
    memory_free(counts);
}

/* A row's sum, over all ranks. */
static double *find_lengths(sparsum_context *context, const csr *matrix, int threads)
{
    double *sums = memory_new(matrix->rows, sizeof *sums, context->error);
    if (!sums)
        return NULL;
    PARALLEL_FOR(threads, schedule(dynamic, 256))
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int64_t at = matrix->offsets[row]; at < matrix->offsets[row + 1]; at++)
            sums[row] += matrix->values[at];
    if (matrix->others.exist)
        comm_allreduce(context, ON_HOST, sums, matrix->rows, SUM_DOUBLE);
    return sums;
}

/* From the rows' sums, so that it is the same for any number of ranks. */
static double find_mean_length(sparsum_context *context, const csr *matrix, int threads)
{
    double *lengths = find_lengths(context, matrix, threads);
    double total = 0;
    for (int32_t row = 0; lengths && row < matrix->rows; row++)
        total += lengths[row];
    memory_free(lengths);
    return total / matrix->rows;
}

/* Returns whether every result fits in float32. */
static bool weigh_row(const csr *matrix, int32_t row, weighing how, float *to)
{
    double term = row_term(&how, row);
    bool fits = true;
    for (int64_t at = matrix->offsets[row], end = matrix->offsets[row + 1]; at < end; at++) {
        double value = weighted_value(&how, term, matrix->indices[at], matrix->values[at]);
        fits &= fabs(value) <= FLT_MAX;
        to[at] = (float)value;
    }
    return fits;
}

static sparsum_status weighting_learn(sparsum_context *context, const char *name, const csr *matrix,
                                      weighting_statistics *learnt)
{
    sparsum_weighting weighting = learnt->weighting;
    value_statistics values;
    if (weighting_is_for_counts(weighting) && csr_all_statistics(context, matrix, &values) == SPARSUM_OK &&
        values.lowest < 0)
        return fail_at(context->error, name, 0,
                       OPT_IS(weighting, "%s") " is for counts, and this has the value %g; "
                                               "use none, binary or tfidf",
                              weighting_name(weighting), values.lowest);
    int threads = context_threads(context, matrix->entries, THREAD_ENTRIES);
    if (weighting == SPARSUM_WEIGHTING_BM25)
        learnt->mean_length = find_mean_length(context, matrix, threads);
    if (weighting == SPARSUM_WEIGHTING_TFIDF || weighting == SPARSUM_WEIGHTING_BM25) {
        learnt->idf = memory_new(matrix->columns, sizeof *learnt->idf, context->error);
        find_idf(context, matrix, weighting, threads, learnt->idf);
    }
    return context_status(context);
}

/* With `is_fresh`, nobody has used the values yet, so a copy on the GPU may change with them. */
static sparsum_status weigh(sparsum_context *context, const char *name, const csr *matrix,
                            const weighting_statistics *learnt, bool is_fresh, float *to)
{
    int threads = context_threads(context, matrix->entries, THREAD_ENTRIES);
    double *lengths =
        learnt->weighting >= SPARSUM_WEIGHTING_BM25 ? find_lengths(context, matrix, threads) : NULL;
    int32_t rows = context_ok(context) ? matrix->rows : 0;
    int fits = 1;
    weighing how = {learnt->weighting, learnt->idf, lengths, learnt->mean_length};
    if (IS_CACHED(context, matrix->values, is_fresh ? (size_t)matrix->entries * sizeof(float) : 0)) {
        fits = weigh_cuda(context, matrix, how);
    } else {
        PARALLEL_FOR(threads, schedule(dynamic, 256) reduction(& : fits))
        for (int32_t row = 0; row < rows; row++)
            fits &= weigh_row(matrix, row, how, to);
    }
    memory_free(lengths);
    return fits ? context_status(context)
                : fail_at(context->error, name, 0,
                          "a weighted value is more than float32 holds; scale the values down");
}

sparsum_status weighting_use(sparsum_context *context, const char *name, const csr *matrix,
                             const weighting_statistics *learnt, float *to)
{
    return weigh(context, name, matrix, learnt, false, to);
}

sparsum_status weighting_apply(sparsum_context *context, const char *name, weighting_statistics *learnt,
                               bool in_place, csr *matrix)
{
    if (!context_ok(context) || learnt->weighting <= SPARSUM_WEIGHTING_NONE || csr_all_entries(matrix) == 0)
        return context_status(context);
    float *to =
        in_place ? memory_share(matrix->values) : memory_new(matrix->entries, sizeof *to, context->error);
    weighting_learn(context, name, matrix, learnt);
    weigh(context, name, matrix, learnt, in_place, to);
    memory_free(matrix->values);
    matrix->values = to;
    return context_status(context);
}
