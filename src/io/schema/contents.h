/* What each field holds, as far as a sample shows. This and its name are all that the schema sees of it. */
#pragma once

#include "io/schema/sample.h"
#include "io/schema/vocabulary.h"

/* Most cells decide, so that a bad one is refused later, with its line. */
typedef enum field_type {
    HOLDS_NOTHING,
    HOLDS_WORDS,
    HOLDS_FIGURES, /* text around numbers, as "$5" and "4 stars" */
    HOLDS_NUMBERS, /* or true and false */
    HOLDS_STAMPS,  /* numbers that look like Unix times, or like 20240309 */
    HOLDS_DATES
} field_type;

/* What a frame declares. */
typedef enum field_storage { STORED_OTHERWISE, STORED_AS_TEXT, STORED_AS_TIMES } field_storage;

typedef enum date_ambiguity { UNAMBIGUOUS, DAY_OR_MONTH, YEAR_FIRST_OR_LAST, NUMBER_OR_DATE } date_ambiguity;

typedef struct schema_field {
    sparsum_text name;
    meaning meant;
    field_type type;
    field_storage storage;
    sparsum_text example; /* its first cell that is not missing */
    bool gaps;
    bool nulls;      /* a frame has some, maybe beyond the sample */
    bool any_number; /* or a flag */
    bool fractions;  /* a number is not whole */
    bool decimals;   /* a number is more than digits, as 1.0 is */
    bool flags;      /* every cell is empty, 0, 1, true, false or a cross */
    bool distinct;   /* nine tenths of its cells differ, as a key's do */
    bool labels;     /* a few words that are no ids, such as the kinds of link in a graph */
    sparsum_date_order dates;
    date_ambiguity ambiguity;
} schema_field;

typedef struct field_list {
    sparsum_context *context;
    const char *file; /* for messages, with the lines of the header and the first record */
    int64_t line, data_line;
    bool named;    /* by a header */
    bool numbered; /* which only counts them, as "V1,V2" does */
    bool in_frame;
    int32_t count; /* at most SAMPLE_FIELDS */
    schema_field *at;
} field_list;

/* Fails with a message about the header, or else the first record. */
#define fields_fail(fields, ...)                                                                             \
    same_status(fail_at((fields)->context->error, (fields)->file, (fields)->line, __VA_ARGS__))

/* Fills in all but the names and the storage, from line `first` on. */
void fields_describe(field_list *fields, const sample *lines, int32_t first, sparsum_date_order dates);

/* Fails if the field's dates could be read in two ways. */
sparsum_status refuse_ambiguous_dates(const field_list *fields, int32_t position);

/* The field that has this name, exactly or else in any case, or this position from 1. If none has, it returns
 * -1, and fails unless the `option` that asks is NULL. */
int32_t fields_find(const field_list *fields, sparsum_text wanted, const char *option);

/* Its name in quotes, or "field 3". */
phrase field_in_words(const field_list *fields, int32_t position);
