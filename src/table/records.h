/* Records: a table's cells in the order of its input, repeats included. */
#pragma once

#include <string.h>

#include "base/digits.h"
#include "sparsum.h"

/* From this record on, each is on the line after the one before it, until the next mark. */
typedef struct line_mark {
    int64_t record, line;
} line_mark;

typedef struct records {
    int64_t count;
    int32_t *numbers[2];      /* by sparsum_axis */
    float *values;            /* NULL: each is 1 */
    double *times;            /* or NULL */
    exact_number (*exact)[2]; /* the value and the time as they were written; or NULL */
    line_mark *marks;
    int64_t mark_count;
    int64_t mirrored_from; /* if not 0, records from here on mirror the earlier ones off the diagonal */

    /* For a rank's share (hash_partition.h). Marks count the records of the input, the dropped ones too. */
    int64_t sifted, dropped;
    uint64_t fingerprint;
    uint64_t *kept; /* a bit for each record of the input; NULL if all are */
} records;

/* Makes room for `count` records in all, with their exact numbers if it has any. */
sparsum_status records_reserve(records *all, int64_t count, bool values, bool times, sparsum_error *error);

/* Has the system clear the pages of one array for the coming records, which have room. Left to the copying,
 * all threads or ranks would wait on the same huge page. */
enum { RECORD_ARRAYS = 4 };
void records_touch_pages(const records *all, int array, int64_t coming);

/* From now on, the records have room for their exact numbers. */
sparsum_status records_keep_exact(records *all, sparsum_error *error);

/* Copies a record, all but its line. */
static inline void records_copy(const records *from, int64_t record, records *to, int64_t place)
{
    for (int axis = 0; axis < 2; axis++)
        to->numbers[axis][place] = from->numbers[axis][record];
    if (from->values)
        to->values[place] = from->values[record];
    if (from->times)
        to->times[place] = from->times[record];
    if (from->exact)
        memmove(to->exact[place], from->exact[record], sizeof *to->exact);
}

/* The two exchange their records, all but the lines. */
void records_swap_cells(records *first, records *second);

/* Gives each record the row `numbers[row]`, or drops it for -1. Its lines stay known. */
sparsum_status records_renumber_rows(records *all, const int32_t *numbers, sparsum_error *error);

/* Notes the line of a record that is later than all those noted before. */
sparsum_status records_mark(records *all, line_mark mark, sparsum_error *error);

/* Whether a look at the first few shows that they are not grouped by row. */
bool records_start_unordered(const records *all);

/* The first record whose value lies outside these, or -1. */
int64_t records_first_outside(const sparsum_context *context, const records *all, float lowest,
                              float highest);

/* 0 when it came from no line. */
int64_t records_line(const records *all, int64_t record);
int64_t records_input_line(const records *all, int64_t input_record);

/* The line of the first record of each of an axis's `ids`, or 0. */
void records_first_lines(const records *all, sparsum_axis axis, int32_t ids, int64_t *lines);

/* The number in the input of the first record that was kept after this one, which may be -1. */
int64_t records_next_kept(const records *all, int64_t input_record);
void records_release(records *all);
