#include "io/formats/basket_top.h"

#include "base/memory.h"
#include "io/schema/vocabulary.h"

/* The first basket is "V1,V2,V3" or "0,1,2", and no later one has such an item. */
static bool starts_with_field_numbers(const sparsum_table *table)
{
    const sparsum_ids *ids = table->ids[SPARSUM_COLUMNS];
    const records *all = &table->records;
    sparsum_text stem = stem_of(ids_text(ids, 0));
    int64_t start = number_after(stem, ids_text(ids, 0));
    int32_t width = 0;
    for (; width < all->count && all->numbers[SPARSUM_ROWS][width] == 0; width++)
        if (width >= ids->count || number_after(stem, ids_text(ids, width)) != start + width)
            return false;
    if (width < 2 || width == all->count || start < 0 || start > 1)
        return false;
    /* pandas' line numbers, under an empty name, are no items. */
    for (int64_t at = width; at < all->count; at++) {
        bool leads = all->numbers[SPARSUM_ROWS][at] != all->numbers[SPARSUM_ROWS][at - 1];
        int64_t number = number_after(stem, ids_text(ids, all->numbers[SPARSUM_COLUMNS][at]));
        bool counts =
            leads && at + 1 < all->count && stem.length == 0 && number == all->numbers[SPARSUM_ROWS][at] - 1;
        if (number >= 0 && !counts)
            return false;
    }
    return true;
}

/* Which baskets share no item with another. */
typedef struct isolation {
    bool first;
    int32_t others, rows;
} isolation;

static sparsum_status find_isolated(const sparsum_table *table, isolation *found, sparsum_error *error)
{
    const int32_t *rows = table->records.numbers[SPARSUM_ROWS];
    const int32_t *items = table->records.numbers[SPARSUM_COLUMNS];
    int64_t count = table->records.count;
    /* Items are numbered as they come, so the first basket has the lowest. */
    int32_t own = 0;
    int64_t at = 0;
    for (; at < count && rows[at] == 0; at++)
        own = (int32_t)larger(own, items[at] + 1);
    while (at < count && items[at] >= own)
        at++;
    *found = (isolation){.first = at == count, .rows = rows[count - 1] + 1};
    if (!found->first)
        return SPARSUM_OK;
    int32_t *only_row = memory_new(table->ids[SPARSUM_COLUMNS]->count, sizeof *only_row, error);
    if (!only_row)
        return SPARSUM_NO_MEMORY;
    for (at = 0; at < count; at++)
        only_row[items[at]] = only_row[items[at]] == 0 || only_row[items[at]] == rows[at] ? rows[at] : -1;
    found->others = found->rows - 1;
    for (int64_t last = 0, record = 0; record < count; record++)
        if (only_row[items[record]] < 0 && rows[record] != last) {
            last = rows[record];
            found->others--;
        }
    memory_free(only_row);
    return SPARSUM_OK;
}

/* A title shares no word with the baskets, and stands out from them in one more way. */
static bool starts_with_title(const basket_top *top, const sparsum_table *table, isolation alone)
{
    const sparsum_ids *items = table->ids[SPARSUM_COLUMNS];
    sparsum_text start = ids_text(items, 0);
    bool words = false;
    bool later_words = false;
    bool prose = top->width > 1 && separator_is_spaces(&top->between) && start.data[0] >= 'A' &&
                 start.data[0] <= 'Z' && start.length > 1 && !text_has_digit(start);
    for (int32_t item = 0; item < items->count; item++) {
        sparsum_text text = ids_text(items, item);
        words |= item < top->width && text_to_count(text) < 0;
        later_words |= item >= top->width && !is_digit(text.data[0]);
        prose |= item < top->width && memchr(text.data, ' ', text.length);
    }
    bool odd = meaning_of(start).usual || text_spells(start, "items") ||
               (alone.rows > 20 && 50 * alone.others < alone.rows) || text_spells(start, "products");
    bool single = top->width == 1 && !text_has_digit(start) && start.length > 3;
    return alone.first && alone.rows > 2 && words &&
           (!later_words || top->set_apart || odd || (top->width > 1 && !top->others_split) ||
            ((prose || single) && 4 * alone.others < alone.rows));
}

sparsum_status check_basket_top(const basket_top *top, const sparsum_read_options *options,
                                const sparsum_table *table, sparsum_error *error)
{
    const sparsum_ids *items = table->ids[SPARSUM_COLUMNS];
    if (!options->separator && top->width == 1 && !top->others_split && table->records.count > 1 &&
        memchr(items->bytes, top->between.text[0], (size_t)items->offsets[items->count]))
        return fail_at(error, table->name, top->line,
                       "each line is one item in quotes; if those hold whole baskets, remove the quotes, and "
                       "otherwise name the " OPT(separator));
    if (options->header != SPARSUM_AUTO)
        return SPARSUM_OK;
    if (starts_with_field_numbers(table))
        return fail_at(error, table->name, top->line,
                       "this looks like a header; "
                       "say " OPT(header) " if it is, and save the file without line numbers or NA in "
                                          "empty cells; or say " OPT(no_header));
    isolation alone;
    sparsum_status status = find_isolated(table, &alone, error);
    if (status == SPARSUM_OK && starts_with_title(top, table, alone))
        return fail_at(error, table->name, top->line,
                       "this looks like a title or a header, as no other line has its words; "
                       "say " OPT(header) " to pass over it, or " OPT(no_header) " if it is a basket");
    return status;
}
