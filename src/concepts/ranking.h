/* The itemsets or rules that a walk finds: all of them in order, the best few, or only how many there are. */
#pragma once

#include "concepts/itemsets.h"
#include "concepts/runaway.h"

/* They come by falling key and support, then the smaller set, then by its columns and the conclusion. */
typedef struct ranked_set {
    double key;
    int32_t support, size;
    int32_t premise_support, conclusion; /* of a rule */
    int64_t first;                       /* of its rising members */
} ranked_set;

typedef struct __attribute__((aligned(64))) ranked_list {
    ranked_set *sets;
    int32_t *members;
    int64_t count, used;
    int64_t told_bytes; /* its part of the ranking's `held_bytes` */
    ranked_set worst;   /* that can be among the best */
    result_size size;   /* of what was offered */
} ranked_list;

typedef struct ranking {
    ranked_list found; /* at the end. Release it in any case */
    itemset_walk walk;
    int32_t min_support; /* from 1 */
    int32_t top;         /* or 0 */
    result_size limit;   /* at which counting stops; or zeros */
    bool counting;       /* nothing is kept */
    bool one_walk;       /* even for the best few */
    bool watches_all;    /* columns are counted even under the support */
    const char *advice;  /* on a further way to need less memory; or NULL */

    const sparsum_context *context;
    int64_t held_bytes; /* by all lists, roughly */
    int32_t support;    /* the least of the current walk */
    int threads;
    ranked_list *lists; /* for each thread */
    double room, id_bytes;
} ranking;

/* For the best few it walks again and again with a falling support, so that each walk has the last one's
 * worst to prune by. The walk's data is the ranking, which can be the first field of more. */
void ranking_run(sparsum_context *context, ranking *job);
void ranked_release(ranked_list *list);

/* For a count that stopped short of its limit, with infinite bytes. */
void refuse_combinations(sparsum_context *context, const crosses *all);

/* Whether a set with at most this key and support, and at least this size, could be kept. */
static inline bool ranking_wants(const ranking *job, int thread, double key, int32_t support, int32_t size)
{
    const ranked_set *worst = &job->lists[thread].worst;
    return support >= job->support && (key != worst->key           ? key > worst->key
                                       : support != worst->support ? support > worst->support
                                                                   : size <= worst->size);
}

/* `again` says that the last offer had the same members. */
void ranking_offer(ranking *job, int thread, ranked_set set, const int32_t *members, bool again,
                   sparsum_error *error);
