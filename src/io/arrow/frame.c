#include "io/arrow/frame.h"

#include "base/memory.h"
#include "io/schema/header.h"

enum { SAMPLED_BYTES = 64 }; /* of a cell */

static sparsum_status refuse_stream(arrow_stream *stream, const frame *opened)
{
    const char *cause = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    return fields_fail(&opened->fields, "its Arrow stream failed: %s", cause ? cause : "it gives no cause");
}

static bool batch_suits(const frame *opened, const arrow_array *batch)
{
    bool suits = batch->n_children == opened->width && batch->length >= 0 && batch->offset >= 0;
    for (int32_t at = 0; at < opened->width && suits; at++)
        suits = batch->children[at]->length >= batch->offset + batch->length &&
                array_suits(&opened->types[at], batch->children[at]);
    return suits;
}

static sparsum_status take_batches(arrow_stream *stream, frame *opened)
{
    sparsum_error *error = opened->fields.context->error;
    if (stream->get_schema(stream, &opened->head) != 0) {
        opened->head.release = NULL;
        return refuse_stream(stream, opened);
    }
    if (strcmp(opened->head.format, "+s") != 0 || opened->head.n_children > INT32_MAX)
        return fields_fail(&opened->fields,
                           "its Arrow stream must hold batches of records, not a single field");
    opened->width = (int32_t)opened->head.n_children;
    opened->types = memory_new(opened->width, sizeof *opened->types, error);
    if (!opened->types)
        return error->status;
    for (int32_t at = 0; at < opened->width; at++)
        opened->types[at] = cell_type_of(opened->head.children[at]);
    while (memory_reserve(&opened->batches, opened->batch_count + 1, sizeof(arrow_array), error) ==
           SPARSUM_OK) {
        arrow_array *batch = &opened->batches[opened->batch_count];
        if (stream->get_next(stream, batch) != 0)
            return refuse_stream(stream, opened);
        if (!batch->release)
            break;
        opened->batch_count++;
        if (!batch_suits(opened, batch))
            return fields_fail(&opened->fields,
                               "a batch of its Arrow stream doesn't match the stream's schema");
        opened->rows += batch->length;
    }
    return error->status;
}

static bool has_nulls(const frame *opened, int32_t position)
{
    for (int64_t at = 0; at < opened->batch_count; at++)
        if (opened->batches[at].children[position]->null_count > 0)
            return true;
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
            sparsum_text text = lines->count == 0 ? frame_name(opened, at)
                                                  : text_trimmed(frame_text(opened, &row, at, &room));
            char *copy = opened->sampled + (int64_t)(first + at) * SAMPLED_BYTES;
            size_t length = (size_t)smaller((int64_t)text.length, SAMPLED_BYTES - 1);
            lines->fields[first + at] = (sparsum_text){memcpy(copy, text.data, length), length};
        }
    }
}

static sparsum_status describe_fields(frame *opened, sparsum_date_order dates)
{
    int32_t count = (int32_t)smaller(opened->width, SAMPLE_FIELDS);
    int64_t cells = smaller(opened->rows + 1, SAMPLE_LINES) * count;
    field_list *fields = &opened->fields;
    sparsum_error *error = fields->context->error;
    fields->count = count;
    fields->at = memory_new(count, sizeof *fields->at, error);
    opened->sampled = memory_new(cells, SAMPLED_BYTES, error);
    sample lines = {.fields = memory_new(cells, sizeof *lines.fields, error)};
    if (!lines.fields)
        return error->status;
    for (int32_t at = 0; at < count; at++) {
        cell_kind kind = opened->types[at].kind;
        fields->at[at] = (schema_field){.name = frame_name(opened, at),
                                        .nulls = has_nulls(opened, at),
                                        .storage = kind >= CELL_TEXT        ? STORED_AS_TEXT
                                                   : kind == CELL_TIMESTAMP ? STORED_AS_TIMES
                                                                            : STORED_OTHERWISE};
    }
    fill_sample(opened, &lines);
    fields->numbered = counts_from(&lines) >= 0;
    fields_describe(fields, &lines, 1, dates);
    memory_free(lines.fields);
    return SPARSUM_OK;
}

sparsum_status frame_open(sparsum_context *context, arrow_stream *stream, sparsum_date_order dates,
                          frame *opened)
{
    *opened = (frame){.fields = {context, "the frame", .named = true, .in_frame = true}};
    if (!stream->release)
        return fail(context->error, SPARSUM_BAD_ARGUMENT, "the Arrow stream has been released");
    if (context_ok(context))
        take_batches(stream, opened);
    stream->release(stream);
    return describe_fields(opened, dates);
}

void frame_close(frame *opened)
{
    for (int64_t at = 0; at < opened->batch_count; at++)
        opened->batches[at].release(&opened->batches[at]);
    if (opened->head.release)
        opened->head.release(&opened->head);
    memory_free(opened->batches);
    memory_free(opened->types);
    memory_free(opened->fields.at);
    memory_free(opened->sampled);
}

void frame_require_readable(const frame *opened, int32_t position, const char *what)
{
    if (position >= 0 && opened->types[position].kind == CELL_UNREADABLE)
        fields_fail(&opened->fields,
                    "the %s must be numbers, text or times, one in each cell, and %s has others; convert "
                    "them, or if they are lists, give each item its own row as explode() does",
                    what, phrase_quoted(frame_name(opened, position)).text);
}
