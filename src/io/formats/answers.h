/* The columns of a table of categories, each `field=value`, for files and frames alike. */
#pragma once

#include "table/table.h"

typedef struct answer_field {
    int32_t number;     /* of the field that a column is from */
    int32_t name_bytes; /* of the column's id, with the = */
} answer_field;

/* Start with the table, whose columns have ids. */
typedef struct answers {
    sparsum_table *table;
    answer_field *fields; /* by column */
} answers;

/* For a table whose first field names the rows. */
sparsum_status add_row_name(sparsum_table *table, sparsum_text name, file_line place, sparsum_error *error);

/* Appends the row's cell, unless the value is empty. There must be room. */
sparsum_status answers_add(answers *all, int32_t row, int32_t field, sparsum_text name, sparsum_text value,
                           file_line place, sparsum_error *error);

/* Cuts numbers into ranges, if the options ask for that. Call it in any case, as it releases the answers. */
void answers_finish(answers *all, const sparsum_read_options *options, sparsum_error *error);
