/* What is wrong with a record, in the same words for a file and a frame. */
#pragma once

#include "io/schema/schema.h"

/* Other readings, each as the option that gives it. */
typedef struct other_readings {
    phrase same, without_values, without_times, without_key;
} other_readings;

other_readings other_readings_of(const field_list *fields, const schema *roles);

typedef struct problem {
    char text[768];
} problem;

problem missing_problem(role which, sparsum_text cell);
problem value_problem(sparsum_text cell, unsigned marks, const other_readings *ways_out);
problem time_problem(sparsum_text cell, const other_readings *ways_out);

/* Once all is read: fails if the row id could be a key, and never repeats. */
sparsum_status refuse_keys_as_rows(const sparsum_table *table, const schema *roles,
                                   const other_readings *ways_out, sparsum_error *error);
