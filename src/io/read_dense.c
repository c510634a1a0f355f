/* The format `dense`: a header of column names, then a line for each row, with its name and its numbers.
 * A 0 is a value, and an empty or missing cell is no entry. */
#include <math.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/numbers.h"
#include "io/readers.h"
#include "io/sample.h"
#include "io/wide_line.h"

typedef struct dense_reader {
    wide_line line;
    sparsum_table *table;
    int32_t name_field;         /* or -1 */
    int32_t first, width;       /* the cells are in the fields from `first` up to `width`, */
    bool passed[SAMPLE_FIELDS]; /* but for these, which hold words */
    int32_t passed_count;
    unsigned marks;
    int64_t marked_line;
} dense_reader;

static bool is_passed(const dense_reader *reader, int32_t at)
{
    return at < SAMPLE_FIELDS && reader->passed[at];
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
    all->numbers[SPARSUM_ROWS][all->count] = reader->table->ids[SPARSUM_ROWS]->count - 1;
    all->numbers[SPARSUM_COLUMNS][all->count++] = column;
    return SPARSUM_OK;
}

static sparsum_status add_row(dense_reader *reader, sparsum_error *error)
{
    records *all = &reader->table->records;
    int32_t first = reader->first;
    int32_t columns = reader->width - first;
    int32_t cells = (int32_t)larger(
        (reader->line.width < first + columns ? reader->line.width : reader->line.filled) - first, 0);
    if (reader->line.width < first + columns || reader->line.filled > first + columns)
        return fail_at(error, reader->line.input->name, reader->line.number,
                       "this line has %s cell%s after its name, where the header names %s; give every "
                       "line the same number, and quote names that hold the separator",
                       phrase_count(cells).text, cells == 1 ? "" : "s", phrase_count(columns).text);
    sparsum_status status = add_name(reader, SPARSUM_ROWS, reader->name_field, error);
    if (status == SPARSUM_OK)
        status = records_reserve(all, all->count + columns, true, false, error);
    for (int32_t at = first, column = 0; at < reader->width && status == SPARSUM_OK; at++)
        if (!is_passed(reader, at))
            status = add_cell(reader, column++, reader->line.fields[at].text, error);
    return status;
}

static bool names_ids(sparsum_text name)
{
    return text_spells(name, "id") || text_spells(name, "name");
}

static bool names_rows(sparsum_text name)
{
    return names_ids(name) || usual_role(name) == ROLE_ROW;
}

static bool is_fraction(sparsum_text text)
{
    return is_number(text) && text_to_count(text) < 0;
}

/* Names can be numbers, such as years or ids, but then they are whole and rise. */
static bool looks_like_data(const sample *lines, int32_t line)
{
    bool rising = true;
    for (int32_t at = 1; at < smaller(lines->lines[line].width, SAMPLE_FIELDS); at++) {
        sparsum_text text = sample_field(lines, line, at);
        if (!is_number(text))
            return false;
        rising &= text_to_count(text) > (at > 1 ? text_to_count(sample_field(lines, line, at - 1)) : -1);
    }
    sparsum_text corner = sample_field(lines, line, 0);
    return !rising && corner.length > 0 && usual_role(corner) == ROLE_NONE && !names_ids(corner);
}

/* The field that names a row: the second after pandas' line numbers, and none where numpy wrote only numbers
 * or all cells are flags. */
static int32_t find_name_field(const sample *lines, int32_t top, bool header)
{
    if (header && sample_field(lines, top, 0).length == 0)
        return names_rows(sample_field(lines, top, 1));
    sparsum_text corner = sample_field(lines, top, 0);
    bool is_named = header && (names_ids(corner) || usual_role(corner) != ROLE_NONE);
    if (!is_named && sample_has_only_flags(lines, top + header, 0))
        return -1;
    bool fraction = false;
    for (int32_t line = top + header; line < lines->count; line++) {
        if (!is_number(sample_field(lines, line, 0)))
            return 0;
        fraction |= is_fraction(sample_field(lines, line, 0));
    }
    return fraction && !(header && names_ids(sample_field(lines, top, 0))) ? -1 : 0;
}

/* Whether the field has text and no number in the sample; unless `digits`, none as in "$5" either. */
static bool holds_text(const sample *lines, int32_t first_line, int32_t at, bool digits)
{
    bool any = false;
    for (int32_t line = first_line; line < lines->count; line++) {
        sparsum_text text = sample_field(lines, line, at);
        if (is_number(text) || parse_flag(text) >= 0)
            return false;
        for (size_t letter = 0; letter < text.length && !digits; letter++)
            if (is_digit(text.data[letter]))
                return false;
        any |= !is_missing_value(text);
    }
    return any;
}

/* Under a header, fields of words are passed over, and the names of the rows may be in any field that says
 * so. */
static void find_words(dense_reader *reader, const sample *lines, int32_t top)
{
    bool named = reader->name_field >= 0 && (holds_text(lines, top + 1, reader->name_field, true) ||
                                             names_rows(sample_field(lines, top, reader->name_field)));
    for (int32_t at = reader->first; at < smaller(lines->lines[top].width, SAMPLE_FIELDS); at++) {
        bool names =
            !named && names_rows(sample_field(lines, top, at)) && holds_text(lines, top + 1, at, true);
        if (names) {
            named = true;
            reader->name_field = at;
            reader->first = names_line_numbers(sample_field(lines, top, 0));
        }
        reader->passed[at] = names || holds_text(lines, top + 1, at, false);
        reader->passed_count += reader->passed[at] && !names;
    }
}

/* One cell above the header, or the first line of Excel's pivot tables. */
static bool has_title(const sample *lines)
{
    if (lines->count < 3 || lines->lines[1].filled < 2)
        return false;
    return text_spells(sample_field(lines, 0, 1), "Column Labels") ||
           (lines->lines[0].width == 1 &&
            (lines->lines[1].width > 2 || !is_number(sample_field(lines, 1, 1)) ||
             sample_field(lines, 1, 0).length == 0));
}

/* Passes a title, and finds the header's first field that names a column: R writes none above row names. */
static sparsum_status find_header(dense_reader *reader, const sparsum_read_options *options,
                                  int32_t *first_name, sparsum_error *error)
{
    sample lines;
    sparsum_status status = sample_take(reader->line.input, options->separator, &lines, error);
    if (status == SPARSUM_OK && lines.count > 0) {
        reader->line.between = lines.between;
        int32_t top = has_title(&lines);
        reader->line.input->begin = lines.lines[top].begin;
        reader->line.input->line = lines.lines[top].number;
        bool as_in_r = lines.count > top + 1 && lines.lines[top + 1].width == lines.lines[top].width + 1 &&
                       sample_field(&lines, top, 0).length > 0;
        reader->name_field = as_in_r ? 0 : find_name_field(&lines, top, options->header != SPARSUM_NO);
        reader->first = reader->name_field + 1;
        if (!as_in_r && options->header != SPARSUM_NO && lines.count > top + 2)
            find_words(reader, &lines, top);
        *first_name = as_in_r && options->header != SPARSUM_NO ? 0 : reader->first;
        if (options->header == SPARSUM_AUTO && looks_like_data(&lines, top))
            status =
                fail_at(error, reader->line.input->name, lines.lines[top].number,
                        "this looks like data, where the names of the columns belong; say --no-header if it "
                        "is, or --header if it is not");
    }
    sample_release(&lines);
    return status;
}

/* Without a header, the line stays to be added as a row. */
static sparsum_status name_columns(dense_reader *reader, bool header, int32_t first_name,
                                   sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    int32_t end = header ? reader->line.filled : reader->line.width;
    reader->width = reader->first + (int32_t)larger(end - first_name, 0);
    for (int32_t at = first_name; at < end && status == SPARSUM_OK; at++)
        if (!is_passed(reader, at))
            status = add_name(reader, SPARSUM_COLUMNS, header ? at : -1, error);
    return status == SPARSUM_OK && header ? wide_line_take(&reader->line, false, error) : status;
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
    const char *doubt = marks_doubt(reader->marks, separator_is_semicolon(&reader->line.between));
    if (doubt)
        return fail_at(error, file, reader->marked_line, "%s", doubt);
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
    if (reader->name_field >= 0)
        snprintf(names, sizeof names, "row names in field %d", reader->name_field + 1);
    if (reader->passed_count > 0)
        snprintf(passed, sizeof passed, "; fields of words left out: %d", reader->passed_count);
    table->summary.format = "dense";
    snprintf(table->layout, sizeof table->layout, "%s; %s%s",
             header ? "a header of column names" : "no header", names, passed);
}

sparsum_status read_dense(source *input, const sparsum_read_options *options, sparsum_table *table,
                          sparsum_error *error)
{
    if (options->columns)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--format dense reads every column; drop --columns");
    dense_reader reader = {
        .line = {.input = input, .between = {",", 1}}, .table = table, .marks = marks_for(options->decimal)};
    bool header = options->header != SPARSUM_NO;
    int32_t first_name = 0;
    sparsum_status status = find_header(&reader, options, &first_name, error);
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status = ids_new(&table->ids[axis], error);
    if (status == SPARSUM_OK)
        status = wide_line_take(&reader.line, false, error);
    if (status == SPARSUM_OK)
        status = name_columns(&reader, header, first_name, error);
    int64_t last_line = 0;
    while (status == SPARSUM_OK && reader.line.filled > 0) {
        last_line = reader.line.number;
        status = add_row(&reader, error);
        if (status == SPARSUM_OK)
            status = wide_line_take(&reader.line, false, error);
    }
    memory_free(reader.line.fields);
    describe(&reader, header, table);
    return status == SPARSUM_OK ? check_end(&reader, last_line, error) : status;
}
