/* A result: columns, and a producer that points them at one batch after another. */
#pragma once

#include "runtime/context.h"

/* Sets the `values` of its columns, and `*rows`: 0 at the end. */
typedef sparsum_status result_next(void *state, sparsum_result *result, int64_t *rows);

struct sparsum_result {
    sparsum_context *context;
    result_next *next;
    void (*release)(void *state); /* what the state holds; or NULL */
    void *state;
    sparsum_column *columns;
    int32_t width;
    int32_t item_column;         /* the one that lists the table's columns, for names; -1 if none does */
    int32_t item_sets;           /* how many columns from that one on hold sets of them: up to 2 */
    int32_t named_sets;          /* a further column of sets of them, or 0 */
    const sparsum_ids *items;    /* all those columns, if that one has other ids */
    const int32_t *item_numbers; /* if that one is text: the current batch's among those, or -1 */
    uint64_t spelt_numbers;      /* a bit for each column of text that holds only numbers */
    double fraction;             /* of all rows, once the current batch is done; kept by the producer */
    bool started, failed;
    sparsum_written written;
};

/* Returns the producer's state, which is `size` zeros and is freed with the result; or NULL. */
void *result_new(sparsum_context *context, result_next *next, void (*release)(void *), size_t size,
                 sparsum_result **result);

/* Copies the columns and their names. Their ids stay the producer's. */
sparsum_status result_add_columns(sparsum_result *result, const sparsum_column *columns, int32_t count);

/* Ends the making of a result: frees it and leaves NULL unless `status`, which it returns, is fine. */
sparsum_status result_finish(sparsum_status status, sparsum_result **result);
