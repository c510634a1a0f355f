/* First lines that are no baskets. Any text could be an item, so they show only once all is read. */
#pragma once

#include "io/text/fields.h"
#include "table/table.h"

typedef struct basket_top {
    separator between;
    int64_t line, last_line;
    int32_t width;     /* of the first basket */
    bool set_apart;    /* an empty line follows it, and no other */
    bool others_split; /* a later line has several items */
} basket_top;

/* Refuses a title, a header, and baskets that are each in one pair of quotes. There must be a basket. */
sparsum_status check_basket_top(const basket_top *top, const sparsum_read_options *options,
                                const sparsum_table *table, sparsum_error *error);
