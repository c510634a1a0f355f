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

/* Empty after a failure. */
static sparsum_text take_line(source *input)
{
    sparsum_text line;
    if (!source_take_line(input, &line))
        source_fail(
            input, input->line - 1,
            "the context ends before all its names and crosses; it may be cut short, or its sizes wrong");
    return text_trimmed(line);
}

static sparsum_status read_sizes(source *input, int32_t sizes[2])
{
    if (!looks_like_cxt(input))
        return source_fail(input, input->begin < input->limit, "a Burmeister context starts with a line B");
    take_line(input);
    take_line(input); /* the name */
    for (int axis = 0; axis < 2; axis++) {
        sparsum_text line = take_line(input);
        int64_t size = text_to_count(line);
        if (size < 0 || size > INT32_MAX)
            return source_fail(input, 3 + axis,
                               "the number of %ss belongs here, up to 2^31 - 1, not %s; line 2 is the "
                               "context's name, and may be empty",
                               NOUNS[axis], phrase_quoted(line).text);
        sizes[axis] = (int32_t)size;
    }
    sparsum_text line;
    if (source_take_line(input, &line) && text_trimmed(line).length > 0) { /* some leave the empty line out */
        input->begin = line.data;
        input->line--;
    }
    return context_status(input->context);
}

/* A name that is empty or has come before gets its position, as in `egg (7)`. */
static sparsum_status read_names(source *input, int32_t count, sparsum_ids *ids, int32_t *renamed)
{
    enum { SUFFIX_BYTES = 16 };
    char name[SPARSUM_MAX_ID_BYTES + SUFFIX_BYTES];
    while (context_ok(input->context) && ids->count < count) {
        sparsum_text text = take_line(input);
        for (int32_t before = ids->count, number; context_ok(input->context);) {
            if (text.length > SPARSUM_MAX_ID_BYTES)
                return source_fail(input, input->line - 1, "a name can have at most 4,096 bytes");
            if (text.length > 0)
                ids_add(ids, text, &number, input->context->error);
            if (ids->count > before)
                break;
            *renamed += text.data != name;
            text.data = memmove(name, text.data, text.length);
            text.length += (size_t)snprintf(name + text.length, SUFFIX_BYTES, "%s(%d)",
                                            text.length ? " " : "", before + 1);
        }
    }
    return context_status(input->context);
}

static sparsum_status read_crosses(source *input, int32_t row, int32_t columns, records *all)
{
    sparsum_text line = {"", 0};
    while (line.length == 0 && context_ok(input->context))
        line = take_line(input);
    if (records_reserve(all, all->count + columns, false, false, input->context->error) != SPARSUM_OK)
        return context_status(input->context);
    bool good = line.length == (size_t)columns;
    for (int32_t column = 0; column < columns && good; column++) {
        bool cross = line.data[column] == 'X' || line.data[column] == 'x';
        good = cross || line.data[column] == '.';
        all->numbers[SPARSUM_ROWS][all->count] = row;
        all->numbers[SPARSUM_COLUMNS][all->count] = column;
        all->count += cross;
    }
    if (!good)
        return source_fail(
            input, input->line - 1,
            "object %s needs an X or a . for each of the %s attributes here, not %s; check the sizes "
            "on lines 3 and 4",
            phrase_count(row + 1LL).text, phrase_count(columns).text, phrase_quoted(line).text);
    return row % 4096 ? SPARSUM_OK : source_progress(input);
}

static void read_cxt(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    (void)options;
    int32_t sizes[2] = {0, 0};
    int32_t renamed = 0;
    read_sizes(input, sizes);
    for (int axis = 0; axis < 2; axis++) {
        ids_new(&table->ids[axis], input->context->error);
        read_names(input, sizes[axis], table->ids[axis], &renamed);
    }
    for (int32_t row = 0;
         row < sizes[SPARSUM_ROWS] && sizes[SPARSUM_COLUMNS] > 0 && context_ok(input->context); row++)
        read_crosses(input, row, sizes[SPARSUM_COLUMNS], &table->records);
    for (sparsum_text line; source_take_line(input, &line);)
        if (text_trimmed(line).length > 0)
            source_fail(input, input->line - 1,
                        "there are more lines than the sizes on lines 3 and 4 allow; correct those");
    snprintf(table->layout, sizeof table->layout, "objects are rows, and attributes columns%s",
             renamed ? "; repeated or empty names got their position in brackets" : "");
}

static certainty recognize(const source *input, const sparsum_read_options *options)
{
    (void)options;
    return looks_like_cxt(input) ? LIKELY : source_name_ends(input, ".cxt") ? BY_NAME : UNRECOGNIZED;
}

const file_format format_cxt = {"Burmeister", read_cxt, TAKES_NOTHING, IDS_DIFFER, .recognize = recognize};
