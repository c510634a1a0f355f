/* A result's column as Arrow arrays. Ids get back the type that they had, and sets become lists. */
#pragma once

#include "io/plugins/arrow_structs.h"
#include "runtime/result.h"

/* It points into itself, and so stays where it is. */
typedef struct typed_array {
    arrow_schema type;
    arrow_array cells;
    const void *buffers[3];
    uint8_t *valid;
    int32_t *offsets;
    char *bytes;
} typed_array;

typedef struct typed_column {
    const sparsum_column *column;
    bool spells_numbers;
    int32_t value_bytes; /* 0 for text */
    char *id_values;     /* by number, unless the ids are text */
    int32_t *members;
    typed_array values, lists;
    arrow_schema *child_type;
    arrow_array *child;
} typed_column;

/* Call it once the first batch is there. Release the column in any case. */
typed_array *typed_column_start(typed_column *own, const sparsum_result *result, int32_t index);

/* Fills the array that the start has returned, from rows of the current batch. */
sparsum_status typed_column_fill(typed_column *own, int64_t first, int64_t rows, sparsum_error *error);
void typed_column_release(typed_column *own);

/* For Arrow structs whose memory stays the library's. */
void keep_schema(arrow_schema *type);
void keep_array(arrow_array *cells);
