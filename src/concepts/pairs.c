#include "concepts/pairs.h"

#include <float.h>

#include "base/memory.h"
#include "concepts/measures.h"

enum { BATCH_ROWS = 1 << 16, THREAD_RULES = 1 << 10, MEASURES = 4 };

typedef struct pair_lister {
    set_pairs pairs;
    set_column columns[2];
    int64_t next;
    double *factorials, *p_values;
    float *measures; /* of the batch, row by row */
} pair_lister;

static void release_pairs(set_pairs *pairs)
{
    for (int side = 0; side < 2; side++) {
        sets_release(&pairs->lists[side]);
        memory_free(pairs->picks[side]);
        memory_free(pairs->side_supports[side]);
    }
    memory_free(pairs->supports);
}

static void release(void *state)
{
    pair_lister *job = state;
    release_pairs(&job->pairs);
    memory_free(job->factorials);
    memory_free(job->p_values);
    memory_free(job->measures);
}

bool pairs_take_rules(sparsum_context *context, set_pairs *pairs, int64_t count, int32_t rows)
{
    if (count > INT32_MAX)
        error_set(context->error, SPARSUM_BAD_DATA, NULL, 0,
                  "there can be at most 2^31 - 1 rules; raise " OPT(min_support));
    for (int side = 0; side < 2; side++) {
        pairs->picks[side] = memory_new(count, sizeof(int32_t), context->error);
        pairs->side_supports[side] = memory_new(count, sizeof(int32_t), context->error);
    }
    pairs->supports = memory_new(count, sizeof(int32_t), context->error);
    pairs->count = pairs->supports ? count : 0;
    pairs->rows = rows;
    return pairs->supports != NULL;
}

static void measure_rules(const sparsum_context *context, pair_lister *job, int64_t rows)
{
    static const sparsum_rule_order ORDERS[MEASURES] = {SPARSUM_RULES_BY_CONFIDENCE, SPARSUM_RULES_BY_LIFT,
                                                        SPARSUM_RULES_BY_LEVERAGE,
                                                        SPARSUM_RULES_BY_CONVICTION};
    const set_pairs *pairs = &job->pairs;
    PARALLEL_FOR(context_threads(context, rows, THREAD_RULES))
    for (int64_t row = 0; row < rows; row++) {
        int64_t at = job->next + row;
        rule_counts counts = {pairs->supports[at], pairs->side_supports[0][at], pairs->side_supports[1][at],
                              pairs->rows};
        for (int measure = 0; measure < MEASURES; measure++)
            job->measures[row * MEASURES + measure] = (float)rule_measure(ORDERS[measure], counts);
        double p_value = exp(log_p_value(job->factorials, counts));
        job->p_values[row] = p_value < DBL_MIN ? 0 : p_value;
    }
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    pair_lister *job = state;
    const set_pairs *pairs = &job->pairs;
    *rows = smaller(pairs->count - job->next, BATCH_ROWS);
    for (int side = 0; side < 2; side++) {
        job->columns[side] =
            (set_column){&pairs->lists[pairs->one_list ? 0 : side], job->next, pairs->picks[side], NULL};
    }
    if (job->measures)
        measure_rules(result->context, job, *rows);
    if (pairs->supports)
        result->columns[2].values = pairs->supports + job->next;
    job->next += *rows;
    result->fraction = (double)job->next / (double)larger(pairs->count, 1);
    return SPARSUM_OK;
}

void pairs_finish(sparsum_context *context, set_pairs *pairs, const char *first, const char *second,
                  const sparsum_ids *ids, sparsum_result **result)
{
    pair_lister *job = result_new(context, next, release, sizeof *job, result);
    if (!job) {
        release_pairs(pairs);
        return;
    }
    job->pairs = *pairs;
    if (pairs->side_supports[0]) {
        job->factorials = log_factorials(context, pairs->rows);
        job->p_values = memory_new(smaller(pairs->count, BATCH_ROWS), sizeof(double), context->error);
        job->measures =
            memory_new(smaller(pairs->count + 1, BATCH_ROWS), MEASURES * sizeof(float), context->error);
        if (!job->measures)
            return;
    }
    const float *measures = job->measures ? job->measures : (const float[MEASURES]){0};
    const sparsum_column columns[] = {{first, SPARSUM_SET, ids, &job->columns[0], 1},
                                      {second, SPARSUM_SET, ids, &job->columns[1], 1},
                                      {"support", SPARSUM_INT32, NULL, NULL, 1},
                                      {"confidence", SPARSUM_FLOAT32, NULL, measures, MEASURES},
                                      {"lift", SPARSUM_FLOAT32, NULL, measures + 1, MEASURES},
                                      {"leverage", SPARSUM_FLOAT32, NULL, measures + 2, MEASURES},
                                      {"conviction", SPARSUM_FLOAT32, NULL, measures + 3, MEASURES},
                                      {"p_value", SPARSUM_FLOAT64, NULL, job->p_values, 1}};
    (*result)->item_column = 0;
    (*result)->item_sets = 2;
    result_add_columns(*result, columns, job->measures ? COUNT_OF(columns) : pairs->supports ? 3 : 2);
}
