/* The layout of a delimited table: its separator, where its data begins, and the role of each field. */
#ifndef SPARSUM_IO_LAYOUT_H
#define SPARSUM_IO_LAYOUT_H

#include "io/sample.h"

typedef struct table_layout {
    separator between;
    int32_t position[ROLES]; /* from 0; -1 for a role that no field has */
    int32_t fewest_fields, most_fields;
    sparsum_date_order dates;
    bool sized;                             /* by a size line: ids are then the numbers from 0 */
    int32_t size[2];                        /* by sparsum_axis */
    char id_names[2][64];                   /* in the header; empty without one */
    bool two_kinds_of_id, rows_may_be_keys; /* as in sparsum_header */
    char description[512];
} table_layout;

/* Tells the layout from the options and the first lines, and moves the source to the first record. */
sparsum_status layout_find(source *input, const sparsum_read_options *options, table_layout *layout,
                           sparsum_error *error);

#endif
