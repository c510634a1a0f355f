/* A depth-first walk through sets of columns, which a visitor prunes (Eclat: Zaki, 2000).
 *
 * A set comes with the counts of further columns among its rows. A child adds one of those, the rarest first,
 * and its later siblings may not add that one. Sparse rows stay lists, and others become bits by column. */
#pragma once

#include "concepts/cbo/crosses.h"

enum { ADDABLE = 1, WATCHED = 2 };

typedef struct counted_column {
    int32_t column, count;
    int32_t roles;       /* one that has none is no longer counted */
    int32_t slot, order; /* the walk's own */
} counted_column;

typedef struct itemset {
    int32_t *members; /* in no order. A visitor may append columns that all the rows have */
    int32_t size, support;
    counted_column *columns; /* all start as ADDABLE and WATCHED */
    int32_t count;
    struct strider *strider; /* of a set whose rows are bits; or NULL */
    int64_t row_words;
    int32_t depth;
} itemset;

typedef struct itemset_walk {
    const crosses *all;
    int32_t least_count; /* from 1; columns with less are dropped */
    /* Takes roles away, and returns whether to go on to the children. */
    bool (*visit)(void *data, int thread, itemset *set, sparsum_error *error);
    void *data;
    int32_t stop; /* a visitor sets it to end the walk, and so does a set too large to list its parts */
} itemset_walk;

/* `thread` is below the context's threads. */
void walk_itemsets(sparsum_context *context, itemset_walk *walk);

/* For a visitor that cares about one column only. It keeps the columns addable that `needed` of that one's
 * rows have, and has the rarest there go first. Returns how many rows without it stay in any descendant. On
 * lists it does nothing. */
int32_t itemset_focus(itemset *set, const counted_column *target, int32_t needed);

/* For the back ends. The words of a set's rows that are not 0. */
typedef struct row_word {
    uint64_t bits;
    int64_t place;
} row_word;

typedef struct column_counter {
    void (*count)(const uint64_t *bits, int64_t words, const row_word *rows, int64_t row_words, itemset *set);
} column_counter;

SIMD_DECLARE(column_counter, column_counter);
