/* Users and items are often both numbered from 1, so an id of one axis can be an id of the other by chance.
 * Axes count as swapped only where chance is no explanation. */
#include "table/matching.h"

#include "base/memory.h"
#include "base/text.h"
#include "table/ids/near_miss.h"

/* What the model knows an id of the table as. */
enum { AS_OWN_AXIS = 1, AS_OTHER_AXIS = 2, COUNTED = 4 };

enum { ENOUGH_IDS = 5, OUTNUMBERING = 10, THREAD_IDS = 1 << 13 };

typedef struct evidence {
    int64_t records;
    int64_t straight, swapped;          /* records whose two ids are known, read either way */
    int64_t item_columns, item_rows;    /* records whose column, or whose row, is a known column */
    int32_t own_only[2], other_only[2]; /* distinct ids of each axis */
    int32_t rows_as_items;              /* distinct */
    bool worded;                        /* one of those is no plain number */
} evidence;

/* Returns how many ids are unknown on their own axis. */
static int32_t look_up(const sparsum_context *context, const sparsum_ids *ids, const sparsum_ids *own,
                       const sparsum_ids *other, uint8_t *as)
{
    int32_t unknown = 0;
    PARALLEL_FOR(context_threads(context, ids->count, THREAD_IDS), reduction(+ : unknown))
    for (int32_t number = 0; number < ids->count; number++) {
        as[number] = (ids_match(ids, number, own) >= 0 ? AS_OWN_AXIS : 0) |
                     (ids_match(ids, number, other) >= 0 ? AS_OTHER_AXIS : 0);
        unknown += !(as[number] & AS_OWN_AXIS);
    }
    return unknown;
}

static void count_id(const sparsum_table *table, sparsum_axis axis, int32_t number, uint8_t as,
                     evidence *found)
{
    sparsum_id_buffer buffer;
    found->own_only[axis] += as == AS_OWN_AXIS;
    found->other_only[axis] += as == AS_OTHER_AXIS;
    if (axis == SPARSUM_ROWS && (as & AS_OTHER_AXIS)) {
        found->rows_as_items++;
        found->worded |= text_to_count(sparsum_ids_get(table->ids[axis], number, &buffer)) < 0;
    }
}

static evidence weigh(const sparsum_table *table, uint8_t *const as[2])
{
    const records *all = &table->records;
    evidence found = {.records = all->count};
    for (int64_t record = 0; record < all->count; record++) {
        uint8_t pair[2];
        for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++) {
            int32_t number = all->numbers[axis][record];
            pair[axis] = as[axis][number];
            if (!(pair[axis] & COUNTED)) {
                count_id(table, axis, number, pair[axis], &found);
                as[axis][number] |= COUNTED;
            }
        }
        found.straight += (pair[SPARSUM_ROWS] & pair[SPARSUM_COLUMNS] & AS_OWN_AXIS) != 0;
        found.swapped += (pair[SPARSUM_ROWS] & pair[SPARSUM_COLUMNS] & AS_OTHER_AXIS) != 0;
        found.item_columns += (pair[SPARSUM_COLUMNS] & AS_OWN_AXIS) != 0;
        found.item_rows += (pair[SPARSUM_ROWS] & AS_OTHER_AXIS) != 0;
    }
    return found;
}

/* One new user whose number happens to be an item's proves nothing. */
static bool is_beyond_chance(const evidence *found)
{
    return found->worded || found->rows_as_items > 1;
}

/* A swap would make a quarter more of the records known, and nearly every id that fits one way only fits that
 * way. New rows are unknown by right, so there some columns must speak for it. */
static bool pairs_are_swapped(const evidence *found, table_purpose purpose)
{
    const int32_t *other = found->other_only;
    int64_t in_favour = (int64_t)other[SPARSUM_ROWS] + other[SPARSUM_COLUMNS];
    int64_t against = (int64_t)found->own_only[SPARSUM_ROWS] + found->own_only[SPARSUM_COLUMNS];
    bool on_both_axes = other[SPARSUM_ROWS] > 0 && other[SPARSUM_COLUMNS] > 0;
    bool enough = (on_both_axes && is_beyond_chance(found)) ||
                  (purpose == TABLE_OF_PAIRS ? in_favour : other[SPARSUM_COLUMNS]) >= ENOUGH_IDS;
    return enough && in_favour > OUTNUMBERING * against &&
           4 * (found->swapped - found->straight) >= found->records;
}

/* Most records have an item for their row, and few have one for their column. */
static bool rows_are_items(const evidence *found)
{
    return is_beyond_chance(found) && 2 * found->item_rows >= found->records &&
           4 * found->item_columns <= found->item_rows;
}

/* Where users and items are both numbers: many rows are items and no users, all are items, and they have few
 * columns between them. */
static bool rows_outnumber_columns(const evidence *found, const sparsum_table *table)
{
    enum { MANY_ROWS = 20, TIMES_AS_MANY = 10 };
    return found->item_rows == found->records && found->other_only[SPARSUM_ROWS] >= MANY_ROWS &&
           table->summary.rows / TIMES_AS_MANY >= table->summary.columns;
}

/* Numbered matrices match by position, so a transposed one shows only in its shape. */
static bool shape_is_swapped(const sparsum_table *table, sparsum_ids *const known[2])
{
    const sparsum_ids *items = known[SPARSUM_COLUMNS];
    return !items->offsets && !table->ids[SPARSUM_ROWS]->offsets && !table->ids[SPARSUM_COLUMNS]->offsets &&
           table->summary.rows == items->count && table->summary.columns != items->count;
}

static bool axes_are_swapped(sparsum_context *context, const sparsum_table *table, table_purpose purpose,
                             sparsum_ids *const known[2])
{
    uint8_t *as[2];
    int64_t unknown = 0;
    for (int axis = 0; axis < 2; axis++) {
        as[axis] = memory_new(table->ids[axis]->count, sizeof **as, context->error);
        if (as[axis])
            unknown += look_up(context, table->ids[axis], known[axis], known[!axis], as[axis]);
    }
    bool swapped = shape_is_swapped(table, known);
    if (as[0] && as[1] && context_ok(context) && unknown > 0 && !table->spent && !table->partial) {
        evidence found = weigh(table, as);
        swapped |= pairs_are_swapped(&found, purpose) || rows_are_items(&found) ||
                   rows_outnumber_columns(&found, table);
    }
    memory_free(as[0]);
    memory_free(as[1]);
    return swapped;
}

/* -1 if there is none. */
static int64_t first_record_of(const sparsum_table *table, sparsum_axis axis, int32_t number)
{
    const records *all = &table->records;
    for (int64_t record = 0; !table->spent && record < all->count; record++)
        if (all->numbers[axis][record] == number)
            return record;
    return -1;
}

/* Listed ids from 1 can be a matrix's positions or real ids, so a matrix that uses its 0 could mean either.
 */
static sparsum_status refuse_shift(const sparsum_table *table, sparsum_axis axis, const sparsum_ids *known,
                                   sparsum_error *error)
{
    const sparsum_ids *ids = table->ids[axis];
    if (ids->offsets || ids->first_number != 0 || ids->count == 0 || ids_match(ids, 0, known) >= 0 ||
        sparsum_ids_find(known, text_of("1")) < 0 || first_record_of(table, axis, 0) < 0)
        return SPARSUM_OK;
    return fail_at(error, table->name, 0,
                   "its %s count from 0 and the model's from 1, so each would be taken for the one before "
                   "it; give records with the model's ids, or " OPT(exact_ids) " if 0 is a new id", axis == SPARSUM_ROWS ? "rows" : "columns");
}

/* polars keeps only the bytes of a UUID. */
static void refuse_bare_uuids(const sparsum_table *table, sparsum_axis axis, const sparsum_ids *known,
                              sparsum_error *error)
{
    const sparsum_ids *sides[2] = {table->ids[axis], known};
    for (int bare = 0; bare < 2; bare++)
        if (strcmp(sides[bare]->type, "bytes") == 0 && sides[bare]->longest == 16 &&
            sides[!bare]->longest == 36)
            error_set(error, SPARSUM_BAD_DATA, table->name, 0,
                      "%s ids are 16 bytes each, and %s have the 36 characters of UUIDs, so none would "
                      "match; save both in the same way",
                      bare ? "the model's" : "its", bare ? "its own" : "the model's");
}

static void refuse_near_miss(const sparsum_context *context, const sparsum_table *table, sparsum_axis axis,
                             const sparsum_ids *known)
{
    near_miss found;
    if (!near_miss_find(context, table->ids[axis], known, &found))
        return;
    int64_t record = first_record_of(table, axis, found.given_number);
    file_line first = table_locate(table, record < 0 ? 0 : records_line(&table->records, record));
    near_miss_refuse(&found, axis, first.file, first.line, context->error);
}

sparsum_status table_check_ids(sparsum_context *context, const sparsum_table *table, table_purpose purpose,
                               sparsum_ids *const known[2])
{
    if (context->exact_ids)
        return context_status(context);
    if (axes_are_swapped(context, table, purpose, known))
        return fail_at(context->error, table->name, 0,
                       "rows and columns are swapped: its rows fit the model's columns; add or drop %s, "
                       "or pick the fields with %s, or give %s if it is right",
                       OPT(transpose), OPT(columns), OPT(exact_ids));
    for (sparsum_axis axis = purpose == TABLE_OF_PAIRS ? SPARSUM_ROWS : SPARSUM_COLUMNS;
         axis <= SPARSUM_COLUMNS; axis++) {
        refuse_shift(table, axis, known[axis], context->error);
        refuse_bare_uuids(table, axis, known[axis], context->error);
        refuse_near_miss(context, table, axis, known[axis]);
    }
    return context_status(context);
}
