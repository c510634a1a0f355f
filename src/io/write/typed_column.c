#include "io/write/typed_column.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "base/sets.h"
#include "io/text/numbers.h"
#include "table/ids/ids.h"

enum { NULLABLE = 2, UUID_BYTES = 16, UUID_LENGTH = 36 };

typedef struct id_type {
    const char *name, *format;
    int32_t bytes;
} id_type;

static const id_type ID_TYPES[] = {{"int64", "l", 8},   {"int32", "i", 4},   {"int16", "s", 2},
                                   {"int8", "c", 1},    {"uint64", "L", 8},  {"uint32", "I", 4},
                                   {"uint16", "S", 2},  {"uint8", "C", 1},   {"int", "l", 8},
                                   {"float64", "g", 8}, {"float32", "f", 4}, {"UUID", "w:16", UUID_BYTES}};

/* A count, and then a key and a value after their lengths. */
static const char UUID_METADATA[] = "\1\0\0\0\24\0\0\0ARROW:extension:name\12\0\0\0arrow.uuid";

void keep_schema(arrow_schema *type)
{
    type->release = NULL;
}

void keep_array(arrow_array *cells)
{
    cells->release = NULL;
}

static bool is_utf8(sparsum_text text)
{
    utf8proc_ssize_t bytes = 0;
    utf8proc_int32_t point;
    for (size_t at = 0; at < text.length && bytes >= 0; at += (size_t)bytes)
        bytes = (uint8_t)text.data[at] < 0x80
                    ? 1
                    : utf8proc_iterate((const uint8_t *)text.data + at, (utf8proc_ssize_t)(text.length - at),
                                       &point);
    return bytes >= 0;
}

static bool parse_uuid(const char *text, char *bytes)
{
    for (int at = 0; at < UUID_BYTES; at++, text += 2) {
        text += *text == '-';
        if (strspn(text, "0123456789abcdef") < 2)
            return false;
        bytes[at] = (char)strtol((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return *text == '\0';
}

/* A model's file can say anything of its ids, so each is checked. */
static bool parse_id(const id_type *type, sparsum_text id, char *value)
{
    char text[UUID_LENGTH + 1] = "";
    double number;
    if (*type->name == 'f' && parse_plain_number(id, &number))
        return memcpy(value, type->bytes == 8 ? (void *)&number : (void *)&(float){nearest_float(number)},
                      (size_t)type->bytes);
    if (*type->name == 'f' || id.length > UUID_LENGTH)
        return false;
    memcpy(text, id.data, id.length);
    if (type->bytes == UUID_BYTES)
        return parse_uuid(text, value);
    bool is_signed = *type->name == 'i';
    int spare = 64 - 8 * type->bytes;
    uint64_t bits = (is_signed ? (uint64_t)strtoll(text, NULL, 10) : strtoull(text, NULL, 10)) << spare;
    exact_number kept = {is_signed ? (uint64_t)((int64_t)bits >> spare) : bits >> spare,
                         .negative = is_signed && (int64_t)bits < 0};
    memcpy(value, &kept.digits, (size_t)type->bytes);
    char again[DIGITS_ROOM];
    snprintf(again, sizeof again, "%s%llu", kept.negative ? "-" : "",
             (unsigned long long)(kept.negative ? -kept.digits : kept.digits));
    return strcmp(again, text) == 0;
}

static const sparsum_text *names_in(const sparsum_column *column)
{
    return column->type == SPARSUM_SET && column->values ? ((const set_column *)column->values)->names : NULL;
}

static sparsum_text text_of_member(const sparsum_column *column, int32_t number, sparsum_id_buffer *buffer)
{
    const sparsum_text *names = names_in(column);
    return names && names[number].length ? names[number] : sparsum_ids_get(column->ids, number, buffer);
}

static const char *choose_id_format(typed_column *own, sparsum_error *error)
{
    const sparsum_ids *ids = own->column->ids;
    const id_type *type = ids->offsets ? NULL : ID_TYPES;
    for (const id_type *each = ID_TYPES; each < ID_TYPES + COUNT_OF(ID_TYPES); each++)
        type = strcmp(each->name, ids->type) == 0 ? each : type;
    if (own->column->type == SPARSUM_SET && type && type->bytes == UUID_BYTES)
        type = NULL; /* pandas cannot open lists of them */
    own->id_values =
        type && !names_in(own->column) ? memory_new(ids->count, (size_t)type->bytes, error) : NULL;
    bool typed = own->id_values;
    sparsum_id_buffer buffer;
    for (int32_t number = 0; typed && number < ids->count; number++)
        typed = parse_id(type, sparsum_ids_get(ids, number, &buffer),
                         own->id_values + (int64_t)number * type->bytes);
    if (typed) {
        own->value_bytes = type->bytes;
        return type->format;
    }
    bool text = strcmp(ids->type, "bytes") != 0 || names_in(own->column);
    for (int32_t number = 0; text && number < ids->count; number++)
        text = is_utf8(text_of_member(own->column, number, &buffer));
    return text ? "u" : "z";
}

static const char *choose_format(typed_column *own, sparsum_error *error)
{
    sparsum_type type = own->column->type;
    if (type == SPARSUM_ID || type == SPARSUM_SET)
        return choose_id_format(own, error);
    bool wide = type == SPARSUM_FLOAT64 || own->spells_numbers;
    own->value_bytes = wide ? 8 : type == SPARSUM_TEXT ? 0 : 4;
    return wide ? "g" : type == SPARSUM_TEXT ? "u" : type == SPARSUM_INT32 ? "i" : "f";
}

typed_array *typed_column_start(typed_column *own, const sparsum_result *result, int32_t index)
{
    sparsum_error *error = result->context->error;
    const sparsum_column *column = own->column = &result->columns[index];
    own->spells_numbers = column->type == SPARSUM_TEXT && index < 64 && result->spelt_numbers >> index & 1;
    const char *format = choose_format(own, error);
    own->values.type = (arrow_schema){format, column->type == SPARSUM_SET ? "item" : column->name,
                                      own->value_bytes == UUID_BYTES ? UUID_METADATA : NULL, NULLABLE,
                                      .release = keep_schema};
    if (column->type != SPARSUM_SET)
        return &own->values;
    own->members = memory_new(column->ids->count, sizeof *own->members, error);
    own->child_type = &own->values.type;
    own->child = &own->values.cells;
    own->lists.type =
        (arrow_schema){"+l", column->name, NULL, NULLABLE, 1, &own->child_type, .release = keep_schema};
    return &own->lists;
}

/* An array's offsets have 32 bits. */
static sparsum_status end_cell(typed_array *array, int64_t end, sparsum_error *error)
{
    if (end > INT32_MAX)
        return fail(error, SPARSUM_BAD_DATA,
                    "the column %s has too much text for this format; write it as FILE.tsv",
                    array->type.name);
    if (memory_reserve(&array->offsets, array->cells.length + 2, sizeof *array->offsets, error) == SPARSUM_OK)
        array->offsets[++array->cells.length] = (int32_t)end;
    return error->status;
}

static void put_text(typed_array *array, sparsum_text text, sparsum_error *error)
{
    int64_t used = array->offsets[array->cells.length];
    if (memory_reserve(&array->bytes, used + (int64_t)text.length, 1, error) == SPARSUM_OK && text.length > 0)
        memcpy(array->bytes + used, text.data, text.length);
    end_cell(array, used + (int64_t)text.length, error);
}

static void put_value(typed_column *own, const void *value, sparsum_error *error)
{
    typed_array *array = &own->values;
    if (memory_reserve(&array->bytes, array->cells.length + 1, (size_t)own->value_bytes, error) == SPARSUM_OK)
        memcpy(array->bytes + array->cells.length++ * own->value_bytes, value, (size_t)own->value_bytes);
}

static void put_id(typed_column *own, int32_t number, sparsum_error *error)
{
    sparsum_id_buffer buffer;
    if (own->value_bytes)
        put_value(own, own->id_values + (int64_t)number * own->value_bytes, error);
    else
        put_text(&own->values, text_of_member(own->column, number, &buffer), error);
}

/* False for a null, where the text would have an empty field. */
static bool put_cell(typed_column *own, int64_t row, sparsum_error *error)
{
    const sparsum_column *column = own->column;
    int64_t at = row * column->stride;
    if (column->type == SPARSUM_SET) {
        for (int32_t member = 0, size = sparsum_column_set(column, row, own->members); member < size;
             member++)
            put_id(own, own->members[member], error);
        end_cell(&own->lists, own->values.cells.length, error);
    } else if (column->type == SPARSUM_ID) {
        put_id(own, ((const int32_t *)column->values)[at], error);
    } else if (column->type != SPARSUM_TEXT) {
        put_value(own, (const char *)column->values + at * own->value_bytes, error);
        return column->type != SPARSUM_FLOAT32 || !isinf(((const float *)column->values)[at]);
    } else {
        sparsum_text text = ((const sparsum_text *)column->values)[at];
        double number = 0;
        if (own->spells_numbers && text.length > 0)
            parse_plain_number(text, &number);
        if (own->spells_numbers)
            put_value(own, &number, error);
        else if (is_utf8(text))
            put_text(&own->values, text, error);
        else
            error_set(error, SPARSUM_BAD_DATA, NULL, 0,
                      "%s in the column %s is not UTF-8, as this format needs; write it as FILE.tsv",
                      phrase_quoted(text).text, column->name);
        return text.length > 0;
    }
    return true;
}

static void point_at_buffers(typed_array *array, bool has_offsets, bool has_bytes)
{
    const void **buffer = array->cells.buffers = array->buffers;
    *buffer++ = array->cells.null_count ? array->valid : NULL;
    if (has_offsets)
        *buffer++ = array->offsets;
    if (has_bytes)
        *buffer++ = array->bytes;
    array->cells.n_buffers = buffer - array->buffers;
    array->cells.release = keep_array;
}

sparsum_status typed_column_fill(typed_column *own, int64_t first, int64_t rows, sparsum_error *error)
{
    typed_array *values = &own->values;
    values->cells = (arrow_array){0};
    own->lists.cells = (arrow_array){.n_children = 1, .children = &own->child};
    memory_reserve(&values->offsets, 1, sizeof *values->offsets, error);
    memory_reserve(&values->bytes, 1, 1, error);
    if (memory_reserve(&values->valid, divide_up(rows, 8), 1, error) == SPARSUM_OK)
        memset(values->valid, 0, (size_t)divide_up(rows, 8));
    for (int64_t row = 0; row < rows && error->status == SPARSUM_OK; row++) {
        bool valid = put_cell(own, first + row, error);
        values->valid[row / 8] |= (uint8_t)(valid << row % 8);
        values->cells.null_count += !valid;
    }
    point_at_buffers(values, own->value_bytes == 0, true);
    point_at_buffers(&own->lists, true, false);
    return error->status;
}

void typed_column_release(typed_column *own)
{
    memory_free(own->id_values);
    memory_free(own->members);
    memory_free(own->values.valid);
    memory_free(own->values.offsets);
    memory_free(own->values.bytes);
    memory_free(own->lists.offsets);
}
