/* A cell of an Arrow array, as text or as a number. */
#pragma once

#include "base/portable.h"
#include "base/text.h"
#include "io/plugins/arrow_structs.h"

/* Those from CELL_BOOLEAN to CELL_TIMESTAMP have a number. */
typedef enum cell_kind {
    CELL_UNREADABLE, /* such as a list */
    CELL_NULL,
    CELL_BOOLEAN,
    CELL_SIGNED,
    CELL_UNSIGNED,
    CELL_FLOAT,
    CELL_DECIMAL,
    CELL_DURATION, /* or a time of day */
    CELL_TIMESTAMP,
    CELL_TEXT, /* or bytes, as are the next two */
    CELL_TEXT_VIEW,
    CELL_FIXED_TEXT,
    CELL_UUID /* its text is not its bytes */
} cell_kind;

typedef struct cell_type {
    cell_kind kind;
    int32_t bytes;       /* of a value, or of a text's offset */
    int32_t scale;       /* of a decimal or a time: the digits after the point */
    int32_t seconds;     /* in the unit of a time that has no such digits */
    int32_t index_bytes; /* 0 without a dictionary */
    bool signed_index;
    bool binary;
} cell_type;

cell_type cell_type_of(const arrow_schema *field);

/* What ids of this type are called in a model's file, as numpy or Python call them; empty for text. */
const char *cell_type_name(const cell_type *type);

/* Whether the array has the buffers that its type needs. What they hold is trusted, as Arrow's interface
 * asks. */
bool array_suits(const cell_type *type, const arrow_array *array);

/* A value in an array, past any dictionary. */
typedef struct arrow_cell {
    const arrow_array *array; /* NULL for a null or NaN */
    int64_t at;               /* with the array's offset */
} arrow_cell;

arrow_cell cell_at(const cell_type *type, const arrow_array *array, int64_t row);

static inline bool has_number(const cell_type *type)
{
    return type->kind >= CELL_BOOLEAN && type->kind <= CELL_TIMESTAMP;
}

static inline bool is_stored_as_text(const cell_type *type)
{
    return type->kind >= CELL_TEXT && type->kind != CELL_UUID;
}

/* For a dictionary or integers, fills each row's index or integer, and else -1; as for a null. `rows` count
 * from `first`, or are those from it on if NULL. */
void cell_codes(const cell_type *type, const arrow_array *array, int64_t first, const int64_t *rows,
                int count, int64_t *codes);

enum { MOST_NUMBERS = 64 };

/* Fills the numbers of up to so many rows in a run. False if any has to be looked at by itself, as do nulls,
 * text and what float32 cannot hold. */
bool cell_numbers(const cell_type *type, const arrow_array *array, int64_t first, int count, double *numbers);

/* Times and durations in seconds. */
double cell_number(const cell_type *type, arrow_cell cell);

/* The bytes that the array stores for it: equal ones give equal text. */
sparsum_text cell_bytes(const cell_type *type, arrow_cell cell);

typedef struct cell_room {
    char bytes[320]; /* for the digits of the largest double */
} cell_room;

/* As Python prints it, but a whole number has no point, and a time is in ISO 8601. Empty for a null. */
sparsum_text cell_text(const cell_type *type, arrow_cell cell, cell_room *room);
