/* Seeded random tables for the C tests. */
#pragma once

#include "sparsum.h"

/* A number from 0, below `limit`. */
uint32_t next_below(uint64_t *state, uint32_t limit);

typedef struct sample_shape {
    int32_t rows, columns;
    int32_t row_entries; /* about this many in a row */
    bool full_row;       /* the last row has every column that is used */
    bool full_column;    /* the last column has every row that is used */
    bool gaps;           /* every seventh row and column, from the second, is empty */
} sample_shape;

/* Distinct cells with values from 1 to 5, in order of row. */
typedef struct sample_table {
    int32_t rows, columns;
    int64_t count;
    int32_t *numbers[2];
    float *values;
} sample_table;

sample_table sample_make(sample_shape shape, uint64_t seed);
sparsum_table *sample_to_table(sparsum_context *context, const sample_table *sample);
void sample_free(sample_table *sample);

/* A test_file of LOG_RECORDS ratings with times, large enough for ranks to read it in slices. */
enum { LOG_RECORDS = 12000 };
const char *sample_log(void);
