/* The best unseen items of each user under a model, a batch of users at a time. */
#pragma once

#include "model/server.h"

#define RANK_BY_OPTION                                                                                       \
    {                                                                                                        \
        OPTION(rank_by),                                                                                     \
            WORDS({"similarity", SPARSUM_RANK_BY_SIMILARITY}, {"rating", SPARSUM_RANK_BY_RATING}),           \
            .help = "by a knn model's similarities alone, or by the predicted rating alone"                  \
    }

typedef struct ranking_request {
    const int32_t *rows; /* of the users, or -1; NULL for all. Stays the caller's, as does `allowed` */
    int32_t users;
    int32_t count;
    sparsum_rank_by rank_by;
    sparsum_table *history; /* if not NULL, the rows are its own and not the model's */
    const bool *allowed;
    bool keep_seen;
    bool is_basket; /* so it is never offered again for the model's sake */
    bool explains;
} ranking_request;

typedef struct ranking {
    server use;
    ranked_users users;
    csr history;
    block_iterator blocks;
    block batch; /* of users.seen */
    uint64_t *lists;
    uint64_t *popular; /* the list for a user who has no entries */
} ranking;

/* Close it whether or not this succeeds. */
sparsum_status ranking_open(sparsum_context *context, const sparsum_model *model,
                            const ranking_request *request, ranking *job);
sparsum_status ranking_next(ranking *job);
void ranking_close(ranking *job);

/* 1 once every user has been in a batch. */
static inline double ranking_share_done(const ranking *job)
{
    return job->users.seen.rows ? (double)job->blocks.next_row / job->users.seen.rows : 1;
}

/* A sorted list (top_list.h) of users.count places, for a user of the batch. */
static inline const uint64_t *ranking_list(const ranking *job, int32_t user)
{
    bool known = job->batch.offsets[user + 1] > job->batch.offsets[user];
    return known ? job->lists + (int64_t)user * job->users.count : job->popular;
}

/* Writes the `count` allowed items that have the most entries, or the highest trend unless that is NULL, as a
 * sorted list, over zeros. */
void list_popular(const ranking *job, const int32_t *entries, const float *trend, int32_t count,
                  uint64_t *list);
