/* The format `categories`: a header of fields, then a line for each row. A cell that is not empty becomes the
 * column `field=value`. */
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/answers.h"
#include "io/formats/readers.h"

typedef struct category_reader {
    sparsum_context *context;
    wide_line line;
    sparsum_table *table;
    answers answers;
    sparsum_ids *fields;
    int32_t first_field; /* 1 if the first field names the row, as pandas and R write it */
    int32_t rows;
} category_reader;

static void name_fields(category_reader *reader, const dialect *text)
{
    wide_line *line = &reader->line;
    wide_line_take_top(line, text);
    bool header = text->header >= 0;
    int32_t first = header && wide_line_text(line, 0).length == 0;
    int32_t end = header ? line->filled : line->width;
    reader->first_field = first || text->row_names;
    for (int32_t at = first, number; at < end && context_ok(reader->context); at++) {
        char digits[DIGITS_ROOM];
        sparsum_text name = header ? wide_line_text(line, at) : text_of_integer(digits, at + 1);
        if (!ids_can_name(reader->fields, name))
            wide_line_fail(line, "field %d needs a name of its own, not %s; if this line is data, say " OPT(no_header), at + 1, phrase_quoted(name).text);
        else
            ids_add(reader->fields, name, &number, reader->context->error);
    }
}

static sparsum_status add_row(category_reader *reader)
{
    wide_line *line = &reader->line;
    sparsum_error *error = reader->context->error;
    records *all = &reader->table->records;
    int32_t width = reader->first_field + reader->fields->count;
    if (line->width < width || line->filled > width)
        return wide_line_fail(line,
                              "the fields number %d here and %d on the first line; give every line the same "
                              "number, and quote values that hold the separator",
                              line->width < width ? line->width : line->filled, width);
    if (reader->rows == INT32_MAX)
        return wide_line_fail(line, "there can be at most 2^31 - 1 rows");
    records_reserve(all, all->count + width, false, false, error);
    file_line place = {line->input->name, line->number};
    if (reader->first_field)
        add_row_name(reader->table, wide_line_text(line, 0), place, error);
    for (int32_t at = 0; at < reader->fields->count && error->status == SPARSUM_OK; at++)
        answers_add(&reader->answers, reader->rows, at, ids_text(reader->fields, at),
                    wide_line_text(line, reader->first_field + at), place, error);
    reader->rows++;
    return error->status;
}

/* A line of only separators is a row without answers, unless such lines end the file. */
static bool take_row(category_reader *reader)
{
    wide_line *line = &reader->line;
    for (int64_t rows = reader->rows; wide_line_take(line, true);
         rows += line->width > 1 && !reader->first_field)
        if (line->filled > 0) {
            reader->rows = (int32_t)smaller(rows, INT32_MAX);
            return true;
        }
    return false;
}

static void read_categories(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    sparsum_error *error = input->context->error;
    category_reader reader = {input->context, {.input = input}, .table = table, .answers.table = table};
    ids_new(&reader.fields, error);
    ids_new(&table->ids[SPARSUM_COLUMNS], error);
    dialect text;
    if (sniff(input, sniffing_for(TEXT_OF_CATEGORIES, options), &text) == SPARSUM_OK)
        name_fields(&reader, &text);
    dialect_release(&text);
    if (reader.first_field)
        ids_new(&table->ids[SPARSUM_ROWS], error);
    while (take_row(&reader))
        add_row(&reader);
    if (reader.rows == 0)
        source_fail(input, 0,
                    "there is no data: a table of categories has a header, and then a line for each row");
    if (!reader.first_field)
        ids_new_range(1, reader.rows, &table->ids[SPARSUM_ROWS], error);
    snprintf(table->layout, sizeof table->layout, "split at %s; %s",
             separator_in_words(&reader.line.between).text,
             reader.first_field ? "row names in the first field" : "rows are numbered from 1");
    answers_finish(&reader.answers, options, error);
    ids_free(reader.fields);
    memory_free(reader.line.fields);
}

const file_format format_categories = {"categories", read_categories,
                                       TAKES_DIALECT | TAKES_BINS | TAKES_PARTS, .kinds = IDS_DIFFER};
