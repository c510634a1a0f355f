/* The format `baskets`: each line is a row, and lists its columns. */
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "io/readers.h"
#include "io/sample.h"
#include "io/wide_line.h"

/* The whole file decides, so it is all in the window afterwards. Where a spreadsheet has saved it with
 * semicolons or tabs, names may hold spaces. */
static sparsum_status find_separator(source *input, separator *between, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    while (status == SPARSUM_OK && !input->finished)
        status = source_fill(input, 2 * input->filled, error);
    *between = (separator){" ", 1};
    for (const char *usual = ",;\t"; *usual && separator_is_spaces(between); usual++)
        if (memchr(input->begin, *usual, (size_t)(input->limit - input->begin)))
            between->text[0] = *usual;
    return status;
}

static sparsum_status add_basket(wide_line *line, int32_t row, sparsum_table *table, sparsum_error *error)
{
    records *all = &table->records;
    sparsum_status status = records_reserve(all, all->count + line->filled, false, false, error);
    for (int32_t at = 0; at < line->filled && status == SPARSUM_OK; at++) {
        sparsum_text id = wide_line_text(line, at);
        if (id.length == 0)
            continue;
        if (id.length > SPARSUM_MAX_ID_BYTES)
            return fail_at(
                error, line->input->name, line->number,
                "an id can have at most 4,096 bytes; if this line lists several, name the --separator");
        id_key key = id_key_of(id.data, id.length);
        all->numbers[SPARSUM_ROWS][all->count] = row;
        status = ids_add_key(table->ids[SPARSUM_COLUMNS], &key, &all->numbers[SPARSUM_COLUMNS][all->count++],
                             error);
    }
    return status;
}

sparsum_status read_baskets(source *input, const sparsum_read_options *options, sparsum_table *table,
                            sparsum_error *error)
{
    if (options->columns)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--format baskets reads every field; drop --columns");
    wide_line line = {.input = input};
    sparsum_status status = options->separator ? separator_parse(options->separator, &line.between, error)
                                               : find_separator(input, &line.between, error);
    if (status == SPARSUM_OK)
        status = ids_new(&table->ids[SPARSUM_COLUMNS], error);
    if (status == SPARSUM_OK && options->header == SPARSUM_YES)
        status = wide_line_take(&line, false, error);
    int32_t first = (int32_t)input->line;
    int32_t rows = 0;
    while (status == SPARSUM_OK && (status = wide_line_take(&line, true, error)) == SPARSUM_OK &&
           line.width > 0)
        status = rows < INT32_MAX - first
                     ? add_basket(&line, rows++, table, error)
                     : fail_at(error, input->name, line.number, "there can be at most 2^31 - 1 rows");
    memory_free(line.fields);
    if (status == SPARSUM_OK && rows == 0)
        return fail_at(error, input->name, 0, "there is no data: the file is empty");
    table->summary.format = "baskets";
    snprintf(table->layout, sizeof table->layout, "a row a line, split at %s",
             separator_in_words(&line.between).text);
    return status == SPARSUM_OK ? ids_new_range(first, rows, &table->ids[SPARSUM_ROWS], error) : status;
}
