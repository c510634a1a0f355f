/* sparsum_read_id_list: a file with an id on each line. */
#include "io/names/catalogue.h"
#include "table/ids/near_miss.h"

static const separator NOTHING = {"\n", 1};

typedef struct id_list {
    catalogue file;
    bool *listed;
    int64_t *unknown;
    unknown_ids missed;
} id_list;

static void note_id(id_list *list, sparsum_text id, int64_t line)
{
    int32_t number = sparsum_ids_find(list->file.items, id);
    if (number >= 0)
        list->listed[number] = true;
    if (number >= 0 || id.length == 0)
        return;
    if (list->unknown[0]++ == 0)
        list->unknown[1] = line;
    unknown_ids_add(&list->missed, id, line, list->file.input.context->error);
}

/* Further fields need a header that clearly names the items' and has none for users; or they are the line
 * numbers of a list from pandas or R. Returns the field, or -1. */
static int32_t take_header(catalogue *file)
{
    const sample *lines = &file->text.lines;
    if (lines->count > 0 && lines->lines[0].width == 2 &&
        meaning_of(sample_field(lines, 0, 0)).kind == NAME_LINE_NUMBERS) {
        dialect_seek(&file->text, 1, &file->input);
        return 1;
    }
    const field_list *fields = &file->text.fields;
    bool allowed = fields->named && file->id_is_sure && !separator_is_spaces(&lines->between);
    for (int32_t at = 0; at < fields->count; at++)
        allowed &= !(fields->at[at].meant.usual && role_of(fields->at[at].meant.kind) == ROLE_ROW) &&
                   sparsum_ids_find(file->items, fields->at[at].name) < 0;
    return allowed ? file->id_at : -1;
}

/* For a line that is no id as a whole: it may be one before empty fields, but not one among others. */
static void take_first_field(id_list *list, cursor start, sparsum_text whole)
{
    catalogue *file = &list->file;
    wide_line *line = &file->line;
    file->input.begin = start.at;
    file->input.line = start.lines;
    if (!wide_line_take(line, true))
        return;
    int known = 0;
    for (int32_t at = 0; at < line->filled; at++)
        known += catalogue_item(file, at) >= 0;
    sparsum_text id = line->filled > 1 ? whole : wide_line_text(line, 0);
    meaning meant = meaning_of(id);
    bool is_header =
        start.lines == 1 && known == 0 && (meant.kind == NAME_ITEM || meant.kind == NAME_KEY || meant.is_id);
    if (line->filled > 1 && known > separator_is_spaces(&line->between))
        wide_line_fail(line, "this line has several fields; list one item's id a line, or else name the "
                             "items' field item in a header, and remove any field of users");
    else if (!is_header)
        note_id(list, id, start.lines);
}

static void read_lines(id_list *list)
{
    catalogue *file = &list->file;
    int32_t position = take_header(file);
    while (position >= 0 && wide_line_take(&file->line, false))
        note_id(list, catalogue_id(file, position), file->line.number);
    for (cursor text = file->start;
         position < 0 && text.at < text.limit && context_ok(file->input.context);) {
        cursor start = text;
        token whole;
        int32_t number = next_field_in_full(&text, &NOTHING, &whole) == FIELD_LINE_END
                             ? field_find(whole, file->items)
                             : -1;
        if (number >= 0) {
            list->listed[number] = true;
            continue;
        }
        take_first_field(list, start, whole.text);
        text = (cursor){file->input.begin, text.limit, .lines = file->input.line};
    }
}

sparsum_status sparsum_read_id_list(sparsum_context *context, const char *path, const sparsum_ids *ids,
                                    bool *listed, int64_t unknown[2], sparsum_error *error)
{
    if (!context || !path || !ids || !listed || !unknown)
        return fail_null(error);
    call own = call_begin(context, PHASE_READ, error);
    memset(listed, 0, (size_t)ids->count * sizeof *listed);
    unknown[0] = unknown[1] = 0;
    id_list list = {.listed = listed, .unknown = unknown};
    if (catalogue_open(context, path, NULL, ids, &list.file) == SPARSUM_OK)
        read_lines(&list);
    unknown_ids_check(context, &list.missed, ids, SPARSUM_COLUMNS, list.file.input.name);
    unknown_ids_release(&list.missed);
    catalogue_close(&list.file);
    return call_end(own);
}
