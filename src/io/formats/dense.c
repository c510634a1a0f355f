/* The format `dense`: a header of column names, then a line for each row, with its name and its numbers.
 * A 0 is a value, and an empty or missing cell is no entry. */
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/readers.h"
#include "io/schema/schema.h"
#include "io/text/apostrophes.h"
#include "io/text/numbers.h"

typedef struct dense_reader {
    wide_line line;
    sparsum_table *table;
    wide_schema roles;
    int32_t width; /* of a line */
    bool own_csv;
    unsigned marks;
    int64_t marked_line;
} dense_reader;

static bool is_passed(const dense_reader *reader, int32_t at)
{
    return at < SAMPLE_FIELDS && reader->roles.passed[at];
}

/* From a field of the line; or for -1, its number from 1. */
static sparsum_status add_name(dense_reader *reader, sparsum_axis axis, int32_t at, sparsum_error *error)
{
    const char *what = axis == SPARSUM_ROWS ? "row" : "column";
    sparsum_ids *ids = reader->table->ids[axis];
    char digits[DIGITS_ROOM];
    sparsum_text text =
        at >= 0 ? wide_line_text(&reader->line, at)
                : (sparsum_text){digits, (size_t)(digits_of_integer(digits, ids->count + 1LL) - digits)};
    text = reader->own_csv ? without_apostrophe(text) : text;
    if (text.length == 0 || text.length > SPARSUM_MAX_ID_BYTES)
        return fail_at(error, reader->line.input->name, reader->line.number,
                       "%s %s needs a name of 1 to 4,096 bytes", what,
                       phrase_count((int64_t)ids->count + 1).text);
    int32_t number;
    int32_t before = ids->count;
    sparsum_status status = ids_add(ids, text, &number, error);
    if (status == SPARSUM_OK && number < before)
        return fail_at(
            error, reader->line.input->name, reader->line.number,
            "the %s name %s comes twice; a dense table has a header of distinct names, and a distinct "
            "name at the start of each line",
            what, phrase_quoted(text).text);
    return status;
}

static sparsum_status add_cell(dense_reader *reader, int32_t column, sparsum_text text, sparsum_error *error)
{
    records *all = &reader->table->records;
    unsigned before = reader->marks;
    double value;
    if ((!parse_number(text, &reader->marks, &value) && (value = parse_flag(text)) < 0) ||
        !narrow_to_float(value, &all->values[all->count])) {
        if (is_missing_value(text) && !is_infinity(text))
            return SPARSUM_OK;
        const char *problem = number_problem(text, before);
        return fail_at(error, reader->line.input->name, reader->line.number, "%s, under %s, %s",
                       phrase_quoted(text).text,
                       phrase_quoted(ids_text(reader->table->ids[SPARSUM_COLUMNS], column)).text,
                       problem ? problem : "is not a finite number; correct it, or leave the cell empty");
    }
    if ((reader->marks ^ before) & (MARK_POINT | MARK_COMMA)) {
        reader->marked_line = reader->line.number;
        if (marks_conflict(reader->marks))
            return fail_at(error, reader->line.input->name, reader->line.number, "%s",
                           marks_conflict(reader->marks));
    }
    if (all->exact)
        all->exact[all->count][0] = exact_number_in(text, before, value);
    all->numbers[SPARSUM_ROWS][all->count] = reader->table->ids[SPARSUM_ROWS]->count - 1;
    all->numbers[SPARSUM_COLUMNS][all->count++] = column;
    return SPARSUM_OK;
}

static sparsum_status add_row(dense_reader *reader, sparsum_error *error)
{
    records *all = &reader->table->records;
    int32_t first = reader->roles.name_field >= 0;
    int32_t columns = reader->width - first;
    int32_t cells = (int32_t)larger(
        (reader->line.width < first + columns ? reader->line.width : reader->line.filled) - first, 0);
    if (reader->line.width < first + columns || reader->line.filled > first + columns)
        return fail_at(error, reader->line.input->name, reader->line.number,
                       "this line has %s cell%s after its name, where the header names %s; give every "
                       "line the same number, and quote names that hold the separator",
                       phrase_count(cells).text, cells == 1 ? "" : "s", phrase_count(columns).text);
    sparsum_status status = UNTIL_FAILURE(add_name(reader, SPARSUM_ROWS, reader->roles.name_field, error),
                                          records_reserve(all, all->count + columns, true, false, error));
    for (int32_t at = 0, column = 0; at < reader->width && status == SPARSUM_OK; at++)
        if (!is_passed(reader, at))
            status = add_cell(reader, column++, reader->line.fields[at].text, error);
    return status;
}

/* Takes the header, and then the first row. Without a header, the columns are numbered. */
static sparsum_status read_top(dense_reader *reader, const sparsum_read_options *options,
                               sparsum_error *error)
{
    wide_line *line = &reader->line;
    bool header = options->header != SPARSUM_NO;
    dialect text;
    sparsum_status status = sniff(line->input, sniffing_for(TEXT_OF_NUMBERS, options), &text, error);
    if (status == SPARSUM_OK) {
        line->between = text.lines.between;
        reader->own_csv = text.own_csv;
        schema_resolve_wide(&text.fields, &reader->roles);
        status = wide_line_take_top(line, &text, error);
    }
    reader->width = (header ? line->filled : line->width) + text.row_names;
    for (int32_t at = text.row_names; at < reader->width && status == SPARSUM_OK; at++)
        if (!is_passed(reader, at))
            status = add_name(reader, SPARSUM_COLUMNS, header ? at - text.row_names : -1, error);
    dialect_release(&text);
    return status == SPARSUM_OK ? wide_line_take(line, false, error) : status;
}

static bool names_a_total(sparsum_text name)
{
    static const char *const NAMES[] = {"total",  "totals",         "grand total",   "sum",          "summe",
                                        "gesamt", "gesamtergebnis", "total général", "total general"};
    for (int index = 0; index < COUNT_OF(NAMES); index++)
        if (text_spells(name, NAMES[index]))
            return true;
    return false;
}

static bool sums_the_others(const records *all, sparsum_axis axis, int32_t last)
{
    double sums[2] = {0, 0};
    for (int64_t at = 0; at < all->count; at++)
        sums[all->numbers[axis][at] == last] += all->values[at];
    return fabs(sums[0] - sums[1]) < 1e-3 * fabs(sums[1]);
}

/* A column's name, and "All", could be a word that is counted, so there the sum must agree too. */
static bool ends_in_total(const sparsum_table *table, sparsum_axis axis)
{
    int32_t last = table->ids[axis]->count - 1;
    sparsum_text name = ids_text(table->ids[axis], last);
    if (names_a_total(name))
        return axis == SPARSUM_ROWS || sums_the_others(&table->records, axis, last);
    return text_spells(name, "all") && sums_the_others(&table->records, axis, last);
}

static sparsum_status check_end(const dense_reader *reader, int64_t last_line, sparsum_error *error)
{
    const char *file = reader->line.input->name;
    const char *ambiguity = marks_ambiguity(reader->marks, separator_is_semicolon(&reader->line.between));
    if (ambiguity)
        return fail_at(error, file, reader->marked_line, "%s", ambiguity);
    if (reader->table->records.count == 0)
        return fail_at(
            error, file, 0,
            "there are no numbers; a dense table has a header, and then lines of a name and numbers");
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        if (ends_in_total(reader->table, axis))
            return fail_at(
                error, file, axis == SPARSUM_ROWS ? last_line : 0,
                "the last %s looks like the total of the others; remove it, or give it another name",
                axis == SPARSUM_ROWS ? "row" : "column");
    return SPARSUM_OK;
}

static void describe(const dense_reader *reader, bool header, sparsum_table *table)
{
    char names[64] = "no row names, so rows are numbered from 1";
    char passed[64] = "";
    if (reader->roles.name_field >= 0)
        snprintf(names, sizeof names, "row names in field %d", reader->roles.name_field + 1);
    if (reader->roles.details > 0)
        snprintf(passed, sizeof passed, "; fields of words or positions left out: %d", reader->roles.details);
    table->summary.format = "dense";
    snprintf(table->layout, sizeof table->layout, "%s; %s%s",
             header ? "a header of column names" : "no header", names, passed);
}

static sparsum_status read_dense(source *input, const sparsum_read_options *options, sparsum_table *table,
                                 sparsum_error *error)
{
    dense_reader reader = {.line = {.input = input}, .table = table, .marks = marks_for(options->decimal)};
    sparsum_status status = SPARSUM_OK;
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status = ids_new(&table->ids[axis], error);
    if (status == SPARSUM_OK)
        status = read_top(&reader, options, error);
    int64_t last_line = 0;
    while (status == SPARSUM_OK && reader.line.filled > 0) {
        last_line = reader.line.number;
        status = UNTIL_FAILURE(add_row(&reader, error), wide_line_take(&reader.line, false, error));
    }
    memory_free(reader.line.fields);
    describe(&reader, options->header != SPARSUM_NO, table);
    return status == SPARSUM_OK ? check_end(&reader, last_line, error) : status;
}

const file_format format_dense = {"dense", read_dense, DELIMITED, IDS_MAY_BE_ALIKE, .recognize = NULL};
