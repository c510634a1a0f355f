#include "io/names/names.h"

#include "base/memory.h"
#include "io/names/catalogue.h"
#include "io/text/numbers.h"
#include "table/ids/near_miss.h"

typedef struct name_span {
    int64_t offset, length;
    int64_t lead; /* of this name over others, in the lines of a log */
} name_span;

typedef struct names {
    const sparsum_ids *items;
    name_span *spans; /* for each item; empty if it has no name */
    char *bytes;
    int64_t byte_count;
    int32_t named;
    unknown_ids missed;
    bool from_log;
    int64_t conflicts; /* lines that give an item another name */
} names;

/* The first name that an item is given stays, but in a log that of most lines (Boyer and Moore's vote). */
static void keep_name(names *list, int32_t item, token name, sparsum_error *error)
{
    if (item < 0 || name.text.length == 0)
        return;
    name_span *span = &list->spans[item];
    bool is_named = list->bytes && span->length > 0;
    if (is_named) {
        sparsum_text first = {list->bytes + span->offset, (size_t)span->length};
        bool differs = !name.escaped && !text_equals(name.text, first);
        list->conflicts += differs;
        span->lead += differs ? -1 : 1;
    }
    if ((!is_named || (list->from_log && span->lead < 0)) &&
        memory_reserve(&list->bytes, list->byte_count + (int64_t)name.text.length, 1, error) == SPARSUM_OK) {
        *span = (name_span){list->byte_count,
                            (int64_t)field_unescape(name, list->bytes + list->byte_count).length, 0};
        list->byte_count += span->length;
        list->named += !is_named;
    }
}

static sparsum_status read_name_a_line(source *input, names *list)
{
    int32_t item = 0;
    sparsum_text line;
    for (; item < list->items->count && source_take_line(input, &line); item++)
        keep_name(list, item, (token){text_trimmed(line), 0}, input->context->error);
    bool fits = item == list->items->count;
    while (fits && source_take_line(input, &line))
        fits = text_trimmed(line).length == 0;
    if (!fits)
        source_fail(input, input->line - 1,
                    "there must be one name a line for each of the %s columns, and no header; or else "
                    "an id and a name on each line",
                    phrase_count(list->items->count).text);
    return context_status(input->context);
}

/* A title that ends its line may hold the separator without quotes, as Netflix's do. */
static token name_in(const catalogue *file, const wide_line *line, int32_t at)
{
    if (at >= line->width)
        return (token){{"", 0}, 0};
    token name = line->fields[at];
    bool runs_on =
        separator_is_spaces(&line->between) || (at == file->width - 1 && line->filled > file->width);
    if (runs_on && at + 1 < line->filled) {
        const char *begin = name.text.data - (name.text.data[-1] == '"');
        sparsum_text last = line->fields[line->filled - 1].text;
        name =
            (token){{begin, (size_t)(last.data + last.length + (last.data[last.length] == '"') - begin)}, 0};
    }
    return name;
}

static void read_pairs(catalogue *file, int32_t name_at, names *list)
{
    sparsum_error *error = file->input.context->error;
    while (wide_line_take(&file->line, false)) {
        int32_t item = catalogue_item(file, file->id_at);
        sparsum_text id = catalogue_id(file, file->id_at);
        if (item < 0 && is_number(id))
            unknown_ids_add(&list->missed, id, file->line.number, error);
        else
            keep_name(list, item, name_in(file, &file->line, name_at), error);
    }
}

/* In a log, a bare "name" is as often the user's. */
static bool is_of_items(const meaning *meant)
{
    return meant->kind == NAME_TITLE ? strcmp(meant->word, "name") != 0 : meant->kind == NAME_ITEM;
}

static sparsum_status read_names(catalogue *file, names *list)
{
    source *input = &file->input;
    const sparsum_ids *items = list->items;
    /* A few of the names in a plain list may start with a number, as "12 Monkeys" does. */
    bool one_each = file->lines == items->count && file->matches < file->lines &&
                    separator_is_spaces(&file->line.between);
    if (!items->offsets && (one_each || 2 * file->matches < smaller(file->lines, items->count))) {
        input->begin = file->start.at;
        input->line = file->start.lines;
        return read_name_a_line(input, list);
    }
    const sample *top = &file->text.lines;
    if (file->width == 2 && meaning_of(sample_field(top, 0, 0)).kind == NAME_LINE_NUMBERS &&
        text_spells(sample_field(top, 1, 0), "0") && sparsum_ids_find(items, text_of("0")) < 0)
        return source_fail(input, 0,
                           "the first field counts the lines from 0, and holds no ids; save the items' ids "
                           "beside their names");
    bool sure;
    int32_t name_at = catalogue_name_field(file, &sure);
    if (name_at >= 0)
        read_pairs(file, name_at, list);
    unknown_ids_check(input->context, &list->missed, items, SPARSUM_COLUMNS, input->name);
    sparsum_id_buffer buffer;
    if (file->matches == 0 || (name_at >= 0 && list->named == 0))
        source_fail(input, 0,
                    "no line has the id of a column, such as %s; each needs an id and then its name",
                    phrase_quoted(sparsum_ids_get(items, 0, &buffer)).text);
    bool agree = sure && is_of_items(&file->text.fields.at[name_at].meant) &&
                 file->matches >= 2 * (int64_t)list->named &&
                 8 * list->conflicts < file->matches - list->named;
    if (name_at < 0 || (!sure && 4 * list->conflicts > list->named) || (list->from_log && !agree))
        source_fail(
            input, 0,
            "no field clearly holds the items' names; start with a header that calls it name or title");
    return context_status(input->context);
}

static sparsum_status take_symbols(sparsum_context *context, const sparsum_ids *items, item_names *found)
{
    found->texts = memory_new(items->count, sizeof *found->texts, context->error);
    found->bytes = memory_share(items->symbols);
    for (int64_t item = 0, at = 0; found->texts && item < items->count && at < items->symbol_bytes; item++) {
        found->texts[item] =
            (sparsum_text){found->bytes + at, strnlen(found->bytes + at, (size_t)(items->symbol_bytes - at))};
        at += (int64_t)found->texts[item].length + 1;
    }
    return context_status(context);
}

static sparsum_status read_file(sparsum_context *context, const char *path, const sparsum_ids *items,
                                bool from_log, item_names *found)
{
    phase before = context_enter(context, PHASE_READ);
    catalogue file;
    catalogue_open(context, path, NULL, items, &file);
    names list = {items, .from_log = from_log,
                  .spans = memory_new(items->count, sizeof(name_span), context->error)};
    found->texts = memory_new(items->count, sizeof *found->texts, context->error);
    if (found->texts && read_names(&file, &list) == SPARSUM_OK)
        for (int32_t item = 0; item < items->count; item++)
            found->texts[item] =
                (sparsum_text){list.bytes + list.spans[item].offset, (size_t)list.spans[item].length};
    found->bytes = list.bytes;
    memory_free(list.spans);
    unknown_ids_release(&list.missed);
    catalogue_close(&file);
    context_enter(context, before);
    return context_status(context);
}

sparsum_status names_read(sparsum_context *context, const char *path, const sparsum_ids *items,
                          item_names *found)
{
    return path ? read_file(context, path, items, false, found) : take_symbols(context, items, found);
}

sparsum_status names_read_from_log(sparsum_context *context, const char *path, const sparsum_ids *items,
                                   item_names *found)
{
    return read_file(context, path, items, true, found);
}

void names_release(item_names *found)
{
    memory_free(found->texts);
    memory_free(found->bytes);
}
