/* The format `baskets`: each line is a row, and lists its columns. */
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "io/readers.h"
#include "io/sample.h"
#include "io/strays.h"
#include "io/wide_line.h"

/* How many lines have the byte; blanks count only between other bytes. */
static int64_t lines_with(const source *input, char byte)
{
    int64_t count = 0;
    for (const char *at = input->begin; (at = memchr(at, byte, (size_t)(input->limit - at)));) {
        bool first = at == input->begin || is_line_end(at[-1]);
        while (is_blank(*at))
            at++;
        if (first && is_blank(byte))
            continue;
        count += !is_line_end(*at);
        while (!is_line_end(*at))
            at++;
    }
    return count;
}

/* The whole file decides, so it is all in the window afterwards. Commas win over spaces, but a spreadsheet's
 * semicolons, tabs or bars win where they are on most lines that have either. */
static sparsum_status find_separator(source *input, separator *between, sparsum_error *error)
{
    sparsum_status status = source_take_all(input, error);
    int64_t most = lines_with(input, ',');
    *between = (separator){{most > 0 ? ',' : ' '}, 1};
    for (const char *other = ";\t|"; *other; other++) {
        int64_t lines = lines_with(input, *other);
        if (lines > most && 2 * lines > lines_with(input, ' ')) {
            between->text[0] = *other;
            most = lines;
        }
    }
    if (status == SPARSUM_OK && between->text[0] == '|' && lines_with(input, ' ') > 0)
        return fail_at(error, input->name, 0,
                       "items could be split at bars or at spaces; say --separator '|' or --separator space");
    return status;
}

/* Passes Excel's "sep=;" and comments. Those need a space after the #, as a column may be a hashtag. */
static sparsum_status pass_top(source *input, sparsum_error *error)
{
    for (;;) {
        sparsum_text line;
        sparsum_status status = source_take_line(input, &line, error);
        if (status != SPARSUM_OK || !line.data)
            return status;
        if (strncmp(line.data, "# ", 2) != 0 && (line.length != 5 || strncmp(line.data, "sep=", 4) != 0)) {
            input->begin = line.data;
            input->line--;
            return SPARSUM_OK;
        }
    }
}

static sparsum_status add_basket(wide_line *line, int32_t row, sparsum_table *table, sparsum_error *error)
{
    records *all = &table->records;
    sparsum_status status = records_reserve(all, all->count + line->filled, false, false, error);
    for (int32_t at = 0; at < line->filled && status == SPARSUM_OK; at++) {
        sparsum_text id = line->fields[at].escaped ? wide_line_text(line, at) : line->fields[at].text;
        if (id.length == 0)
            continue;
        if (id.length > SPARSUM_MAX_ID_BYTES)
            return fail_at(
                error, line->input->name, line->number,
                "an id can have at most 4,096 bytes; if this line lists several, name the --separator");
        id_key key = id_key_of(id.data, id.length);
        int32_t *column = &all->numbers[SPARSUM_COLUMNS][all->count];
        all->numbers[SPARSUM_ROWS][all->count++] = row;
        *column = ids_find_key(table->ids[SPARSUM_COLUMNS], &key);
        if (*column < 0)
            status = ids_add_key(table->ids[SPARSUM_COLUMNS], &key, column, error);
    }
    return status;
}

sparsum_status read_baskets(source *input, const sparsum_read_options *options, sparsum_table *table,
                            sparsum_error *error)
{
    if (options->columns)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--format baskets reads every field; drop --columns");
    wide_line line = {.input = input};
    sparsum_status status = pass_top(input, error);
    if (status == SPARSUM_OK)
        status = options->separator ? separator_parse(options->separator, &line.between, error)
                                    : find_separator(input, &line.between, error);
    if (status == SPARSUM_OK)
        status = ids_new(&table->ids[SPARSUM_COLUMNS], error);
    if (status == SPARSUM_OK && options->header == SPARSUM_YES)
        status = wide_line_take(&line, false, error);
    int32_t first = (int32_t)input->line;
    int32_t rows = 0;
    int64_t empty = 0;
    while (status == SPARSUM_OK && (status = wide_line_take(&line, true, error)) == SPARSUM_OK &&
           line.width > 0) {
        empty += line.filled == 0;
        status = rows < INT32_MAX - first
                     ? add_basket(&line, rows++, table, error)
                     : fail_at(error, input->name, line.number, "there can be at most 2^31 - 1 rows");
    }
    memory_free(line.fields);
    if (status == SPARSUM_OK && rows == 0)
        return fail_at(error, input->name, 0, "there is no data: the file is empty");
    if (status == SPARSUM_OK)
        status = refuse_stray_baskets(&line.between, options, first, table, error);
    table->summary.format = "baskets";
    snprintf(table->layout, sizeof table->layout, "a row a line from line %d, split at %s%s%s", first,
             separator_in_words(&line.between).text, empty ? "; empty rows: " : "",
             empty ? phrase_count(empty).text : "");
    return status == SPARSUM_OK ? ids_new_range(first, rows, &table->ids[SPARSUM_ROWS], error) : status;
}
