/* The column `because`: for each listed item, the user's items that gave most of its score. */
#pragma once

#include "base/sets.h"
#include "recommend/ranking.h"

/* Start with zeros. */
typedef struct reasons {
    uint64_t *keys;
    set_list sets; /* whose members come the strongest first */
    set_column column;
} reasons;

/* For the batch that was just ranked. `first_rows` has where each user's rows begin, and their end. */
void reasons_find(const ranking *ranked, const int64_t *first_rows, reasons *found);
void reasons_release(reasons *found);
