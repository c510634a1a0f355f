/* The sniffer's search for the header. */
#pragma once

#include "io/schema/dialect.h"

/* What a line has, beside those below it. Dates count as numbers. */
typedef struct line_traits {
    int usual, known; /* names */
    int numbers, numbers_above_numbers, texts_above_numbers, words_above_digits;
} line_traits;

line_traits traits_of(const sample *lines, int32_t line);

/* Whether a line of a wide table has numbers where the names of its columns belong. */
bool looks_like_numbers(const sample *lines, int32_t line);

/* If the first line only counts the fields, as R's "V1,V2" and pandas' ",0,1,2" do: from which. Else -1. */
int32_t counts_from(const sample *lines);

/* Sets `header`, and all that follows from it but the fields. Fails where a line could be a header or data.
 */
sparsum_status find_header(const char *file, const sniffing *wanted, dialect *found, sparsum_error *error);
