/* Which records are read, by --where and --skip-missing. */
#pragma once

#include "io/schema/schema.h"

enum { MOST_CONDITIONS = 8 };

typedef struct condition {
    int32_t position;
    const char *values; /* with commas between them */
} condition;

typedef struct record_filter {
    condition conditions[MOST_CONDITIONS];
    int32_t count;
    bool skip_missing;
    bool numeric[ROLES]; /* so "?" and "none" are gaps too */
} record_filter;

sparsum_status filter_make(const field_list *fields, const schema *roles, const sparsum_read_options *options,
                           record_filter *made);

bool condition_holds(const condition *test, sparsum_text cell);

/* Such as "NA" and "NULL", as R and databases write a gap. */
bool is_null_word(sparsum_text cell);

/* Whether --skip-missing passes over a record with this cell. */
bool filter_skips(const record_filter *filter, role which, sparsum_text cell);

/* Fails if all records were skipped. */
sparsum_status refuse_empty_choice(const sparsum_table *table, const record_filter *filter,
                                   sparsum_error *error);

/* Once all is read: fails if such a word stands among ids that are numbers, as it would join all anonymous
 * lines. */
sparsum_status refuse_null_ids(const sparsum_context *context, const sparsum_table *table);
