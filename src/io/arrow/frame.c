#include "io/arrow/frame.h"

#include "base/memory.h"
#include "io/schema/header.h"

enum { SAMPLED_BYTES = 64 }; /* of a cell */

sparsum_status frame_reserve_fields(frame *opened)
{
    sparsum_error *error = opened->fields.context->error;
    opened->names = memory_new(opened->width, sizeof *opened->names, error);
    opened->types = memory_new(opened->width, sizeof *opened->types, error);
    return error->status;
}

void column_items(const frame_column *column, int64_t row, int64_t bounds[2])
{
    const arrow_array *lists = column->lists;
    memcpy(bounds, (const int64_t *)lists->buffers[1] + lists->offset + row, 2 * sizeof *bounds);
    if (!cell_at(&(cell_type){.kind = CELL_BOOLEAN}, lists, row).array)
        bounds[1] = bounds[0];
}

sparsum_text frame_text(frame_row row, int32_t position, cell_room *room)
{
    const frame_column *column = &row.batch->columns[position];
    int64_t bounds[2] = {row.at, row.at + 1};
    if (column->lists)
        column_items(column, row.at, bounds);
    return bounds[0] < bounds[1] ? cell_text(&column->type, column_cell(column, bounds[0]), room)
                                 : text_of("");
}

static bool has_nulls(const frame *opened, int32_t position)
{
    for (int64_t at = 0; at < opened->batch_count; at++) {
        if (opened->batches[at].columns[position].array->null_count > 0)
            return true;
    }
    return false;
}

/* The names, and then the first rows as the text that a file would have. */
static void fill_sample(frame *opened, sample *lines)
{
    int32_t count = opened->fields.count;
    frame_row row = {0};
    for (; lines->count < SAMPLE_LINES && (lines->count == 0 || frame_next_row(opened, &row));
         lines->count++) {
        int32_t first = lines->count * count;
        lines->lines[lines->count] = (sample_line){.width = count, .filled = count, .first_field = first};
        for (int32_t at = 0; at < count; at++) {
            cell_room room;
            sparsum_text text =
                lines->count == 0 ? frame_name(opened, at) : text_trimmed(frame_text(row, at, &room));
            char *copy = opened->sampled + (int64_t)(first + at) * SAMPLED_BYTES;
            size_t length = (size_t)smaller((int64_t)text.length, SAMPLED_BYTES - 1);
            lines->fields[first + at] = (sparsum_text){memcpy(copy, text.data, length), length};
        }
    }
}

sparsum_status frame_describe(frame *opened, sparsum_date_order dates)
{
    int32_t count = (int32_t)smaller(opened->width, SAMPLE_FIELDS);
    int64_t cells = smaller(opened->rows + 1, SAMPLE_LINES) * count;
    field_list *fields = &opened->fields;
    sparsum_error *error = fields->context->error;
    fields->count = count;
    fields->at = memory_new(count, sizeof *fields->at, error);
    opened->sampled = memory_new(cells, SAMPLED_BYTES, error);
    sample *lines = &opened->top;
    lines->fields = memory_new(cells, sizeof *lines->fields, error);
    if (!lines->fields)
        return error->status;
    for (int32_t at = 0; at < count; at++) {
        cell_kind kind = opened->types[at].kind;
        fields->at[at] = (schema_field){.name = frame_name(opened, at),
                                        .nulls = has_nulls(opened, at),
                                        .storage = kind >= CELL_TEXT        ? STORED_AS_TEXT
                                                   : kind == CELL_TIMESTAMP ? STORED_AS_TIMES
                                                                            : STORED_OTHERWISE};
    }
    fill_sample(opened, lines);
    fields->numbered = counts_from(lines) >= 0;
    fields_describe(fields, lines, 1, dates);
    /* Lists are no values, nor is a folder's name unless it says so. */
    for (int32_t at = 0; at < count && opened->batch_count > 0; at++) {
        const frame_column *column = &opened->batches->columns[at];
        schema_field *field = &fields->at[at];
        if (column->lists ||
            (column->constant && field->type == HOLDS_NUMBERS && role_of(field->meant.kind) == ROLE_NONE)) {
            field->type = HOLDS_WORDS;
            field->any_number = false;
        }
    }
    return SPARSUM_OK;
}

void frame_close(frame *opened)
{
    if (opened->source)
        opened->release(opened->source);
    memory_free(opened->source);
    memory_free((const void *)opened->names);
    memory_free(opened->types);
    memory_free(opened->fields.at);
    memory_free(opened->sampled);
    memory_free(opened->top.fields);
}

void frame_require_readable(const frame *opened, int32_t position, bool lists, const char *what)
{
    bool readable = position < 0 || opened->container || opened->types[position].kind != CELL_UNREADABLE;
    for (int64_t at = 0; position >= 0 && at < opened->batch_count; at++) {
        const frame_column *column = &opened->batches[at].columns[position];
        readable &= column->type.kind != CELL_UNREADABLE &&
                    (!column->lists || (lists && column->type.kind != CELL_FLOAT));
    }
    if (!readable)
        fields_fail(&opened->fields,
                    "the %s must be numbers, text or times, one in each cell, and %s has others; %s", what,
                    phrase_quoted(frame_name(opened, position)).text,
                    opened->container
                    ? "pick other fields with " OPT(columns) ", where the second may hold lists of ids, or "
                                                             "say " OPT_IS(format, "dense") " for vectors"
                                                                 : "convert them, or if they are lists, give "
                                                                   "each item its own row as explode() does");
}
