/* Near misses: ids that are unknown, but equal a known one as a number, as 63, 63.0 and 6.3e1 do 0063. A
 * spreadsheet or a data frame has then most likely respelt them. */
#pragma once

#include "runtime/context.h"
#include "table/ids/ids.h"

typedef struct near_miss {
    const sparsum_ids *given, *known;
    int32_t given_number, known_number;
} near_miss;

/* Finds the first among the given ids. There is none if the context wants exact ids, or if two known ids are
 * equal as numbers, which shows that the spelling matters. */
bool near_miss_find(const sparsum_context *context, const sparsum_ids *given, const sparsum_ids *known,
                    near_miss *found);

/* The failure for one that was found. The file may be NULL, and the line 0. */
sparsum_status near_miss_refuse(const near_miss *found, sparsum_axis axis, const char *file, int64_t line,
                                sparsum_error *error);

/* The unknown ids of a file, gathered line by line. It starts as zeros. */
typedef struct unknown_ids {
    sparsum_ids *ids;
    int64_t *lines; /* where each came first */
} unknown_ids;

sparsum_status unknown_ids_add(unknown_ids *unknown, sparsum_text id, int64_t line, sparsum_error *error);
sparsum_status unknown_ids_check(const sparsum_context *context, const unknown_ids *unknown,
                                 const sparsum_ids *known, sparsum_axis axis, const char *file);
void unknown_ids_release(unknown_ids *unknown);

/* The same, for ids that come from no file. */
sparsum_status near_miss_check(const sparsum_context *context, const sparsum_text *given, int32_t count,
                               const sparsum_ids *known, sparsum_axis axis);
