/* One use of a recommender of any kind: to predict pairs, or to rank items for users. */
#pragma once

#include "base/top_list.h"
#include "model/kinds.h"
#include "model/pair_batch.h"
#include "table/block.h"

typedef struct server {
    sparsum_context *context;
    const sparsum_model *model;
    const struct server_steps *steps;
    const int32_t *column_degrees;
    bool predicts_ratings;     /* or else it is implicit */
    bool fills_lists;          /* with popular items, whose scores are negative */
    bool keeps_seen;           /* it was tuned for lists that hold a user's own items */
    const float *trend;        /* what an unknown user's items are ranked by; NULL for their entries */
    const float *event_counts; /* beside the model's history; NULL if it knows of no repeats */
    float liked; /* the value of an item that a user is known to want; NaN if the model doesn't say */
    arena host, device;
    void *state; /* the kind's, in `host` */
} server;

/* The users to rank items for. An unknown user has seen nothing, like a known one with no entries. */
typedef struct ranked_users {
    const int32_t *rows;    /* in the model, or -1; NULL for all of the model's, and for newcomers */
    const int32_t *sources; /* the same, or for newcomers in their table */
    csr seen;
    const char *newcomers; /* the name of their table, if the users are new; `seen` then has values */
    const bool *allowed;   /* for each item, or NULL */
    bool keep_seen, explains;
    int32_t count; /* the length of each list: from 1 to the number of items */
    sparsum_rank_by rank_by;
} ranked_users;

/* The most that one call of `rank` takes. */
typedef struct batch_limits {
    int64_t users, entries;
} batch_limits;

enum { RANKED_AT_ONCE = 1 << 22 }; /* places in all the lists of a batch */

enum { REASONS = 3 };

/* A user of the batch that was just ranked. */
typedef struct explaining {
    const ranked_users *users;
    const block *seen;
    int32_t member; /* its row there */
    const uint64_t *list;
    int32_t length;
    uint64_t *reasons; /* a heap (top_list.h) of REASONS for each place */
} explaining;

/* For what one of the user's items adds to the score of the item at a place. */
static inline void offer_reason(const explaining *user, int32_t place, double share, int32_t item)
{
    if (nearest_float(share) > 0)
        top_offer(user->reasons + (int64_t)place * REASONS, REASONS, top_key(nearest_float(share), item));
}

/* Each `start` chooses the device. */
typedef struct server_steps {
    sparsum_status (*open)(server *use);
    sparsum_status (*start_predicting)(server *use, int64_t pairs);
    /* `sources` come as SOURCE_MODEL where both the user and the item had entries. */
    sparsum_status (*predict)(server *use, const pair_batch *pairs, int32_t *sources);
    sparsum_status (*start_ranking)(server *use, const ranked_users *users, batch_limits *limits);
    /* Writes a sorted list (top_list.h) for each row of a block of `users->seen` that is not empty. */
    sparsum_status (*rank)(server *use, const ranked_users *users, const block *seen, uint64_t *lists);
    /* Offers the reasons, on any thread. False if memory ran out. */
    bool (*explain)(const server *use, const explaining *user);
    void (*close)(server *use);
    /* Gives the cells of newcomers, in the model's columns; NULL to take them as new rows (new_rows.h). */
    sparsum_status (*read_history)(server *use, struct sparsum_table *table, csr *cells);
} server_steps;

/* Close it whether or not this succeeds. */
sparsum_status server_open(sparsum_context *context, const sparsum_model *model, server *use);
void server_close(server *use);

/* Whether a number is of a row or column that had entries. -1 is none. */
static inline bool server_knows(const server *use, sparsum_axis axis, int32_t number)
{
    return number >= 0 && (axis == SPARSUM_ROWS ? csr_row_length(&use->model->history, number)
                                                : use->column_degrees[number]) > 0;
}
