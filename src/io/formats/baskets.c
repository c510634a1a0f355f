/* The format `baskets`: each line is a row, and lists its columns. */
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/basket_top.h"
#include "io/formats/readers.h"
#include "io/schema/filter.h"

sparsum_status add_basket(wide_line *line, int32_t first, int32_t row, sparsum_table *table)
{
    records *all = &table->records;
    sparsum_error *error = line->input->context->error;
    sparsum_status status = records_reserve(all, all->count + line->filled, false, false, error);
    for (int32_t at = first; at < line->filled && status == SPARSUM_OK; at++) {
        sparsum_text id = line->fields[at].escaped ? wide_line_text(line, at) : line->fields[at].text;
        if (id.length == 0)
            continue;
        if (id.length > SPARSUM_MAX_ID_BYTES)
            return wide_line_fail(
                line,
                "an id can have at most 4,096 bytes; if this line lists several, name the " OPT(separator));
        id_key key = id_key_of(id.data, id.length);
        int32_t *column = &all->numbers[SPARSUM_COLUMNS][all->count];
        all->numbers[SPARSUM_ROWS][all->count++] = row;
        *column = ids_find_key(table->ids[SPARSUM_COLUMNS], &key);
        if (*column < 0)
            status = ids_add_key(table->ids[SPARSUM_COLUMNS], &key, column, error);
    }
    return status;
}

/* R fills the short lines of a table with NA. One could be an item, but no basket lists an item twice. */
static sparsum_status drop_padding(wide_line *line, bool asked)
{
    int32_t filled = line->filled;
    while (filled > 0 && is_null_word(line->fields[filled - 1].text))
        filled--;
    if (!asked && line->filled - filled > 1)
        return wide_line_fail(
            line, "this line is filled up with %s; say " OPT(skip_missing) " to pass over those",
                                                             phrase_quoted(line->fields[filled].text).text);
    line->filled = asked ? filled : line->filled;
    return SPARSUM_OK;
}

/* A row's id is the number of its line. Those are a range until a line is passed over. */
static void name_row(sparsum_ids **ids, int64_t first_line, int32_t row, int64_t line, sparsum_error *error)
{
    if (!*ids && (line == first_line + row || ids_new(ids, error) != SPARSUM_OK))
        return;
    for (int32_t number = (*ids)->count, added; number <= row && error->status == SPARSUM_OK; number++) {
        char digits[DIGITS_ROOM];
        ids_add(*ids, text_of_integer(digits, number == row ? line : first_line + number), &added, error);
    }
}

static void read_baskets(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    sparsum_error *error = input->context->error;
    dialect text;
    sniff(input, sniffing_for(TEXT_OF_BASKETS, options), &text);
    wide_line line = {.input = input, .between = text.lines.between};
    dialect_release(&text);
    ids_new(&table->ids[SPARSUM_COLUMNS], error);
    basket_top top = {.between = line.between};
    int32_t rows = 0;
    while (wide_line_take(&line, false) && drop_padding(&line, options->skip_missing) == SPARSUM_OK) {
        if (line.filled == 0)
            continue;
        top.line = rows == 0 ? line.number : top.line;
        top.width = rows == 0 ? line.filled : top.width;
        top.set_apart =
            rows == 1 ? line.number > top.line + 1 : top.set_apart && line.number == top.last_line + 1;
        top.others_split |= rows > 0 && line.filled > 1;
        top.last_line = line.number;
        if (line.number >= INT32_MAX)
            wide_line_fail(&line, "there can be at most 2^31 - 1 lines");
        name_row(&table->ids[SPARSUM_ROWS], top.line, rows, line.number, error);
        add_basket(&line, 0, rows++, table);
    }
    memory_free(line.fields);
    if (rows == 0)
        source_fail(input, 0, "there is no data: the file is empty");
    if (context_ok(input->context))
        check_basket_top(&top, options, table, error);
    snprintf(table->layout, sizeof table->layout, "a row a line from line %s, split at %s",
             phrase_count(top.line).text, separator_in_words(&line.between).text);
    if (!table->ids[SPARSUM_ROWS])
        ids_new_range((int32_t)top.line, rows, &table->ids[SPARSUM_ROWS], error);
}

/* MovieLens' .dat files have "::", and others a header; those of baskets start with items. */
static bool starts_like_records(const source *input)
{
    sparsum_text line = {input->begin, strcspn(input->begin, "\r\n")};
    if (memmem(line.data, line.length, "::", 2))
        return true;
    sparsum_text first = {line.data, strcspn(line.data, "\t,; \r\n")};
    meaning meant = meaning_of(first);
    return first.length < line.length && role_of(meant.kind) == ROLE_ROW && (meant.usual || meant.is_id);
}

static certainty recognize(const source *input, const sparsum_read_options *options)
{
    bool marked = strncmp(input->begin, "@CONVERTED_FROM_", strlen("@CONVERTED_FROM_")) == 0;
    return marked || (options->dat_is_baskets && !picks_fields(options) && source_name_ends(input, ".dat") &&
                      !starts_like_records(input))
               ? SURE
               : UNRECOGNIZED;
}

const file_format format_baskets = {"baskets", read_baskets, TAKES_DIALECT, IDS_DIFFER,
                                    .recognize = recognize};
