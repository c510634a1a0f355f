/* The format `categories`: a header of fields, then a line for each row. A cell that is not empty becomes the
 * column `field=value`. */
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/readers.h"

typedef struct category_reader {
    wide_line line;
    sparsum_table *table;
    sparsum_ids *fields;
    int32_t first_field; /* 1 if the first field names the row, as pandas and R write it */
    int32_t rows;
} category_reader;

static sparsum_status name_fields(category_reader *reader, bool header, bool as_in_r, sparsum_error *error)
{
    wide_line *line = &reader->line;
    int32_t first = header && wide_line_text(line, 0).length == 0;
    reader->first_field = first || as_in_r;
    sparsum_status status = SPARSUM_OK;
    for (int32_t at = first, number; at < (header ? line->filled : line->width) && status == SPARSUM_OK;
         at++) {
        char digits[DIGITS_ROOM];
        sparsum_text name =
            header ? wide_line_text(line, at)
                   : (sparsum_text){digits, (size_t)(digits_of_integer(digits, at + 1) - digits)};
        if (name.length == 0 || name.length > SPARSUM_MAX_ID_BYTES ||
            sparsum_ids_find(reader->fields, name) >= 0)
            return fail_at(
                error, line->input->name, line->number,
                "field %d needs a name of its own, not %s; if this line is data, say " OPT(no_header), at + 1,
                phrase_quoted(name).text);
        status = ids_add(reader->fields, name, &number, error);
    }
    return status;
}

sparsum_status add_category(sparsum_table *table, int32_t row, sparsum_text name, sparsum_text value,
                            int64_t line, sparsum_error *error)
{
    records *all = &table->records;
    char id[SPARSUM_MAX_ID_BYTES];
    if (value.length == 0)
        return SPARSUM_OK;
    if (name.length + 1 + value.length > sizeof id)
        return fail_at(error, table->name, line, "the field %s and its value can have at most 4,096 bytes",
                       phrase_quoted(name).text);
    memcpy(id, name.data, name.length);
    id[name.length] = '=';
    memcpy(id + name.length + 1, value.data, value.length);
    all->numbers[SPARSUM_ROWS][all->count] = row;
    return ids_add(table->ids[SPARSUM_COLUMNS], (sparsum_text){id, name.length + 1 + value.length},
                   &all->numbers[SPARSUM_COLUMNS][all->count++], error);
}

sparsum_status add_row_name(sparsum_table *table, sparsum_text name, int64_t line, sparsum_error *error)
{
    sparsum_ids *ids = table->ids[SPARSUM_ROWS];
    int32_t number;
    if (name.length == 0 || name.length > SPARSUM_MAX_ID_BYTES || sparsum_ids_find(ids, name) >= 0)
        return fail_at(
            error, table->name, line,
            "the first field has no name in the header, so it names the rows, and this needs a name of "
            "its own, not %s; or give the field a name",
            phrase_quoted(name).text);
    return ids_add(ids, name, &number, error);
}

static sparsum_status add_row(category_reader *reader, sparsum_error *error)
{
    const wide_line *line = &reader->line;
    records *all = &reader->table->records;
    int32_t width = reader->first_field + reader->fields->count;
    if (line->width < width || line->filled > width)
        return fail_at(
            error, line->input->name, line->number,
            "the fields number %d here and %d on the first line; give every line the same number, and quote "
            "values that hold the separator",
            line->width < width ? line->width : line->filled, width);
    if (reader->rows == INT32_MAX)
        return fail_at(error, line->input->name, line->number, "there can be at most 2^31 - 1 rows");
    sparsum_status status = records_reserve(all, all->count + width, false, false, error);
    if (status == SPARSUM_OK && reader->first_field)
        status = add_row_name(reader->table, wide_line_text(&reader->line, 0), line->number, error);
    for (int32_t at = 0; at < reader->fields->count && status == SPARSUM_OK; at++)
        status = add_category(reader->table, reader->rows, ids_text(reader->fields, at),
                              wide_line_text(&reader->line, reader->first_field + at), line->number, error);
    reader->rows++;
    return status;
}

/* A line of only separators is a row without answers, unless such lines end the file. */
static sparsum_status take_row(category_reader *reader, sparsum_error *error)
{
    wide_line *line = &reader->line;
    for (int64_t rows = reader->rows;; rows += line->width > 1 && !reader->first_field) {
        sparsum_status status = wide_line_take(line, true, error);
        if (line->filled > 0)
            reader->rows = (int32_t)smaller(rows, INT32_MAX);
        if (status != SPARSUM_OK || line->filled > 0 || line->width == 0)
            return status;
    }
}

static sparsum_status read_rows(category_reader *reader, const sparsum_read_options *options,
                                sparsum_error *error)
{
    dialect text;
    sparsum_status status =
        sniff(reader->line.input, sniffing_for(TEXT_OF_CATEGORIES, options), &text, error);
    reader->line.between = text.lines.between;
    status = UNTIL_FAILURE(status, wide_line_take_top(&reader->line, &text, error),
                           name_fields(reader, text.header >= 0, text.row_names, error));
    dialect_release(&text);
    status = UNTIL_FAILURE(
        status, reader->first_field ? ids_new(&reader->table->ids[SPARSUM_ROWS], error) : SPARSUM_OK,
        take_row(reader, error));
    while (status == SPARSUM_OK && reader->line.width > 0)
        status = UNTIL_FAILURE(add_row(reader, error), take_row(reader, error));
    if (status == SPARSUM_OK && reader->rows == 0)
        return fail_at(error, reader->line.input->name, 0,
                       "there is no data: a table of categories has a header, and then a line for each row");
    return status == SPARSUM_OK && !reader->first_field
               ? ids_new_range(1, reader->rows, &reader->table->ids[SPARSUM_ROWS], error)
               : status;
}

static sparsum_status read_categories(source *input, const sparsum_read_options *options,
                                      sparsum_table *table, sparsum_error *error)
{
    category_reader reader = {.line = {.input = input}, .table = table};
    sparsum_status status =
        UNTIL_FAILURE(ids_new(&reader.fields, error), ids_new(&table->ids[SPARSUM_COLUMNS], error),
                      read_rows(&reader, options, error));
    table->summary.format = "categories";
    snprintf(table->layout, sizeof table->layout, "split at %s; %s",
             separator_in_words(&reader.line.between).text,
             reader.first_field ? "row names in the first field" : "rows are numbered from 1");
    ids_free(reader.fields);
    memory_free(reader.line.fields);
    return status;
}

const file_format format_categories = {"categories", read_categories, DELIMITED, IDS_DIFFER,
                                       .recognize = NULL};
