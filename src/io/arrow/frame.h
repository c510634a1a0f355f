/* A frame: batches of Arrow arrays, and their fields as the schema sees them. They come from a caller's
 * stream (frame_stream.c) or from files (frame_files.c), a window of some batches at a time. */
#pragma once

#include "base/parts.h"
#include "io/arrow/cells.h"
#include "io/schema/contents.h"

/* A field in one batch. Files can store it differently in each. */
typedef struct frame_column {
    cell_type type;
    const arrow_array *array; /* of a list, its items */
    const arrow_array *lists; /* or NULL */
    int64_t offset;
    bool constant; /* its one cell is that of every row */
} frame_column;

typedef struct frame_batch {
    int64_t length;
    int64_t first_line; /* rows count as lines from 1, with the part that they are in */
    frame_column *columns;
    int64_t passed_rows; /* that other ranks read, since the batch before */
    bool ends_slice;
} frame_batch;

typedef struct task_range {
    int64_t begin, end;
} task_range;

typedef struct frame {
    int32_t width;
    const char **names;
    int64_t rows; /* of all windows */
    frame_batch *batches;
    int64_t batch_count;
    const part_list *parts;
    const char *container; /* such as "Parquet"; NULL for a stream */
    field_list fields;     /* of up to SAMPLE_FIELDS */
    sample top;            /* their names and first rows */
    char *sampled;         /* holds their examples */
    cell_type *types;      /* in the sample; for lists, of their items */

    void *source;
    /* Replaces the batches, in which only the wanted fields need have cells. False after the last. */
    bool (*advance)(struct frame *opened, const bool *wanted);
    /* Or NULL. A reader that leaves threads idle can have them decode the next window: the share of it that
     * matches so many rows of this one. */
    task_range (*claim_tasks)(struct frame *opened, int64_t rows);
    void (*do_task)(struct frame *opened, int64_t task);
    void (*release)(void *state);

    /* For files, which ranks can read in slices (table/ranks/slices.h). Called before the first window, the
     * function leaves only this rank's, and returns the number of rounds. */
    uint64_t stamp;
    int64_t (*keep_own_slices)(struct frame *opened);
} frame;

/* Takes all batches, unless the call has failed, and releases the stream. Close the frame in any case. */
sparsum_status frame_open_stream(sparsum_context *context, arrow_stream *stream, sparsum_date_order dates,
                                 frame *opened);

/* pandas stores its index last. Here it comes first, as in its CSV. */
typedef enum frame_index {
    INDEX_IF_NAMED,
    INDEX_ALWAYS,
    INDEX_WITHOUT_NAME /* which says in a wide table that it names the rows */
} frame_index;

typedef struct frame_files_request {
    const char *name;
    const part_list *parts; /* at least one */
    bool parquet;
    frame_index index;
    bool fields_are_picked; /* so the files may differ in the others */
    sparsum_date_order dates;
} frame_files_request;

/* Reads the footers and a sample. Close the frame in any case. */
sparsum_status frame_open_files(sparsum_context *context, const frame_files_request *request, frame *opened);
void frame_close(frame *opened);

/* For those two. The first needs the width, and the second the names, the types and the sample's batches. */
sparsum_status frame_reserve_fields(frame *opened);
sparsum_status frame_describe(frame *opened, sparsum_date_order dates);

/* The first call gives the first window. `wanted` has SAMPLE_FIELDS, and NULL wants all fields. */
static inline bool frame_advance(frame *opened, const bool *wanted)
{
    return context_ok(opened->fields.context) && opened->advance(opened, wanted);
}

typedef struct frame_row {
    const frame_batch *batch;
    int64_t at;
} frame_row;

/* Within the window. Start with {0}. False after the last. */
static inline bool frame_next_row(const frame *opened, frame_row *row)
{
    row->at = row->batch ? row->at + 1 : 0;
    row->batch = row->batch ? row->batch : opened->batches;
    for (; row->batch - opened->batches < opened->batch_count && row->at == row->batch->length; row->batch++)
        row->at = 0;
    return row->batch - opened->batches < opened->batch_count;
}

static inline file_line frame_locate(const frame *opened, frame_row row)
{
    return parts_locate(opened->parts, opened->fields.file, row.batch->first_line + row.at);
}

/* The cell of a row, or for lists an item. */
static inline arrow_cell column_cell(const frame_column *column, int64_t at)
{
    return cell_at(&column->type, column->array, column->constant ? 0 : column->offset + at);
}

/* Where a row's items begin and end. A null has none. */
void column_items(const frame_column *column, int64_t row, int64_t bounds[2]);

/* For lists, the first item. */
sparsum_text frame_text(frame_row row, int32_t position, cell_room *room);

static inline sparsum_text frame_name(const frame *opened, int32_t position)
{
    return text_of(opened->names[position]);
}

/* Fails for a nested field, in the sample or the window; with `lists`, only unless it has lists of ids. */
void frame_require_readable(const frame *opened, int32_t position, bool lists, const char *what);
