/* Histories: each user's items, with the events of a pair merged. */
#pragma once

#include "table/table.h"

/* Each array has this as an owner. */
typedef struct history {
    csr pairs; /* without values if each is 1. One of 0 or less marks an item as seen, and counts for nothing
                */
    float *counts; /* of each pair's events; NULL if each has one */
    float *times;  /* of its latest, less an origin; or NULL */
} history;

/* How events become pairs. */
typedef struct merging {
    sparsum_repeats rule;
    bool drops; /* the pairs of 0 or less, as what was returned is no purchase */
    bool times;
    double origin;
} merging;

merging merging_for(const sparsum_table *table);

typedef struct event_source {
    const sparsum_table *table;
    int32_t rows, columns;
    const int32_t *users;  /* each record's row, or `rows` to leave it out; NULL: the table's own */
    const int32_t *items;  /* for each of the table's columns; NULL: their own numbers */
    const history *before; /* earlier pairs, of up to as many rows and columns; or NULL */
    double now;            /* for records without times, less the origin */
} event_source;

/* Like the next, release it in any case. `merged`, unless NULL, gets the number of pairs before any is
 * dropped. */
history history_build(sparsum_context *context, const event_source *source, const merging *how,
                      int64_t *merged);

/* A copy of these rows, of which -1 is an empty one; for NULL, of those from `first` on. */
history history_rows(const sparsum_context *context, const history *all, const int32_t *rows, int32_t first,
                     int32_t count);
void history_release(history *own);
bool history_has_positive(const history *own);

static inline float history_value(const history *own, int64_t at)
{
    return own->pairs.values ? own->pairs.values[at] : 1;
}
