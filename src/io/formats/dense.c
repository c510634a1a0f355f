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
    sparsum_context *context;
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
static sparsum_status add_name(dense_reader *reader, sparsum_axis axis, int32_t at)
{
    const char *what = axis == SPARSUM_ROWS ? "row" : "column";
    sparsum_ids *ids = reader->table->ids[axis];
    char digits[DIGITS_ROOM];
    sparsum_text text =
        at >= 0 ? wide_line_text(&reader->line, at) : text_of_integer(digits, ids->count + 1LL);
    text = reader->own_csv ? without_apostrophe(text) : text;
    if (text.length == 0 || text.length > SPARSUM_MAX_ID_BYTES)
        return wide_line_fail(&reader->line, "%s %s needs a name of 1 to 4,096 bytes", what,
                              phrase_count((int64_t)ids->count + 1).text);
    int32_t number;
    int32_t before = ids->count;
    sparsum_status status = ids_add(ids, text, &number, reader->context->error);
    if (status == SPARSUM_OK && number < before)
        return wide_line_fail(&reader->line,
                              "the %s name %s comes twice; a dense table has a header of distinct names, and "
                              "a distinct name at the start of each line",
                              what, phrase_quoted(text).text);
    return status;
}

static sparsum_status add_cell(dense_reader *reader, int32_t column, sparsum_text text)
{
    records *all = &reader->table->records;
    unsigned before = reader->marks;
    double value;
    if ((!parse_number(text, &reader->marks, &value) && (value = parse_flag(text)) < 0) ||
        !narrow_to_float(value, &all->values[all->count])) {
        if (is_missing_value(text) && !is_infinity(text))
            return SPARSUM_OK;
        const char *problem = number_problem(text, before);
        return wide_line_fail(&reader->line, "%s, under %s, %s", phrase_quoted(text).text,
                              phrase_quoted(ids_text(reader->table->ids[SPARSUM_COLUMNS], column)).text,
                              problem ? problem
                                      : "is not a finite number; correct it, or leave the cell empty");
    }
    if ((reader->marks ^ before) & (MARK_POINT | MARK_COMMA)) {
        reader->marked_line = reader->line.number;
        if (marks_conflict(reader->marks))
            return wide_line_fail(&reader->line, "%s", marks_conflict(reader->marks));
    }
    if (all->exact)
        all->exact[all->count][0] = exact_number_in(text, before, value);
    all->numbers[SPARSUM_ROWS][all->count] = reader->table->ids[SPARSUM_ROWS]->count - 1;
    all->numbers[SPARSUM_COLUMNS][all->count++] = column;
    return SPARSUM_OK;
}

static sparsum_status add_row(dense_reader *reader)
{
    records *all = &reader->table->records;
    const wide_line *line = &reader->line;
    int32_t first = reader->roles.name_field >= 0;
    int32_t columns = reader->width - first;
    int32_t cells = (int32_t)larger((line->width < reader->width ? line->width : line->filled) - first, 0);
    if (line->width < reader->width || line->filled > reader->width)
        return wide_line_fail(line,
                              "this line has %s cell%s after its name, where the header names %s; give every "
                              "line the same number, and quote names that hold the separator",
                              phrase_count(cells).text, cells == 1 ? "" : "s", phrase_count(columns).text);
    add_name(reader, SPARSUM_ROWS, reader->roles.name_field);
    sparsum_status status = records_reserve(all, all->count + columns, true, false, reader->context->error);
    for (int32_t at = 0, column = 0; at < reader->width && status == SPARSUM_OK; at++)
        if (!is_passed(reader, at))
            status = add_cell(reader, column++, line->fields[at].text);
    return status;
}

/* Without a header, the columns are numbered. */
static void name_columns(dense_reader *reader, const dialect *text, bool header)
{
    reader->own_csv = text->own_csv;
    schema_resolve_wide(&text->fields, &reader->roles);
    reader->table->preview.are_users[SPARSUM_ROWS] = reader->roles.rows_are_users;
    wide_line_take_top(&reader->line, text);
    reader->width = (header ? reader->line.filled : reader->line.width) + text->row_names;
    for (int32_t at = text->row_names; at < reader->width && context_ok(reader->context); at++)
        if (!is_passed(reader, at))
            add_name(reader, SPARSUM_COLUMNS, header ? at - text->row_names : -1);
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

static void check_end(const dense_reader *reader, int64_t last_line)
{
    const source *input = reader->line.input;
    const char *ambiguity = marks_ambiguity(reader->marks, separator_is_semicolon(&reader->line.between));
    if (ambiguity)
        source_fail(input, reader->marked_line, "%s", ambiguity);
    if (reader->table->records.count == 0)
        source_fail(input, 0,
                    "there are no numbers; a dense table has a header, and then lines of a name and numbers");
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS && context_ok(reader->context); axis++)
        if (ends_in_total(reader->table, axis))
            source_fail(input, axis == SPARSUM_ROWS ? last_line : 0,
                        "the last %s looks like the total of the others; remove it, or give it another name",
                        axis == SPARSUM_ROWS ? "row" : "column");
}

static void describe(const dense_reader *reader, bool header, sparsum_table *table)
{
    char names[64] = "no row names, so rows are numbered from 1";
    char passed[64] = "";
    if (reader->roles.name_field >= 0)
        snprintf(names, sizeof names, "row names in field %d", reader->roles.name_field + 1);
    if (reader->roles.details > 0)
        snprintf(passed, sizeof passed, "; fields of words, ids or positions left out: %d",
                 reader->roles.details);
    snprintf(table->layout, sizeof table->layout, "%s; %s%s",
             header ? "a header of column names" : "no header", names, passed);
}

static void read_dense(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    dense_reader reader = {input->context, {.input = input}, table, .marks = marks_for(options->decimal)};
    bool header = options->header != SPARSUM_NO;
    for (int axis = 0; axis < 2; axis++)
        ids_new(&table->ids[axis], input->context->error);
    dialect text;
    if (sniff(input, sniffing_for(TEXT_OF_NUMBERS, options), &text) == SPARSUM_OK)
        name_columns(&reader, &text, header);
    dialect_release(&text);
    int64_t last_line = 0;
    while (wide_line_take(&reader.line, false)) {
        last_line = reader.line.number;
        add_row(&reader);
    }
    memory_free(reader.line.fields);
    describe(&reader, header, table);
    check_end(&reader, last_line);
}

const file_format format_dense = {"a dense table", read_dense, TAKES_DIALECT | TAKES_PARTS,
                                  .kinds = IDS_MAY_BE_ALIKE};
