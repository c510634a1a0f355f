/* sparsum_read_id_list: a file with an id on each line. */
#include "base/error.h"
#include "io/sample.h"
#include "table/ids.h"

static const separator NOTHING = {"\n", 1};

typedef struct list_line {
    int32_t number;   /* of the first field's id, or -1 */
    bool heading;     /* the first field could be a header above items */
    bool empty, more; /* `more`: a later field is filled */
    bool more_known;  /* with an id */
    field_end ending;
} list_line;

/* Such as "item", "id" or "movieId". */
static bool heads_items(sparsum_text name)
{
    role usual = usual_role(name);
    return usual == ROLE_COLUMN ||
           (usual == ROLE_NONE && name.length >= 2 &&
            text_equals_ignoring_case((sparsum_text){name.data + name.length - 2, 2}, text_of("id")));
}

static list_line read_line(cursor *text, const separator *between, const sparsum_ids *ids)
{
    field found = {{text->at, 0}, false};
    list_line line = {.ending = next_field_in_full(text, between, &found)};
    line.number = field_find(found, ids);
    line.heading = heads_items(found.text);
    line.empty = found.text.length == 0;
    while (line.ending == FIELD_SEPARATOR) {
        line.ending = next_field_in_full(text, between, &found);
        line.more |= found.text.length > 0;
        line.more_known |= field_find(found, ids) >= 0;
    }
    return line;
}

/* A header that starts with the items, as that of a file of names does, allows further fields. */
static const separator *find_separator(cursor text, const sparsum_ids *ids)
{
    for (const separator *between = SEPARATORS; between < SEPARATORS + SEPARATOR_COUNT; between++) {
        cursor copy = text;
        list_line line = read_line(&copy, between, ids);
        if (line.more && line.heading && line.number < 0 && !separator_is_spaces(between))
            return between;
    }
    return &NOTHING;
}

/* For a line that is no id as a whole: the id before empty fields, -1, or -2 if it has ids among others. */
static int32_t look_closer(cursor *text, const sparsum_ids *ids)
{
    for (const separator *between = SEPARATORS; between < SEPARATORS + SEPARATOR_COUNT; between++) {
        cursor copy = *text;
        list_line line = read_line(&copy, between, ids);
        bool spaces = separator_is_spaces(between);
        if (line.ending == FIELD_LINE_END && line.number >= 0 && !line.more) {
            *text = copy;
            return line.number;
        }
        if (line.more && (spaces ? line.number >= 0 && line.more_known : line.number >= 0 || line.more_known))
            return -2;
    }
    return -1;
}

static sparsum_status read_lines(const source *input, const sparsum_ids *ids, bool *listed, int64_t *unknown,
                                 sparsum_error *error)
{
    cursor text = {input->begin, input->limit, input->line};
    const separator *between = text.at < text.limit ? find_separator(text, ids) : &NOTHING;
    while (text.at < text.limit) {
        cursor start = text;
        list_line line = read_line(&text, between, ids);
        bool whole = line.ending == FIELD_LINE_END;
        if ((line.number < 0 || !whole) && between == &NOTHING) {
            cursor closer = start;
            line.number = look_closer(&closer, ids);
            text = line.number >= 0 ? closer : text;
            whole |= line.number >= 0;
        }
        if (line.number < -1)
            return fail_at(error, input->name, start.lines,
                           "this line has several fields, and the file must list one item's id a line");
        if (!whole)
            return fail_at(error, input->name, start.lines, "%s", field_problem(line.ending));
        if (line.number >= 0)
            listed[line.number] = true;
        else
            *unknown += !line.empty && !(start.at == input->begin && line.heading);
    }
    return SPARSUM_OK;
}

sparsum_status sparsum_read_id_list(sparsum_context *context, const char *path, const sparsum_ids *ids,
                                    bool *listed, int64_t *unknown, sparsum_error *error)
{
    if (!context || !path || !ids || !listed || !unknown)
        return fail_null(error);
    phase before = context_enter(context, PHASE_READ);
    memset(listed, 0, (size_t)ids->count * sizeof *listed);
    *unknown = 0;
    source input;
    sparsum_status status = source_open(context, path, &input, error);
    if (status == SPARSUM_OK)
        status = source_take_all(&input, error);
    if (status == SPARSUM_OK)
        status = read_lines(&input, ids, listed, unknown, error);
    source_close(&input);
    context_enter(context, before);
    return status;
}
