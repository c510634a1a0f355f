#include "io/formats/answers.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "io/schema/filter.h"
#include "io/text/numbers.h"

sparsum_status add_row_name(sparsum_table *table, sparsum_text name, file_line place, sparsum_error *error)
{
    sparsum_ids *ids = table->ids[SPARSUM_ROWS];
    int32_t number;
    if (!ids_can_name(ids, name))
        return fail_at(
            error, place.file, place.line,
            "the first field has no name in the header, so it names the rows, and this needs a name of "
            "its own, not %s; or give the field a name",
            phrase_quoted(name).text);
    return ids_add(ids, name, &number, error);
}

sparsum_status answers_add(answers *all, int32_t row, int32_t field, sparsum_text name, sparsum_text value,
                           file_line place, sparsum_error *error)
{
    records *cells = &all->table->records;
    char id[SPARSUM_MAX_ID_BYTES];
    if (value.length == 0)
        return SPARSUM_OK;
    if (name.length + 1 + value.length > sizeof id)
        return fail_at(error, place.file, place.line,
                       "the field %s and its value can have at most 4,096 bytes", phrase_quoted(name).text);
    memcpy(id, name.data, name.length);
    id[name.length] = '=';
    memcpy(id + name.length + 1, value.data, value.length);
    int32_t column;
    if (ids_add(all->table->ids[SPARSUM_COLUMNS], (sparsum_text){id, name.length + 1 + value.length}, &column,
                error) != SPARSUM_OK ||
        memory_reserve(&all->fields, column + 1LL, sizeof *all->fields, error) != SPARSUM_OK)
        return error->status;
    all->fields[column] = (answer_field){field, (int32_t)name.length + 1};
    cells->numbers[SPARSUM_ROWS][cells->count] = row;
    cells->numbers[SPARSUM_COLUMNS][cells->count++] = column;
    return SPARSUM_OK;
}

enum { NUMBERS_A_WORD = 9 };

/* A column, as --bins sees it. */
typedef struct level {
    int32_t field, column;
    enum { NUMBER, WORD, GAP } kind; /* the last is such as NA or ? */
    double value;
    int64_t rows;
} level;

typedef struct range {
    double from, to;
    enum { NO_RANGE, OPEN, CLOSED } end;
} range;

static int compare_levels(const void *first, const void *second)
{
    const level *a = first;
    const level *b = second;
    return a->field != b->field ? a->field - b->field
           : a->kind != b->kind ? (int)a->kind - (int)b->kind
                                : (a->value > b->value) - (a->value < b->value);
}

static sparsum_text value_of(const answers *all, int32_t column)
{
    sparsum_text id = ids_text(all->table->ids[SPARSUM_COLUMNS], column);
    size_t name = (size_t)all->fields[column].name_bytes;
    return (sparsum_text){id.data + name, id.length - name};
}

static const level *past_equals(const level *at, const level *end, int64_t *rows)
{
    for (double value = at->value; at < end && at->value == value; at++)
        *rows += at->rows;
    return at;
}

/* Each range takes the values that bring it nearest to an equal share of the rows that are left, and leaves
 * at least one for each range to come. */
static void cut_field(const level *at, const level *end, int32_t bins, range *ranges)
{
    int64_t rows = 0;
    int64_t values = 0;
    for (const level *each = at; each < end; each = past_equals(each, end, &rows))
        values++;
    for (int32_t left = values > bins ? bins : 0; left > 0; left--) {
        const level *first = at;
        int64_t taken = 0;
        for (; at < end && (taken == 0 || values >= left); values--) {
            int64_t with_it = taken;
            const level *next = past_equals(at, end, &with_it);
            if (taken > 0 && (double)(taken + with_it) * left > 2.0 * (double)rows)
                break;
            taken = with_it;
            at = next;
        }
        for (const level *each = first; each < at; each++)
            ranges[each->column] =
                (range){first->value, (at < end ? at : end - 1)->value, at < end ? OPEN : CLOSED};
        rows -= taken;
    }
}

/* A field is numeric if it is no id and has few words, which stay categories, as its gaps do. */
static void cut_fields(const answers *all, level *levels, const sparsum_read_options *options, range *ranges,
                       sparsum_error *error)
{
    const level *end = levels + all->table->ids[SPARSUM_COLUMNS]->count;
    for (level *at = levels, *next = at; at < end && error->status == SPARSUM_OK; at = next) {
        unsigned marks = marks_for(options->decimal);
        level *numbers_end = at;
        int64_t rows[GAP + 1] = {0};
        for (; next < end && next->field == at->field; next++) {
            rows[next->kind] += next->rows;
            if (next->kind == NUMBER &&
                !parse_number(value_of(all, next->column), &marks, &(numbers_end++)->value))
                marks |= MARK_POINT | MARK_COMMA;
        }
        sparsum_text name = ids_text(all->table->ids[SPARSUM_COLUMNS], at->column);
        meaning meant = meaning_of((sparsum_text){name.data, (size_t)all->fields[at->column].name_bytes - 1});
        if (rows[NUMBER] < NUMBERS_A_WORD * rows[WORD] || meant.is_id || meant.kind == NAME_KEY)
            continue;
        const char *doubt = marks_conflict(marks) ? marks_conflict(marks) : marks_ambiguity(marks, false);
        if (doubt && numbers_end - at > options->bins)
            error_set(error, SPARSUM_BAD_DATA, all->table->name, 0, "in %s, %s",
                      phrase_quoted(ids_text(all->table->ids[SPARSUM_COLUMNS], at->column)).text, doubt);
        qsort(at, (size_t)(numbers_end - at), sizeof *at, compare_levels);
        cut_field(at, numbers_end, options->bins, ranges);
    }
}

static void rename_columns(const answers *all, const range *ranges, int32_t *numbers, sparsum_error *error)
{
    sparsum_ids *old = all->table->ids[SPARSUM_COLUMNS];
    sparsum_ids *ids = NULL;
    ids_new(&ids, error);
    for (int32_t column = 0; column < old->count && error->status == SPARSUM_OK; column++) {
        char name[SPARSUM_MAX_ID_BYTES + 3 * DIGITS_ROOM];
        sparsum_text id = ids_text(old, column);
        if (ranges[column].end != NO_RANGE) {
            char *end = stpcpy(mempcpy(name, id.data, (size_t)all->fields[column].name_bytes), "[");
            end =
                digits_of_double(stpcpy(digits_of_double(end, ranges[column].from), ","), ranges[column].to);
            *end++ = ranges[column].end == OPEN ? ')' : ']';
            id = (sparsum_text){name, (size_t)(end - name)};
        }
        ids_add(ids, id, &numbers[column], error);
    }
    records *cells = &all->table->records;
    for (int64_t at = 0; at < cells->count; at++)
        cells->numbers[SPARSUM_COLUMNS][at] = numbers[cells->numbers[SPARSUM_COLUMNS][at]];
    all->table->ids[SPARSUM_COLUMNS] = ids;
    ids_free(old);
}

void answers_finish(answers *all, const sparsum_read_options *options, sparsum_error *error)
{
    const records *cells = &all->table->records;
    int32_t count =
        options->bins > 0 && error->status == SPARSUM_OK ? all->table->ids[SPARSUM_COLUMNS]->count : 0;
    level *levels = count ? memory_new(count, sizeof *levels, error) : NULL;
    range *ranges = levels ? memory_new(count, sizeof *ranges, error) : NULL;
    int32_t *numbers = ranges ? memory_new(count, sizeof *numbers, error) : NULL;
    for (int32_t column = 0; numbers && column < count; column++) {
        sparsum_text value = value_of(all, column);
        levels[column] = (level){all->fields[column].number, column,
                                 .kind = is_number(value)                                 ? NUMBER
                                         : is_missing_value(value) || is_null_word(value) ? GAP
                                                                                          : WORD};
    }
    for (int64_t at = 0; numbers && at < cells->count; at++)
        levels[cells->numbers[SPARSUM_COLUMNS][at]].rows++;
    if (numbers) {
        qsort(levels, (size_t)count, sizeof *levels, compare_levels);
        cut_fields(all, levels, options, ranges, error);
        rename_columns(all, ranges, numbers, error);
    }
    memory_free(levels);
    memory_free(ranges);
    memory_free(numbers);
    memory_free(all->fields);
}
