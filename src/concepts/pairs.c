#include "concepts/pairs.h"

#include "base/memory.h"

enum { BATCH_ROWS = 1 << 16 };

typedef struct pair_lister {
    set_pairs pairs;
    set_column columns[2];
    int64_t next;
} pair_lister;

static void release(void *state)
{
    set_pairs *pairs = state; /* the first field of the lister */
    for (int side = 0; side < 2; side++) {
        sets_release(&pairs->lists[side]);
        memory_free(pairs->picks[side]);
        memory_free(pairs->measures[side]);
    }
    memory_free(pairs->supports);
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    pair_lister *job = state;
    const set_pairs *pairs = &job->pairs;
    *rows = smaller(pairs->count - job->next, BATCH_ROWS);
    for (int side = 0; side < 2; side++) {
        job->columns[side] =
            (set_column){&pairs->lists[pairs->one_list ? 0 : side], job->next, pairs->picks[side], NULL};
        if (pairs->measures[side])
            result->columns[3 + side].values = pairs->measures[side] + job->next;
    }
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
        release(pairs);
        return;
    }
    job->pairs = *pairs;
    const sparsum_column columns[] = {{first, SPARSUM_SET, ids, &job->columns[0], 1},
                                      {second, SPARSUM_SET, ids, &job->columns[1], 1},
                                      {"support", SPARSUM_INT32, NULL, NULL, 1},
                                      {"confidence", SPARSUM_FLOAT32, NULL, NULL, 1},
                                      {"lift", SPARSUM_FLOAT32, NULL, NULL, 1}};
    (*result)->item_column = 0;
    (*result)->item_sets = 2;
    result_add_columns(*result, columns, pairs->measures[0] ? 5 : pairs->supports ? 3 : 2);
}
