#include "io/names.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/sample.h"
#include "table/ids.h"

typedef struct name_span {
    int64_t offset, length;
} name_span;

typedef struct names {
    const sparsum_ids *items;
    name_span *spans; /* for each item; empty if it has no name */
    char *bytes;
    int64_t byte_count;
    int32_t named;
} names;

/* The first name that an item is given stays. */
static sparsum_status keep_name(names *list, int32_t item, field name, sparsum_error *error)
{
    if (item < 0 || list->spans[item].length > 0 || name.text.length == 0)
        return SPARSUM_OK;
    sparsum_status status =
        memory_reserve(&list->bytes, list->byte_count + (int64_t)name.text.length, 1, error);
    if (status != SPARSUM_OK)
        return status;
    int64_t length = (int64_t)field_unescape(name, list->bytes + list->byte_count).length;
    list->spans[item] = (name_span){list->byte_count, length};
    list->byte_count += length;
    list->named++;
    return SPARSUM_OK;
}

static sparsum_status read_name_a_line(source *input, names *list, sparsum_error *error)
{
    for (int64_t item = 0;; item++) {
        sparsum_text line;
        sparsum_status status = source_take_line(input, &line, error);
        if (status != SPARSUM_OK)
            return status;
        if (!line.data && item >= list->items->count)
            return SPARSUM_OK;
        line = line.data ? text_trimmed(line) : line;
        if (!line.data || (item >= list->items->count && line.length > 0))
            return fail_at(error, input->name, input->line - 1,
                           "there must be one name a line for each of the %s columns, and no header; or else "
                           "an id and a name on each line",
                           phrase_count(list->items->count).text);
        status = keep_name(list, item < list->items->count ? (int32_t)item : -1, (field){line, false}, error);
        if (status != SPARSUM_OK)
            return status;
    }
}

/* Where a line has its id and its name. */
typedef struct pair_layout {
    const separator *between;
    int id_at, name_at;
} pair_layout;

static field_end read_pair(cursor *text, pair_layout layout, field *id, field *name)
{
    static const separator nothing = {"\n", 1};
    *id = *name = (field){{text->at, 0}, false};
    field_end ending = FIELD_SEPARATOR;
    for (int at = 0; ending == FIELD_SEPARATOR; at++) {
        field ignored;
        /* Between spaces, the name is all the rest of the line. */
        bool rest = at == layout.name_at && separator_is_spaces(layout.between);
        ending = next_field_in_full(text, rest ? &nothing : layout.between,
                                    at == layout.id_at     ? id
                                    : at == layout.name_at ? name
                                                           : &ignored);
    }
    return ending;
}

/* The input is all in the window. A header needs no care: its first field is no item's id. */
static sparsum_status read_pairs(const source *input, pair_layout layout, names *list, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    for (cursor text = {input->begin, input->limit, input->line};
         text.at < text.limit && status == SPARSUM_OK;) {
        int64_t line = text.lines;
        field id;
        field name;
        field_end ending = read_pair(&text, layout, &id, &name);
        if (ending != FIELD_LINE_END)
            return fail_at(error, input->name, line, "%s", field_problem(ending));
        status = keep_name(list, field_find(id, list->items), name, error);
    }
    return status;
}

/* Counts the lines that have an item's id and a name. */
static int64_t count_matches(const source *input, const names *list, pair_layout layout, int64_t *lines)
{
    int64_t found = 0;
    cursor text = {input->begin, input->limit, 0};
    for (field id, name; text.at < text.limit && read_pair(&text, layout, &id, &name) == FIELD_LINE_END;)
        found += name.text.length > 0 && field_find(id, list->items) >= 0;
    *lines = larger(*lines, text.lines);
    return found;
}

/* How many items a field has. Beside "id", one such as "anime_id" counts twice unless it repeats, as a
 * "category_id" does. Uses the spans as marks. */
static int64_t rate_id_field(const source *input, const names *list, pair_layout layout, sparsum_text heading)
{
    int64_t found = 0;
    bool repeats = false;
    cursor text = {input->begin, input->limit, 0};
    for (field id, name; text.at < text.limit && read_pair(&text, layout, &id, &name) == FIELD_LINE_END;) {
        int32_t item = field_find(id, list->items);
        found += item >= 0 && list->spans[item].offset == 0;
        repeats |= item >= 0 && list->spans[item].offset++ > 0;
    }
    for (int32_t item = 0; item < list->items->count; item++)
        list->spans[item].offset = 0;
    return found * (heading.length > 2 && !repeats ? 2 : 1);
}

/* The next name of the header, until `ending` is no separator. */
static sparsum_text next_heading(cursor *text, const separator *between, field_end *ending)
{
    field found = {{text->at, 0}, false};
    *ending = next_field_in_full(text, between, &found);
    return found.text;
}

/* Returns its heading. */
static sparsum_text find_id_field(const source *input, const names *list, pair_layout *layout)
{
    enum { MOST_RIVALS = 8 }; /* each costs passes over the file */
    cursor text = {input->begin, input->limit, 0};
    sparsum_text best = text_of("");
    field_end ending = FIELD_SEPARATOR;
    for (int at = 0, rivals = 0; ending == FIELD_SEPARATOR; at++) {
        sparsum_text heading = next_heading(&text, layout->between, &ending);
        int lead = heads_items(heading) - heads_items(best);
        bool ties = lead == 0 && layout->id_at >= 0 && rivals++ < MOST_RIVALS;
        if (lead > 0 || (ties && rate_id_field(input, list, (pair_layout){layout->between, at, -1}, heading) >
                                     rate_id_field(input, list, *layout, best))) {
            best = heading;
            layout->id_at = at;
        }
    }
    return best;
}

/* Beside "artist_id", that is "artist_name" before any other. */
static void find_name_field(const source *input, sparsum_text id_heading, pair_layout *layout)
{
    size_t stem = text_ends_with(id_heading, "id") ? id_heading.length - 2 : 0;
    cursor text = {input->begin, input->limit, 0};
    field_end ending = FIELD_SEPARATOR;
    for (int at = 0, best = 0; ending == FIELD_SEPARATOR; at++) {
        sparsum_text heading = next_heading(&text, layout->between, &ending);
        int sureness = heads_names(heading);
        if (sureness && stem && heading.length > stem &&
            strncasecmp(heading.data, id_heading.data, stem) == 0)
            sureness = 3;
        layout->name_at = sureness > best ? at : layout->name_at;
        best = sureness > best ? sureness : best;
    }
}

/* False unless the first line has a field such as "title" or "product_name", and one for the items' ids. */
static bool read_header(const source *input, const names *list, const separator *between, pair_layout *layout)
{
    *layout = (pair_layout){between, -1, -1};
    if (input->begin < input->limit && !separator_is_spaces(between))
        find_name_field(input, find_id_field(input, list, layout), layout);
    return layout->id_at >= 0 && layout->name_at >= 0;
}

/* The usual ways to tell a separator fail on titles, which hold commas and spaces and no numbers. But
 * here the ids are known: take the layout under which the most lines have one. */
static pair_layout find_layout(const source *input, const names *list, int64_t *matches, int64_t *lines)
{
    pair_layout best;
    *matches = *lines = 0;
    for (const separator *between = SEPARATORS; between < SEPARATORS + SEPARATOR_COUNT; between++)
        if (read_header(input, list, between, &best) &&
            (*matches = count_matches(input, list, best, lines)) > 0)
            return best;
    best = (pair_layout){SEPARATORS, 0, 1};
    for (const separator *between = SEPARATORS; between < SEPARATORS + SEPARATOR_COUNT; between++) {
        field first;
        field second;
        cursor text = {input->begin, input->limit, 0};
        if (text.at < text.limit)
            read_pair(&text, (pair_layout){between, 0, 2}, &first, &second);
        bool counted = text.at > input->begin && names_line_numbers(first.text) && second.text.length > 0;
        const pair_layout layouts[] = {{between, counted, counted + 1}, {between, counted + 1, counted}};
        for (int index = 0; index < (separator_is_spaces(between) ? 1 : 2); index++) {
            int64_t found = count_matches(input, list, layouts[index], lines);
            if (found > *matches) {
                *matches = found;
                best = layouts[index];
            }
        }
    }
    return best;
}

static sparsum_status read_names(source *input, names *list, sparsum_error *error)
{
    sparsum_status status = source_take_all(input, error);
    if (status != SPARSUM_OK)
        return status;
    int64_t matches;
    int64_t lines;
    pair_layout layout = find_layout(input, list, &matches, &lines);
    /* A few of the names in a plain list may start with a number, as "12 Monkeys" does. */
    bool one_each = lines == list->items->count && matches < lines && separator_is_spaces(layout.between);
    bool plain_list = !list->items->offsets && (one_each || 2 * matches < smaller(lines, list->items->count));
    status = plain_list ? read_name_a_line(input, list, error) : read_pairs(input, layout, list, error);
    if (status != SPARSUM_OK || list->named > 0)
        return status;
    sparsum_id_buffer buffer;
    return fail_at(error, input->name, 0,
                   "no line has the id of a column, such as %s; each needs an id and then its name",
                   phrase_quoted(sparsum_ids_get(list->items, 0, &buffer)).text);
}

sparsum_status names_read(sparsum_context *context, const char *path, const sparsum_ids *items,
                          item_names *found, sparsum_error *error)
{
    names list = {.items = items};
    phase before = context_enter(context, PHASE_READ);
    source input;
    sparsum_status status = source_open(context, path, &input, error);
    if (status == SPARSUM_OK)
        status = memory_reserve(&list.spans, items->count, sizeof(name_span), error);
    if (status == SPARSUM_OK)
        status = read_names(&input, &list, error);
    *found = (item_names){.bytes = list.bytes};
    if (status == SPARSUM_OK)
        status = memory_reserve(&found->texts, items->count, sizeof *found->texts, error);
    for (int32_t item = 0; item < items->count && status == SPARSUM_OK; item++)
        found->texts[item] =
            (sparsum_text){list.bytes + list.spans[item].offset, (size_t)list.spans[item].length};
    memory_free(list.spans);
    source_close(&input);
    context_enter(context, before);
    return status;
}

void names_release(item_names *found)
{
    memory_free(found->texts);
    memory_free(found->bytes);
}
