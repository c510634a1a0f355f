/* The part of a table that `fit` sets aside, and how lists are scored on it. */
#pragma once

#include "fit/holdout.h"
#include "table/block.h"

typedef struct validation {
    arena memory;
    holdout_kind kind;
    bool sampled;
    bool keep_seen;
    bool rated; /* the values are named as ratings */
    int32_t count;
    int64_t records; /* that were set aside, of the users that are tuned on */
    history train;

    /* For the users whose lists are made. The first `judged` have pairs that were set aside. A few more
     * follow, so that even a tiny table shows the size of a method's scores. */
    history histories;
    block seen; /* the same, without values */
    csr wanted;
    int32_t judged, known;
    double *discounts; /* of each place, and then their running sums */
} validation;

/* For lists of this length. Release it in any case. */
void validation_open(sparsum_context *context, const holdout_request *request, int32_t length,
                     int32_t most_known, validation *made);
void validation_release(validation *own);

/* What tuning raises is the mean of nDCG@count and nDCG@(LONGER x count), which is less noisy than the first.
 */
enum { LONGER = 4 };

typedef struct user_score {
    double ndcg, objective;
} user_score;

/* Adds a wanted item at this place, from 0, of a user's list. */
void score_hit(const validation *own, int32_t user, int64_t place, user_score *score);

/* Scores the judged users' sorted lists (top_list.h). */
void score_lists(const validation *own, const uint64_t *lists, int32_t depth, user_score *scores);

typedef struct estimate {
    double mean, error; /* its standard error */
} estimate;

/* Of the users' objectives or nDCG, less those in `others` unless it is NULL. */
estimate mean_score(const validation *own, const user_score *scores, const user_score *others,
                    bool objective);
