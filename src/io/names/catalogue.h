/* A delimited file with a line for each of some known items: a list of them, their names, or a log. */
#pragma once

#include "io/schema/wide_line.h"

typedef struct catalogue {
    source input; /* all in the window, and at the first line of data */
    cursor start; /* of the file */
    dialect text;
    wide_line line;
    const sparsum_ids *items;
    int32_t width;   /* of the header, or else of most lines */
    int32_t id_at;   /* the field of the ids */
    bool id_is_sure; /* its name says more of items than any other */
    int64_t lines;   /* of the file */
    int64_t matches; /* lines of several fields that have a known item there */
} catalogue;

/* `field` is the one of labels, where that is known. Close it whether or not this succeeds. */
sparsum_status catalogue_open(sparsum_context *context, const char *path, const char *field,
                              const sparsum_ids *items, catalogue *file);
void catalogue_close(catalogue *file);

/* The id in this field of the line that was taken last, and its number or -1. */
sparsum_text catalogue_id(catalogue *file, int32_t at);
int32_t catalogue_item(catalogue *file, int32_t at);

/* The field of the items' names, or -1. It is `sure` if the header says so. */
int32_t catalogue_name_field(const catalogue *file, bool *sure);
