/* The format `dense`: a header of column names, then a line for each row, with its name and its numbers.
 * A 0 is a value, and an empty or missing cell is no entry. */
#include <stdio.h>

#include "base/digits.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/numbers.h"
#include "io/readers.h"
#include "io/sample.h"

enum { WINDOW_BYTES = 1 << 22 };

typedef struct dense_reader {
    source *input;
    sparsum_table *table;
    separator between;
    field *fields;  /* of the current line */
    int32_t width;  /* how many it has */
    int32_t filled; /* up to its last that is not empty */
    int64_t line;
    unsigned marks;
    char name[2 * SPARSUM_MAX_ID_BYTES + 2];
} dense_reader;

/* Splits the line at the start of the window, and consumes it unless it ends inside quotes. */
static sparsum_status split_line(dense_reader *reader, field_end *ending, sparsum_error *error)
{
    source *input = reader->input;
    cursor text = {input->begin, input->limit, 0};
    reader->line = input->line;
    reader->width = reader->filled = 0;
    do {
        sparsum_status status = memory_reserve(&reader->fields, reader->width + 1, sizeof(field), error);
        if (status != SPARSUM_OK)
            return status;
        *ending = next_field(&text, &reader->between, &reader->fields[reader->width]);
        if (*ending <= FIELD_LINE_END && reader->fields[reader->width++].text.length > 0)
            reader->filled = reader->width;
    } while (*ending == FIELD_SEPARATOR);
    if (*ending == FIELD_LINE_END) {
        input->begin = text.at;
        input->line += text.lines;
    }
    return SPARSUM_OK;
}

/* Takes the next line that has anything on it. `filled` is 0 after the last. */
static sparsum_status take_line(dense_reader *reader, sparsum_error *error)
{
    source *input = reader->input;
    sparsum_status status = SPARSUM_OK;
    for (reader->filled = 0; status == SPARSUM_OK && reader->filled == 0;) {
        if (input->begin == input->limit) {
            if (input->finished)
                break;
            status = source_progress(input, error);
            if (status == SPARSUM_OK)
                status = source_fill(input, WINDOW_BYTES, error);
            continue;
        }
        field_end ending;
        status = split_line(reader, &ending, error);
        if (status == SPARSUM_OK && ending == FIELD_OPEN_QUOTE && !input->finished) {
            reader->filled = 0;
            status = source_widen(input, error);
        } else if (status == SPARSUM_OK && ending != FIELD_LINE_END) {
            status = fail_at(error, input->name, reader->line, "%s", field_problem(ending));
        }
    }
    return status;
}

static sparsum_status add_name(dense_reader *reader, sparsum_axis axis, field name, sparsum_error *error)
{
    const char *what = axis == SPARSUM_ROWS ? "row" : "column";
    sparsum_ids *ids = reader->table->ids[axis];
    sparsum_text text = name.escaped && name.text.length <= sizeof reader->name
                            ? field_unescape(name, reader->name)
                            : name.text;
    if (text.length == 0 || text.length > SPARSUM_MAX_ID_BYTES)
        return fail_at(error, reader->input->name, reader->line, "%s %s needs a name of 1 to 4,096 bytes",
                       what, phrase_count((int64_t)ids->count + 1).text);
    int32_t number;
    int32_t before = ids->count;
    sparsum_status status = ids_add(ids, text, &number, error);
    if (status == SPARSUM_OK && number < before)
        return fail_at(
            error, reader->input->name, reader->line,
            "the %s name %s comes twice; a dense table has a header of distinct names, and a distinct "
            "name at the start of each line",
            what, phrase_quoted(text).text);
    return status;
}

static sparsum_status add_cell(dense_reader *reader, int32_t column, sparsum_text text, sparsum_error *error)
{
    records *all = &reader->table->records;
    double value;
    if (!parse_number(text, allows_decimal_comma(&reader->between), &reader->marks, &value)) {
        if (is_missing_value(text) && !is_infinity(text))
            return SPARSUM_OK;
        return fail_at(error, reader->input->name, reader->line,
                       "%s, under %s, is not a finite number; correct it, or leave the cell empty",
                       phrase_quoted(text).text,
                       phrase_quoted(ids_text(reader->table->ids[SPARSUM_COLUMNS], column)).text);
    }
    if (reader->marks == (MARK_POINT | MARK_COMMA))
        return fail_at(error, reader->input->name, reader->line,
                       "the numbers have both decimal points and decimal commas; save them without thousands "
                       "separators");
    if (!narrow_to_float(value, &all->values[all->count]))
        return fail_at(error, reader->input->name, reader->line,
                       "%s is more than float32 holds; scale it down", phrase_quoted(text).text);
    all->numbers[SPARSUM_ROWS][all->count] = reader->table->ids[SPARSUM_ROWS]->count - 1;
    all->numbers[SPARSUM_COLUMNS][all->count++] = column;
    return SPARSUM_OK;
}

static sparsum_status add_row(dense_reader *reader, sparsum_error *error)
{
    records *all = &reader->table->records;
    int32_t columns = reader->table->ids[SPARSUM_COLUMNS]->count;
    int32_t cells = (reader->width <= columns ? reader->width : reader->filled) - 1;
    if (reader->width <= columns || reader->filled > columns + 1)
        return fail_at(error, reader->input->name, reader->line,
                       "this line has %s cell%s after its name, where the header names %s; give every "
                       "line the same number, and quote names that hold the separator",
                       phrase_count(cells).text, cells == 1 ? "" : "s", phrase_count(columns).text);
    sparsum_status status = add_name(reader, SPARSUM_ROWS, reader->fields[0], error);
    if (status == SPARSUM_OK)
        status = records_reserve(all, all->count + columns, true, false, error);
    for (int32_t column = 0; column < columns && status == SPARSUM_OK; column++)
        status = add_cell(reader, column, reader->fields[column + 1].text, error);
    return status;
}

static bool looks_like_data(const sample *lines, int32_t line)
{
    bool fraction = false;
    for (int32_t at = 1; at < smaller(lines->lines[line].width, SAMPLE_FIELDS); at++) {
        sparsum_text text = sample_field(lines, line, at);
        if (!is_number(text, allows_decimal_comma(&lines->between)))
            return false;
        fraction |= text_to_count(text) < 0;
    }
    return fraction && sample_field(lines, line, 0).length > 0;
}

/* Passes a title, and finds the header's first field that names a column: R writes none above the row names.
 */
static sparsum_status find_header(dense_reader *reader, const sparsum_read_options *options,
                                  int32_t *first_name, sparsum_error *error)
{
    sample lines;
    sparsum_status status = sample_take(reader->input, options->separator, &lines, error);
    reader->between = lines.between;
    int32_t top = lines.count > 2 && lines.lines[0].width == 1 && lines.lines[1].filled > 1 &&
                  !is_number(sample_field(&lines, 1, 1), allows_decimal_comma(&lines.between));
    if (top) {
        reader->input->begin = lines.lines[top].begin;
        reader->input->line = lines.lines[top].number;
    }
    *first_name = !(lines.count > top + 1 && lines.lines[top + 1].width == lines.lines[top].width + 1 &&
                    sample_field(&lines, top, 0).length > 0);
    if (status == SPARSUM_OK && options->header == SPARSUM_AUTO && lines.count > 0 &&
        looks_like_data(&lines, top))
        status = fail_at(error, reader->input->name, lines.lines[top].number,
                         "this looks like data, where the names of the columns belong; say --no-header if it "
                         "is, or --header if it is not");
    sample_release(&lines);
    return status;
}

/* Without a header, columns are numbered from 1, and the line stays to be added as a row. */
static sparsum_status name_columns(dense_reader *reader, bool header, int32_t first_name,
                                   sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    for (int32_t at = header ? first_name : 1;
         at < (header ? reader->filled : reader->width) && status == SPARSUM_OK; at++) {
        char digits[DIGITS_ROOM];
        field number = {{digits, (size_t)(digits_of_integer(digits, at) - digits)}, false};
        status = add_name(reader, SPARSUM_COLUMNS, header ? reader->fields[at] : number, error);
    }
    return status == SPARSUM_OK && header ? take_line(reader, error) : status;
}

sparsum_status read_dense(source *input, const sparsum_read_options *options, sparsum_table *table,
                          sparsum_error *error)
{
    if (options->columns)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--format dense reads every column; drop --columns");
    dense_reader reader = {.input = input, .table = table};
    bool header = options->header != SPARSUM_NO;
    int32_t first_name;
    sparsum_status status = find_header(&reader, options, &first_name, error);
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status = ids_new(&table->ids[axis], error);
    if (status == SPARSUM_OK)
        status = take_line(&reader, error);
    if (status == SPARSUM_OK)
        status = name_columns(&reader, header, first_name, error);
    while (status == SPARSUM_OK && reader.filled > 0) {
        status = add_row(&reader, error);
        if (status == SPARSUM_OK)
            status = take_line(&reader, error);
    }
    memory_free(reader.fields);
    if (status == SPARSUM_OK && table->records.count == 0)
        return fail_at(
            error, input->name, 0,
            "there are no numbers; a dense table has a header, and then lines of a name and numbers");
    table->summary.format = "dense";
    snprintf(table->layout, sizeof table->layout, "%s; a row name first on each line",
             header ? "a header of column names" : "no header");
    return status;
}
