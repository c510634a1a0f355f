/* The page's data, as JSON with its numbers in typed arrays. Each function that returns JSON gives NULL after
 * a failure, and each that is given JSON takes it over. */
#pragma once

#include <jansson.h>

#include "io/names/names.h"
#include "runtime/arena.h"
#include "table/ids/ids.h"

/* Ids stand once, in a list for each axis, and elsewhere as their places there. The vertices of a graph are
 * columns. */
typedef struct page_data {
    sparsum_context *context;
    sparsum_ids *listed[2];
    bool hides_rows; /* so that listing one is a failure */
} page_data;

void page_put(page_data *page, json_t *object, const char *key, json_t *value);
void page_append(page_data *page, json_t *list, json_t *value);

/* Bytes that are not UTF-8 are escaped. */
json_t *page_text(sparsum_text text);
json_t *page_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
json_t *page_bytes(page_data *page, const uint8_t *bytes, int64_t count);
json_t *page_floats(page_data *page, const float *numbers, int64_t count);
json_t *page_integers(page_data *page, const int32_t *numbers, int64_t count);

/* The place of an id in its axis's list. */
int32_t page_id(page_data *page, sparsum_axis axis, const sparsum_ids *ids, int32_t number);

/* A whole result, which it frees; or with `kept`, only those of its rows. Its ids are columns, but for those
 * in a first column of the axis `first`. */
json_t *page_table(page_data *page, sparsum_result **result, sparsum_axis first, const bool *kept);

/* The list of an axis, with the names of those that are among `named`. */
json_t *page_ids(page_data *page, sparsum_axis axis, const sparsum_ids *named, const item_names *names);
