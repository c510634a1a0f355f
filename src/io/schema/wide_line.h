/* Reading a delimited file a line at a time, for formats whose lines have any number of fields. */
#pragma once

#include "io/schema/sniffer.h"

/* Start with the input and the separator, and free `fields` at the end. */
typedef struct wide_line {
    source *input;
    separator between;
    token *fields;
    int32_t width, room;
    int32_t filled; /* up to its last field that is not empty */
    int64_t number;
    char unescaped[2 * SPARSUM_MAX_ID_BYTES + 2]; /* more than an id and its slack */
} wide_line;

/* Takes the next line. False after the last, or a failure. */
bool wide_line_take(wide_line *line, bool may_be_empty);

/* Fails with a message about the line that was taken last. */
#define wide_line_fail(line, ...) source_fail((line)->input, (line)->number, __VA_ARGS__)

/* Takes the dialect's separator, and its header or else its first line of data, which stays the next. */
void wide_line_take_top(wide_line *line, const dialect *text);

/* Empty beyond the line's width. It lasts until the next call, and keeps its doubled quotes if it is too long
 * for an id. */
sparsum_text wide_line_text(wide_line *line, int32_t at);
