/* The role of each field, for files and frames alike. Options win; then come known names; then position, in a
 * table that is narrow enough to leave no doubt. What remains open is refused, with the --columns to type. */
#pragma once

#include "io/schema/contents.h"
#include "table/table.h"

#define BASKETS_HINT "if each line lists a row's columns, it needs " OPT_IS(format, "baskets")

typedef struct schema {
    int32_t position[ROLES]; /* from 0; -1 for a role that no field has */
    sparsum_date_order dates;
    id_kinds kinds;
    value_name values_are;
    bool by_option;
    bool rows_may_be_keys; /* refuse them if none ever repeats */
} schema;

/* For a table with a record a line.  It depends on nothing but the fields and the options. */
sparsum_status schema_resolve(const field_list *fields, const sparsum_read_options *options, schema *roles);

/* Such as "--columns user,item,,time": by names where a shell takes them as they are. */
phrase columns_option(const field_list *fields, const int32_t position[ROLES]);

/* Such as `row id "user", column id "item"`. */
void schema_describe(const field_list *fields, const schema *roles, char *to, size_t room);

/* For a table that has a row a line, and whose other fields are its columns. */
typedef struct wide_schema {
    int32_t name_field; /* or -1 */
    bool passed[SAMPLE_FIELDS];
    int32_t details; /* how many are passed for what they hold */
    bool rows_are_users;
} wide_schema;

void schema_resolve_wide(const field_list *fields, wide_schema *roles);
