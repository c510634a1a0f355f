/* A frame: the batches of an Arrow stream, and its fields as the schema sees them. */
#pragma once

#include "io/arrow/cells.h"
#include "io/schema/contents.h"

typedef struct frame {
    arrow_schema head;
    arrow_array *batches;
    int64_t batch_count;
    int64_t rows;
    int32_t width;
    cell_type *types;
    field_list fields; /* of up to SAMPLE_FIELDS */
    char *sampled;     /* holds their examples */
} frame;

/* Takes all batches, unless the call has failed, and releases the stream. Close the frame in any case. */
sparsum_status frame_open(sparsum_context *context, arrow_stream *stream, sparsum_date_order dates,
                          frame *opened);
void frame_close(frame *opened);

/* A row of a frame, and its number in the frame from 1, which messages give as its line. */
typedef struct frame_row {
    const arrow_array *batch;
    int64_t at, line;
} frame_row;

/* Start with {0}. False after the last. */
static inline bool frame_next_row(const frame *opened, frame_row *row)
{
    row->at = row->batch ? row->at + 1 : 0;
    row->batch = row->batch ? row->batch : opened->batches;
    if (++row->line > opened->rows)
        return false;
    for (; row->at == row->batch->length; row->batch++)
        row->at = 0;
    return true;
}

static inline arrow_cell frame_cell(const frame *opened, const frame_row *row, int32_t position)
{
    return cell_at(&opened->types[position], row->batch->children[position], row->batch->offset + row->at);
}

static inline sparsum_text frame_text(const frame *opened, const frame_row *row, int32_t position,
                                      cell_room *room)
{
    return cell_text(&opened->types[position], frame_cell(opened, row, position), room);
}

static inline sparsum_text frame_name(const frame *opened, int32_t position)
{
    const char *name = opened->head.children[position]->name;
    return text_of(name ? name : "");
}

/* Fails for a field of lists or structs. */
void frame_require_readable(const frame *opened, int32_t position, const char *what);
