#include "explore/page_data.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/memory.h"
#include "base/portable.h"
#include "base/text.h"
#include "runtime/result.h"

static void require(page_data *page, bool done)
{
    if (!done)
        error_set(page->context->error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory for the page");
}

void page_put(page_data *page, json_t *object, const char *key, json_t *value)
{
    require(page, json_object_set_new(object, key, value) == 0);
}

void page_append(page_data *page, json_t *list, json_t *value)
{
    require(page, json_array_append_new(list, value) == 0);
}

json_t *page_text(sparsum_text text)
{
    json_t *whole = json_stringn(text.length ? text.data : "", text.length);
    char *escaped = whole ? NULL : malloc(ESCAPE_BYTES * text.length + 1);
    if (!escaped)
        return whole;
    char *end = escaped;
    for (size_t at = 0; at < text.length; at++)
        end += sprintf(end, (uint8_t)text.data[at] < 0x80 ? "%c" : "\\x%02x", (uint8_t)text.data[at]);
    whole = json_stringn(escaped, (size_t)(end - escaped));
    free(escaped);
    return whole;
}

json_t *page_format(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = NULL;
    int length = vasprintf(&text, format, values);
    va_end(values);
    json_t *made = length < 0 ? NULL : page_text(text_of(text));
    free(length < 0 ? NULL : text);
    return made;
}

static json_t *typed_array(page_data *page, const char *type, const void *cells, int64_t bytes)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    int64_t length = divide_up(4 * bytes, 3);
    char *text = memory_new(length + 4, 1, page->context->error);
    for (int64_t at = 0; text && at < bytes; at += 3) {
        uint8_t three[3] = {0};
        memcpy(three, (const char *)cells + at, (size_t)smaller(3, bytes - at));
        uint32_t bits = (uint32_t)three[0] << 16 | (uint32_t)three[1] << 8 | three[2];
        for (int digit = 0; digit < 4; digit++)
            text[at / 3 * 4 + digit] = DIGITS[bits >> (18 - 6 * digit) & 63];
    }
    json_t *made = text ? json_pack("{s:s, s:s%}", "array", type, "base64", text, (size_t)length) : NULL;
    memory_free(text);
    return made;
}

json_t *page_bytes(page_data *page, const uint8_t *bytes, int64_t count)
{
    return typed_array(page, "Uint8", bytes, count);
}

json_t *page_floats(page_data *page, const float *numbers, int64_t count)
{
    return typed_array(page, "Float32", numbers, 4 * count);
}

/* In as few bytes as they need. */
json_t *page_integers(page_data *page, const int32_t *numbers, int64_t count)
{
    uint32_t highest = 0;
    for (int64_t at = 0; at < count; at++)
        highest |= (uint32_t)numbers[at];
    size_t size = highest > UINT16_MAX ? 4 : highest > UINT8_MAX ? 2 : 1;
    char *narrow = memory_new(count, size, page->context->error);
    for (int64_t at = 0; narrow && at < count; at++)
        memcpy(narrow + (size_t)at * size, &numbers[at], size);
    json_t *made = narrow ? typed_array(page,
                                        size == 4   ? "Int32"
                                        : size == 2 ? "Uint16"
                                                    : "Uint8",
                                        narrow, count * (int64_t)size)
                          : NULL;
    memory_free(narrow);
    return made;
}

int32_t page_id(page_data *page, sparsum_axis axis, const sparsum_ids *ids, int32_t number)
{
    sparsum_id_buffer buffer;
    int32_t place = 0;
    if (axis == SPARSUM_ROWS && page->hides_rows)
        error_set(page->context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "this would show rows, and so needs " OPT(show_rows));
    ids_add(page->listed[axis], sparsum_ids_get(ids, number, &buffer), &place, page->context->error);
    return place;
}

/* Numbers and ids gather in `cells`, and texts and sets in `list`. */
typedef struct gathered {
    const sparsum_column *column;
    sparsum_axis axis;
    char *cells;
    json_t *list;
} gathered;

static json_t *set_of(page_data *page, const gathered *own, int64_t row)
{
    int32_t size = sparsum_column_set(own->column, row, NULL);
    int32_t *members = memory_new(size, sizeof *members, page->context->error);
    json_t *set = members ? json_array() : NULL;
    sparsum_column_set(own->column, row, members);
    for (int32_t at = 0; members && at < size; at++)
        page_append(page, set, json_integer(page_id(page, own->axis, own->column->ids, members[at])));
    memory_free(members);
    return set;
}

static void gather(page_data *page, gathered *own, int64_t row, int64_t place)
{
    const sparsum_column *column = own->column;
    size_t size = column->type == SPARSUM_FLOAT64 ? 8 : 4;
    if (column->type == SPARSUM_SET) {
        page_append(page, own->list, set_of(page, own, row));
    } else if (column->type == SPARSUM_TEXT) {
        page_append(page, own->list, page_text(((const sparsum_text *)column->values)[row * column->stride]));
    } else if (memory_reserve(&own->cells, place + 1, size, page->context->error) == SPARSUM_OK) {
        void *cell = memcpy(own->cells + (size_t)place * size,
                            (const char *)column->values + (size_t)(row * column->stride) * size, size);
        if (column->type == SPARSUM_ID)
            *(int32_t *)cell = page_id(page, own->axis, column->ids, *(int32_t *)cell);
    }
}

static json_t *finish_column(page_data *page, gathered *own, int64_t rows)
{
    sparsum_type type = own->column->type;
    json_t *cells = !context_ok(page->context) ? NULL
                    : type == SPARSUM_FLOAT32  ? page_floats(page, (const float *)own->cells, rows)
                    : type == SPARSUM_FLOAT64  ? typed_array(page, "Float64", own->cells, 8 * rows)
                    : type == SPARSUM_SET || type == SPARSUM_TEXT
                        ? json_incref(own->list)
                        : page_integers(page, (const int32_t *)own->cells, rows);
    json_decref(own->list);
    memory_free(own->cells);
    return json_pack("{s:s, s:s, s:o}", "name", own->column->name, "holds",
                     type == SPARSUM_SET         ? "sets"
                     : type == SPARSUM_TEXT      ? "texts"
                     : type != SPARSUM_ID        ? "numbers"
                     : own->axis == SPARSUM_ROWS ? "rows"
                                                 : "columns",
                     "cells", cells);
}

json_t *page_table(page_data *page, sparsum_result **result, sparsum_axis first, const bool *kept)
{
    sparsum_context *context = page->context;
    int32_t width = *result ? (*result)->width : 0;
    gathered *all = memory_new(width, sizeof *all, context->error);
    for (int32_t at = 0; all && at < width; at++)
        all[at] = (gathered){&(*result)->columns[at], at == 0 ? first : SPARSUM_COLUMNS, NULL, json_array()};
    int64_t count = 0;
    for (int64_t rows = 1, passed = 0; all && rows > 0 && context_ok(context) &&
                                       sparsum_result_next(*result, &rows, context->error) == SPARSUM_OK;
         passed += rows)
        for (int64_t row = 0; row < rows; count += !kept || kept[passed + row], row++)
            for (int32_t at = 0; at < width && (!kept || kept[passed + row]); at++)
                gather(page, &all[at], row, count);
    json_t *columns = json_array();
    for (int32_t at = 0; all && at < width; at++)
        page_append(page, columns, finish_column(page, &all[at], count));
    memory_free(all);
    sparsum_result_free(*result);
    *result = NULL;
    return json_pack("{s:I, s:o}", "length", (json_int_t)count, "columns", columns);
}

json_t *page_ids(page_data *page, sparsum_axis axis, const sparsum_ids *named, const item_names *names)
{
    const sparsum_ids *listed = page->listed[axis];
    json_t *ids = json_array();
    json_t *texts = json_array();
    for (int32_t at = 0; listed && at < listed->count && context_ok(page->context); at++) {
        page_append(page, ids, page_text(ids_text(listed, at)));
        int32_t number = names->texts ? sparsum_ids_find(named, ids_text(listed, at)) : -1;
        if (names->texts)
            page_append(page, texts, page_text(number < 0 ? text_of("") : names->texts[number]));
    }
    return json_pack("{s:o, s:o}", "ids", ids, "names", texts);
}
