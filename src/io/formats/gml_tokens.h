/* The tokens of GML: words, quoted strings and brackets. */
#pragma once

#include "io/text/source.h"

typedef enum gml_kind { GML_END, GML_WORD, GML_STRING, GML_OPEN, GML_CLOSE } gml_kind;

typedef struct gml_tokens {
    source *input;
    sparsum_text rest; /* of the current line */
    gml_kind kind;
    int64_t line;
    bool by_lines;           /* Gephi wrote it: a key and its value on each line, and no escapes */
    bool after_lone_bracket; /* the last [ had a line to itself, as Gephi's have */
    /* A string has its character references decoded. Text beyond the longest id is dropped, but for one byte.
     */
    sparsum_text text;
    char bytes[SPARSUM_MAX_ID_BYTES + 8];
} gml_tokens;

/* Start with {.input = input}. */
sparsum_status gml_next(gml_tokens *tokens);

/* After a key. In Gephi's files that is the rest of the line, as an id has no quotes around its spaces. */
sparsum_status gml_next_value(gml_tokens *tokens);
