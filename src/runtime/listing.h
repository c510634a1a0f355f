/* A small result of text, filled cell by cell: descriptions and the list of devices. */
#pragma once

#include "runtime/result.h"

/* Start with {context}. After a failure the other calls do nothing. */
typedef struct listing {
    sparsum_context *context;
    sparsum_text *cells;
    int32_t count;
} listing;

void listing_add(listing *list, const char *cell);
void listing_add_integer(listing *list, int64_t cell);

/* A row of two cells: a property and its value. */
void listing_add_property(listing *list, const char *name, const char *value);
void listing_add_count(listing *list, const char *name, int64_t value);
void listing_add_number(listing *list, const char *name, float value);

/* Turns the cells, row by row, into a result with these columns; NULL names are property, value. */
sparsum_status listing_finish(listing *list, const char *const *names, int32_t width,
                              sparsum_result **result);
