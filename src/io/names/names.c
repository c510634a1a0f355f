#include "io/names/names.h"

#include "base/memory.h"
#include "io/names/catalogue.h"
#include "io/text/numbers.h"
#include "table/near_miss.h"

typedef struct name_span {
    int64_t offset, length;
} name_span;

typedef struct names {
    const sparsum_ids *items;
    name_span *spans; /* for each item; empty if it has no name */
    char *bytes;
    int64_t byte_count;
    int32_t named;
    unknown_ids missed;
    int64_t conflicts; /* lines that give an item another name */
} names;

/* The first name that an item is given stays. */
static sparsum_status keep_name(names *list, int32_t item, token name, sparsum_error *error)
{
    if (item < 0 || name.text.length == 0)
        return SPARSUM_OK;
    name_span first = list->spans[item];
    if (first.length > 0) {
        list->conflicts += !name.escaped && !text_equals(name.text, (sparsum_text){list->bytes + first.offset,
                                                                                   (size_t)first.length});
        return SPARSUM_OK;
    }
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
        status = keep_name(list, item < list->items->count ? (int32_t)item : -1, (token){line, 0}, error);
        if (status != SPARSUM_OK)
            return status;
    }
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

static sparsum_status read_pairs(catalogue *file, int32_t name_at, names *list, sparsum_error *error)
{
    wide_line *line = &file->line;
    sparsum_status status;
    while ((status = wide_line_take(line, false, error)) == SPARSUM_OK && line->width > 0) {
        int32_t item = catalogue_item(file, file->id_at);
        sparsum_text id = catalogue_id(file, file->id_at);
        status = item < 0 && is_number(id) ? unknown_ids_add(&list->missed, id, line->number, error)
                                           : keep_name(list, item, name_in(file, line, name_at), error);
        if (status != SPARSUM_OK)
            return status;
    }
    return status;
}

static sparsum_status read_names(source *input, catalogue *file, names *list, sparsum_error *error)
{
    const sparsum_ids *items = list->items;
    /* A few of the names in a plain list may start with a number, as "12 Monkeys" does. */
    bool one_each = file->lines == items->count && file->matches < file->lines &&
                    separator_is_spaces(&file->line.between);
    if (!items->offsets && (one_each || 2 * file->matches < smaller(file->lines, items->count))) {
        input->begin = file->start.at;
        input->line = file->start.lines;
        return read_name_a_line(input, list, error);
    }
    const sample *top = &file->text.lines;
    if (file->width == 2 && meaning_of(sample_field(top, 0, 0)).kind == NAME_LINE_NUMBERS &&
        text_spells(sample_field(top, 1, 0), "0") && sparsum_ids_find(items, text_of("0")) < 0)
        return fail_at(error, input->name, 0,
                       "the first field counts the lines from 0, and holds no ids; save the items' ids "
                       "beside their names");
    bool sure;
    int32_t name_at = catalogue_name_field(file, &sure);
    sparsum_status status =
        UNTIL_FAILURE(name_at < 0 ? SPARSUM_OK : read_pairs(file, name_at, list, error),
                      unknown_ids_check(input->context, &list->missed, items, SPARSUM_COLUMNS, input->name));
    sparsum_id_buffer buffer;
    if (status == SPARSUM_OK && (file->matches == 0 || (name_at >= 0 && list->named == 0)))
        return fail_at(error, input->name, 0,
                       "no line has the id of a column, such as %s; each needs an id and then its name",
                       phrase_quoted(sparsum_ids_get(items, 0, &buffer)).text);
    if (status == SPARSUM_OK && (name_at < 0 || (!sure && 4 * list->conflicts > list->named)))
        return fail_at(
            error, input->name, 0,
            "no field clearly holds the items' names; start with a header that calls it name or title");
    return status;
}

sparsum_status names_read(sparsum_context *context, const char *path, const sparsum_ids *items,
                          item_names *found)
{
    names list = {.items = items};
    phase before = context_enter(context, PHASE_READ);
    catalogue file;
    sparsum_status status =
        UNTIL_FAILURE(catalogue_open(context, path, items, &file),
                      memory_reserve(&list.spans, items->count, sizeof(name_span), context->error),
                      read_names(&file.input, &file, &list, context->error));
    *found = (item_names){.bytes = list.bytes};
    if (status == SPARSUM_OK)
        status = memory_reserve(&found->texts, items->count, sizeof *found->texts, context->error);
    for (int32_t item = 0; item < items->count && status == SPARSUM_OK; item++)
        found->texts[item] =
            (sparsum_text){list.bytes + list.spans[item].offset, (size_t)list.spans[item].length};
    memory_free(list.spans);
    unknown_ids_release(&list.missed);
    catalogue_close(&file);
    context_enter(context, before);
    return status;
}

void names_release(item_names *found)
{
    memory_free(found->texts);
    memory_free(found->bytes);
}
