#include "io/formats/strays.h"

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
        return table_fail(
            error, table, records_line(all, at),
            "the header comes again; remove this line, or give " OPT(no_header) " if both are data");
    sparsum_status status = refuse_keys_as_rows(table, &layout->roles, &layout->ways_out, error);
    if (status != SPARSUM_OK || options->separator)
        return status;
    int32_t hash = sparsum_ids_find(table->ids[SPARSUM_ROWS], text_of("#"));
    at = separator_is_spaces(&layout->between) && hash >= 0 ? find_record(all, hash, -1) : -1;
    if (at >= 0)
        return table_fail(error, table, records_line(all, at),
                          "comments belong at the top; remove this line, "
                          "or say " OPT_IS(separator, "space") " if # is an id");
    if (table->ids[SPARSUM_COLUMNS]->count == 1 &&
        sparsum_ids_find(table->ids[SPARSUM_COLUMNS], text_of("->")) == 0)
        return table_fail(error, table, records_line(all, 0),
                          "the second field is an arrow on every line; say " OPT_IS(separator, "'->'"));
    at = layout->between.text[0] == '\t' ? find_joined_lines(table, layout->most_fields) : -1;
    if (at >= 0)
        return table_fail(
            error, table, records_line(all, at),
            "a quote opens an id that runs on over other fields and lines; put that id in quotes "
            "and double its own, or say " OPT_IS(separator, "tab") " if it is one id");
    return SPARSUM_OK;
}
