#include "io/strays.h"

enum { FEWEST_KEYS = 20 };

/* The first record of this row and column, where -1 is any; or -1. */
static int64_t find_record(const records *all, int32_t row, int32_t column)
{
    for (int64_t at = 0; at < all->count; at++)
        if ((row < 0 || all->numbers[SPARSUM_ROWS][at] == row) &&
            (column < 0 || all->numbers[SPARSUM_COLUMNS][at] == column))
            return at;
    return -1;
}

/* Files that were joined each bring their header, maybe in another case or after a byte order mark. */
static bool repeats_name(sparsum_text id, sparsum_text name)
{
    if (id.length == name.length + 3 && memcmp(id.data, "\xef\xbb\xbf", 3) == 0)
        id = (sparsum_text){id.data + 3, name.length};
    return text_equals_ignoring_case(id, name);
}

static bool any_id_repeats(const sparsum_ids *ids, sparsum_text name)
{
    for (int32_t number = 0; number < ids->count; number++)
        if (repeats_name(ids_text(ids, number), name))
            return true;
    return false;
}

/* With values, the reader has refused its words already. */
static int64_t find_second_header(const table_layout *layout, const sparsum_table *table)
{
    const records *all = &table->records;
    const sparsum_text names[2] = {text_of(layout->id_names[0]), text_of(layout->id_names[1])};
    for (int axis = 0; axis < 2; axis++)
        if (all->values || names[axis].length == 0 || !any_id_repeats(table->ids[axis], names[axis]))
            return -1;
    for (int64_t at = 0; at < all->count; at++)
        if (repeats_name(ids_text(table->ids[0], all->numbers[0][at]), names[0]) &&
            repeats_name(ids_text(table->ids[1], all->numbers[1][at]), names[1]))
            return at;
    return -1;
}

static bool any_id_has(const sparsum_ids *ids, char byte)
{
    return memchr(ids->bytes, byte, (size_t)ids->offsets[ids->count]) != NULL;
}

/* Whether it holds line ends, and for each the tabs of a line, with text between them. */
static bool spans_lines(sparsum_text id, int32_t fields)
{
    int64_t tabs = 0;
    int64_t ends = 0;
    for (size_t at = 0; at < id.length; at++) {
        tabs += id.data[at] == '\t';
        ends += id.data[at] == '\n';
    }
    return ends > 0 && tabs == ends * (fields - 1) && (int64_t)id.length > 2 * (tabs + ends);
}

static int64_t find_joined_lines(const sparsum_table *table, int32_t fields)
{
    for (int axis = 0; axis < 2; axis++) {
        const sparsum_ids *ids = table->ids[axis];
        if (!any_id_has(ids, '\t'))
            continue;
        for (int32_t number = 0; number < ids->count; number++)
            if (spans_lines(ids_text(ids, number), fields))
                return find_record(&table->records, axis ? -1 : number, axis ? number : -1);
    }
    return -1;
}

sparsum_status refuse_strays(const table_layout *layout, const sparsum_read_options *options,
                             const sparsum_table *table, sparsum_error *error)
{
    const records *all = &table->records;
    int64_t at = find_second_header(layout, table);
    if (at >= 0)
        return fail_at(error, table->name, records_line(all, at),
                       "the header comes again; remove this line, or give --no-header if both are data");
    int64_t lines = all->count + all->dropped;
    if (layout->rows_may_be_keys && !options->pairs_only && lines >= FEWEST_KEYS &&
        table->ids[SPARSUM_ROWS]->count == lines)
        return fail_at(error, table->name, 0,
                       "no %s comes twice, so it looks like a key and not the row id; pick the fields with "
                       "--columns, as in --columns 2,3, or --columns 1,2 if it is right",
                       phrase_quoted(text_of(layout->id_names[SPARSUM_ROWS])).text);
    if (options->separator)
        return SPARSUM_OK;
    int32_t hash = sparsum_ids_find(table->ids[SPARSUM_ROWS], text_of("#"));
    at = separator_is_spaces(&layout->between) && hash >= 0 ? find_record(all, hash, -1) : -1;
    if (at >= 0)
        return fail_at(
            error, table->name, records_line(all, at),
            "comments belong at the top; remove this line, or say --separator space if # is an id");
    if (table->ids[SPARSUM_COLUMNS]->count == 1 &&
        sparsum_ids_find(table->ids[SPARSUM_COLUMNS], text_of("->")) == 0)
        return fail_at(error, table->name, records_line(all, 0),
                       "the second field is an arrow on every line; say --separator '->'");
    at = layout->between.text[0] == '\t' ? find_joined_lines(table, layout->most_fields) : -1;
    if (at >= 0)
        return fail_at(error, table->name, records_line(all, at),
                       "a quote opens an id that runs on over other fields and lines; put that id in quotes "
                       "and double its own, or say --separator tab if it is one id");
    return SPARSUM_OK;
}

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

static bool holds_whole_baskets(const separator *between, const sparsum_table *table)
{
    const sparsum_ids *ids = table->ids[SPARSUM_COLUMNS];
    const records *all = &table->records;
    for (int64_t at = 1; at < all->count; at++)
        if (all->numbers[SPARSUM_ROWS][at] == all->numbers[SPARSUM_ROWS][at - 1])
            return false;
    return all->count > 1 && any_id_has(ids, between->text[0]);
}

sparsum_status refuse_stray_baskets(const separator *between, const sparsum_read_options *options,
                                    int64_t first_line, const sparsum_table *table, sparsum_error *error)
{
    if (options->header == SPARSUM_AUTO && table->records.count > 0 && starts_with_field_numbers(table))
        return fail_at(error, table->name, first_line,
                       "this looks like a header; say --header if it is, and save the file without line "
                       "numbers or NA in empty cells; or say --no-header");
    if (!options->separator && holds_whole_baskets(between, table))
        return fail_at(error, table->name, first_line,
                       "each line is one item in quotes; if those hold whole baskets, remove the quotes, and "
                       "otherwise name the --separator");
    return SPARSUM_OK;
}
