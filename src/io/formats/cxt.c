/* Burmeister's contexts, read by position: B, a name, the numbers of objects and attributes, an empty line,
 * a line for each of their names, and a line of X and . for each object. */
#include <stdio.h>

#include "io/formats/readers.h"

static const char *const NOUNS[] = {"object", "attribute"};

static bool looks_like_cxt(const source *input)
{
    const char *at = input->begin;
    if (at == input->limit || *at++ != 'B')
        return false;
    while (is_blank(*at))
        at++;
    return is_line_end(*at);
}

static sparsum_status take_line(source *input, sparsum_text *line, sparsum_error *error)
{
    sparsum_status status = source_take_line(input, line, error);
    if (status == SPARSUM_OK && !line->data)
        return fail_at(
            error, input->name, input->line - 1,
            "the context ends before all its names and crosses; it may be cut short, or its sizes wrong");
    if (status == SPARSUM_OK)
        *line = text_trimmed(*line);
    return status;
}

static sparsum_status read_sizes(source *input, int32_t sizes[2], sparsum_error *error)
{
    if (!looks_like_cxt(input))
        return fail_at(error, input->name, input->begin < input->limit,
                       "a Burmeister context starts with a line B");
    sparsum_text line;
    sparsum_status status = SPARSUM_OK;
    for (int number = 1; number <= 4 && status == SPARSUM_OK; number++) {
        status = take_line(input, &line, error);
        if (status != SPARSUM_OK || number < 3)
            continue;
        int64_t size = text_to_count(line);
        if (size < 0 || size > INT32_MAX)
            return fail_at(
                error, input->name, number,
                "the number of %ss belongs here, up to 2^31 - 1, not %s; line 2 is the context's name, "
                "and may be empty",
                NOUNS[number - 3], phrase_quoted(line).text);
        sizes[number - 3] = (int32_t)size;
    }
    if (status == SPARSUM_OK)
        status = source_take_line(input, &line, error);
    if (status == SPARSUM_OK && line.data &&
        text_trimmed(line).length > 0) { /* some leave the empty line out */
        input->begin = line.data;
        input->line--;
    }
    return status;
}

/* A name that is empty or has come before gets its position, as in `egg (7)`. */
static sparsum_status read_names(source *input, int32_t count, sparsum_ids *ids, int32_t *renamed,
                                 sparsum_error *error)
{
    enum { SUFFIX_BYTES = 16 };
    char name[SPARSUM_MAX_ID_BYTES + SUFFIX_BYTES];
    sparsum_status status = SPARSUM_OK;
    while (ids->count < count && status == SPARSUM_OK) {
        sparsum_text text;
        status = take_line(input, &text, error);
        for (int32_t before = ids->count, number; status == SPARSUM_OK;) {
            if (text.length > SPARSUM_MAX_ID_BYTES)
                return fail_at(error, input->name, input->line - 1, "a name can have at most 4,096 bytes");
            if (text.length > 0)
                status = ids_add(ids, text, &number, error);
            if (ids->count > before)
                break;
            *renamed += text.data != name;
            text.data = memmove(name, text.data, text.length);
            text.length += (size_t)snprintf(name + text.length, SUFFIX_BYTES, "%s(%d)",
                                            text.length ? " " : "", before + 1);
        }
    }
    return status;
}

static sparsum_status read_crosses(source *input, int32_t row, int32_t columns, records *all,
                                   sparsum_error *error)
{
    sparsum_text line = {"", 0};
    sparsum_status status = SPARSUM_OK;
    while (status == SPARSUM_OK && line.length == 0)
        status = take_line(input, &line, error);
    if (status == SPARSUM_OK)
        status = records_reserve(all, all->count + columns, false, false, error);
    if (status != SPARSUM_OK)
        return status;
    bool good = line.length == (size_t)columns;
    for (int32_t column = 0; column < columns && good; column++) {
        bool cross = line.data[column] == 'X' || line.data[column] == 'x';
        good = cross || line.data[column] == '.';
        all->numbers[SPARSUM_ROWS][all->count] = row;
        all->numbers[SPARSUM_COLUMNS][all->count] = column;
        all->count += cross;
    }
    if (!good)
        return fail_at(
            error, input->name, input->line - 1,
            "object %s needs an X or a . for each of the %s attributes here, not %s; check the sizes "
            "on lines 3 and 4",
            phrase_count(row + 1LL).text, phrase_count(columns).text, phrase_quoted(line).text);
    return row % 4096 ? SPARSUM_OK : source_progress(input);
}

static sparsum_status check_end(source *input, sparsum_error *error)
{
    for (;;) {
        sparsum_text line;
        sparsum_status status = source_take_line(input, &line, error);
        if (status != SPARSUM_OK || !line.data)
            return status;
        if (text_trimmed(line).length > 0)
            return fail_at(error, input->name, input->line - 1,
                           "there are more lines than the sizes on lines 3 and 4 allow; correct those");
    }
}

static sparsum_status read_cxt(source *input, const sparsum_read_options *options, sparsum_table *table,
                               sparsum_error *error)
{
    (void)options;
    int32_t sizes[2] = {0, 0};
    int32_t renamed = 0;
    sparsum_status status = read_sizes(input, sizes, error);
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status = UNTIL_FAILURE(ids_new(&table->ids[axis], error),
                               read_names(input, sizes[axis], table->ids[axis], &renamed, error));
    for (int32_t row = 0; row < sizes[SPARSUM_ROWS] && sizes[SPARSUM_COLUMNS] > 0 && status == SPARSUM_OK;
         row++)
        status = read_crosses(input, row, sizes[SPARSUM_COLUMNS], &table->records, error);
    table->summary.format = "cxt";
    snprintf(table->layout, sizeof table->layout, "objects are rows, and attributes columns%s",
             renamed ? "; repeated or empty names got their position in brackets" : "");
    return status == SPARSUM_OK ? check_end(input, error) : status;
}

static certainty recognize(const source *input, const sparsum_read_options *options)
{
    (void)options;
    return looks_like_cxt(input) ? LIKELY : source_name_ends(input, ".cxt") ? BY_NAME : UNRECOGNIZED;
}

const file_format format_cxt = {"Burmeister", read_cxt, FIXED, IDS_DIFFER, .recognize = recognize};
