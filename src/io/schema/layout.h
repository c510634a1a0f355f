/* The layout of a delimited table: what the sniffer and the schema say, as its reader needs it. */
#pragma once

#include "io/schema/filter.h"
#include "io/schema/problems.h"

typedef struct table_layout {
    separator between;
    schema roles;
    int32_t fewest_fields, most_fields;
    bool sized;           /* by a size line: ids are then the numbers from 0 */
    bool own_csv;         /* as in a dialect */
    int32_t size[2];      /* by sparsum_axis */
    char id_names[2][64]; /* in the header; empty without one */
    record_filter filter;
    other_readings ways_out;
} table_layout;

/* Moves the source to the first record, and notes in the table what the top of the file says. */
sparsum_status layout_find(source *input, const sparsum_read_options *options, table_layout *layout,
                           sparsum_table *table);
