/* A caller's Arrow stream as a frame, all in one window. */
#include "base/memory.h"
#include "io/arrow/frame.h"

typedef struct stream_source {
    arrow_schema head;
    arrow_array *arrays;
    int64_t count;
    frame_batch *batches;
    frame_column *columns;
    bool given;
} stream_source;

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

static sparsum_status take_fields(arrow_stream *stream, frame *opened, stream_source *own)
{
    if (stream->get_schema(stream, &own->head) != 0) {
        own->head.release = NULL;
        return refuse_stream(stream, opened);
    }
    if (strcmp(own->head.format, "+s") != 0 || own->head.n_children > INT32_MAX)
        return fields_fail(&opened->fields,
                           "its Arrow stream must hold batches of records, not a single field");
    opened->width = (int32_t)own->head.n_children;
    sparsum_status status = frame_reserve_fields(opened);
    for (int32_t at = 0; at < opened->width && status == SPARSUM_OK; at++) {
        const arrow_schema *field = own->head.children[at];
        opened->names[at] = field->name ? field->name : "";
        opened->types[at] = cell_type_of(field);
    }
    return status;
}

static sparsum_status take_arrays(arrow_stream *stream, const frame *opened, stream_source *own)
{
    sparsum_error *error = opened->fields.context->error;
    while (memory_reserve(&own->arrays, own->count + 1, sizeof(arrow_array), error) == SPARSUM_OK) {
        arrow_array *batch = &own->arrays[own->count];
        if (stream->get_next(stream, batch) != 0)
            return refuse_stream(stream, opened);
        if (!batch->release)
            break;
        own->count++;
        if (!batch_suits(opened, batch))
            return fields_fail(&opened->fields,
                               "a batch of its Arrow stream doesn't match the stream's schema");
    }
    return error->status;
}

static sparsum_status list_batches(frame *opened, stream_source *own)
{
    sparsum_error *error = opened->fields.context->error;
    opened->batches = own->batches = memory_new(own->count, sizeof *own->batches, error);
    own->columns = memory_new(own->count * opened->width, sizeof *own->columns, error);
    for (; own->columns && opened->batch_count < own->count; opened->batch_count++) {
        const arrow_array *batch = &own->arrays[opened->batch_count];
        frame_column *columns = own->columns + opened->batch_count * opened->width;
        for (int32_t at = 0; at < opened->width; at++)
            columns[at] = (frame_column){opened->types[at], batch->children[at], .offset = batch->offset};
        own->batches[opened->batch_count] =
            (frame_batch){batch->length, opened->rows + 1, .columns = columns};
        opened->rows += batch->length;
    }
    return error->status;
}

static bool advance(frame *opened, const bool *wanted)
{
    (void)wanted;
    stream_source *own = opened->source;
    bool first = !own->given;
    own->given = true;
    return first;
}

static void release(void *state)
{
    stream_source *own = state;
    for (int64_t at = 0; at < own->count; at++)
        own->arrays[at].release(&own->arrays[at]);
    if (own->head.release)
        own->head.release(&own->head);
    memory_free(own->arrays);
    memory_free(own->batches);
    memory_free(own->columns);
}

sparsum_status frame_open_stream(sparsum_context *context, arrow_stream *stream, sparsum_date_order dates,
                                 frame *opened)
{
    static const part_list NO_PARTS = {0};
    *opened = (frame){.fields = {context, "the frame", .named = true, .in_frame = true},
                      .parts = &NO_PARTS,
                      .advance = advance,
                      .release = release};
    if (!stream->release)
        return fail(context->error, SPARSUM_BAD_ARGUMENT, "the Arrow stream has been released");
    stream_source *own = opened->source = memory_new(1, sizeof *own, context->error);
    if (own)
        UNTIL_FAILURE(take_fields(stream, opened, own), take_arrays(stream, opened, own),
                      list_batches(opened, own));
    stream->release(stream);
    return frame_describe(opened, dates);
}
