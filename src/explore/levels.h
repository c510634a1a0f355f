/* The few distinct values of a table, such as the stars of ratings, with how often each comes. */
#pragma once

#include "table/records.h"

enum { MOST_VALUES = 24 };

typedef struct value_levels {
    int count; /* 0 if there are too many */
    float values[MOST_VALUES];
    int64_t uses[MOST_VALUES];
} value_levels;

/* Of every `step`th record. */
value_levels tally_levels(const records *all, int64_t step);
