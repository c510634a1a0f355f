/* What the sniffer is asked, and what it finds. */
#pragma once

#include "io/schema/contents.h"

typedef enum text_shape {
    TEXT_OF_RECORDS,
    TEXT_OF_NUMBERS, /* a row a line under a header, as is the next */
    TEXT_OF_CATEGORIES,
    TEXT_OF_BASKETS, /* all of it is then in the window */
    TEXT_OF_ITEMS    /* a line for each of some known ids */
} text_shape;

typedef struct sniffing {
    text_shape shape;
    const char *separator; /* or NULL */
    sparsum_choice header;
    sparsum_date_order dates;
    const sparsum_ids *items; /* for TEXT_OF_ITEMS */
} sniffing;

typedef struct dialect {
    sample lines;             /* with the separator */
    int32_t header;           /* a line of the sample, or -1 */
    int32_t first;            /* the first line of data; may be one past the sample */
    int32_t width;            /* of the header, or else of that line */
    bool row_names;           /* each line starts with R's name for it, for which the header has no field */
    bool sized;               /* the first line is just `rows columns` */
    bool may_have_header;     /* though nothing shows it */
    bool own_csv;             /* sparsum wrote it, with apostrophes before formulas */
    bool bipartite, directed; /* as KONECT's first line says */
    field_list fields;
} dialect;
