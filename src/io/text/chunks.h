/* Reading records in parallel, for any format that has a record a line.
 *
 * Each window of the source is cut at line ends into chunks, which threads parse into their own small
 * arrays. A parser only looks ids up; the few that are new are added afterwards, in the order of the
 * file, so the numbering is the same at any thread count. A cut may fall inside a quoted field: then
 * the chunk before it ends elsewhere than the next began, and all the later ones are parsed again. */
#pragma once

#include "io/text/fields.h"
#include "io/text/numbers.h"
#include "table/table.h"

typedef struct chunk {
    sparsum_ids *const *ids; /* the table's, for each axis */
    const char *begin;
    const char *stop; /* records that start before it are this chunk's */
    cursor text;      /* at first at `begin`; the parser leaves it after its last record */
    bool last_window; /* the input ends at the cursor's limit */

    records parsed;     /* lines count from 0 at `begin`; a number n < 0 means new_ids[axis][-1 - n] */
    int64_t line_shift; /* line - record, for the last record */
    int64_t skipped;    /* by --where and --skip-missing */
    new_id *new_ids[2];
    int32_t new_id_count[2];
    char *unescaped; /* holds the ids that had doubled quotes */
    size_t unescaped_bytes;
    unsigned decimal_marks; /* those of all chunks before this window, then this chunk's too */
    int64_t marked_line;    /* of the value with the first decimal mark */

    sparsum_error error; /* with no file or line in its message */
    int64_t error_line;
} chunk;

typedef struct record_format {
    /* Parses until `stop`, an error, or a record that runs past the limit. */
    void (*parse)(const void *settings, chunk *part);
    const void *settings;
    int shortest_record; /* in bytes, with its line end */
    bool values, times;
    unsigned decimal_marks; /* as in numbers.h, at the start */
    bool semicolons;
    bool unnumbered;          /* the records get their rows and columns later, so they cannot be sifted yet */
    bool may_stay;            /* on the rank that parses them (slices_keep) */
    bool is_for_gpu;          /* they stay as they are read, and a GPU will sort them */
    int64_t expected_records; /* if the file says; else 0 */
} record_format;

/* Start it with the first three, and release it in any case. */
typedef struct chunk_reader {
    source *input;
    const record_format *format;
    marks_found marks;
    chunk *chunks;
    int most_chunks;
} chunk_reader;

/* Appends all the rest of the source to the table's records, and its new ids to the table's. */
sparsum_status read_chunks(chunk_reader *kept, sparsum_table *table);
void chunk_reader_release(chunk_reader *kept);

/* For parsers: stops the chunk with a message about the record on this line. */
#define chunk_fail(part, line, ...)                                                                          \
    ((part)->error_line = (line), error_set(&(part)->error, SPARSUM_BAD_DATA, NULL, 0, __VA_ARGS__))

/* For parsers: notes the line of the record that comes next. */
static inline void chunk_note_line(chunk *part, int64_t record, int64_t line)
{
    if (line - record != part->line_shift) {
        part->line_shift = line - record;
        part->parsed.marks[part->parsed.mark_count++] = (line_mark){record, line};
    }
}
