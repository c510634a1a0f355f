/* sparsum_read_id_list: a file with an id on each line. */
#include "base/error.h"
#include "io/sample.h"
#include "table/near_miss.h"

static const separator NOTHING = {"\n", 1};

typedef struct list_layout {
    const separator *between;
    int position; /* of the ids */
} list_layout;

static const list_layout WHOLE_LINES = {&NOTHING, 0};

typedef struct list_line {
    field id;
    int32_t number;
    bool more, more_known; /* another field is filled; with an id */
    field_end ending;
} list_line;

static list_line read_line(cursor *text, list_layout layout, const sparsum_ids *ids)
{
    list_line line = {.id.text.data = text->at, .ending = FIELD_SEPARATOR};
    for (int position = 0; line.ending == FIELD_SEPARATOR; position++) {
        field found = {{text->at, 0}, false};
        line.ending = next_field_in_full(text, layout.between, &found);
        line.id = position == layout.position ? found : line.id;
        line.more |= position != layout.position && found.text.length > 0;
        line.more_known |= position != layout.position && field_find(found, ids) >= 0;
    }
    line.number = field_find(line.id, ids);
    return line;
}

/* A header allows further fields, if it clearly names the items' and has none for users. */
static list_layout find_layout(cursor start, const sparsum_ids *ids)
{
    for (const separator *between = SEPARATORS; between < SEPARATORS + SEPARATOR_COUNT; between++) {
        list_layout layout = {between, -1};
        cursor text = start;
        bool header = !separator_is_spaces(between);
        int best = 0;
        int count = 0;
        bool counted = false;
        for (field_end ending = FIELD_SEPARATOR; ending == FIELD_SEPARATOR; count++) {
            field name = {{text.at, 0}, false};
            ending = next_field_in_full(&text, between, &name);
            counted |= count == 0 && ending == FIELD_SEPARATOR && names_line_numbers(name.text);
            int sureness = heads_items(name.text);
            header &= (counted || field_find(name, ids) < 0) && usual_role(name.text) != ROLE_ROW;
            layout.position = sureness > best ? count : sureness == best ? -1 : layout.position;
            best = sureness > best ? sureness : best;
        }
        layout.position = counted && count == 2 ? 1 : layout.position; /* a list from pandas or R */
        if (header && count > 1 && layout.position >= 0)
            return layout;
    }
    return WHOLE_LINES;
}

/* For a line that is no id as a whole: the id before empty fields, -1, or -2 if it has ids among others. */
static int32_t look_closer(cursor *text, const sparsum_ids *ids)
{
    for (const separator *between = SEPARATORS; between < SEPARATORS + SEPARATOR_COUNT; between++) {
        cursor copy = *text;
        list_line line = read_line(&copy, (list_layout){between, 0}, ids);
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

static sparsum_status read_lines(const source *input, const sparsum_ids *ids, bool *listed,
                                 int64_t unknown[2], unknown_ids *missed, sparsum_error *error)
{
    cursor text = {input->begin, input->limit, input->line};
    list_layout layout = text.at < text.limit ? find_layout(text, ids) : WHOLE_LINES;
    while (text.at < text.limit) {
        cursor start = text;
        list_line line = read_line(&text, layout, ids);
        bool whole = line.ending == FIELD_LINE_END;
        if ((line.number < 0 || !whole) && layout.between == &NOTHING) {
            cursor closer = start;
            line.number = look_closer(&closer, ids);
            text = line.number >= 0 ? closer : text;
            whole |= line.number >= 0;
        }
        if (line.number < -1)
            return fail_at(error, input->name, start.lines,
                           "this line has several fields; list one item's id a line, or start with a header "
                           "that calls their field item and has no users");
        if (!whole)
            return fail_at(error, input->name, start.lines, "%s", field_problem(line.ending));
        if (layout.between != &NOTHING && start.at == input->begin)
            continue; /* the header that gave the layout */
        if (line.number >= 0)
            listed[line.number] = true;
        else if (line.id.text.length > 0 && !(start.at == input->begin && heads_items(line.id.text)) &&
                 unknown[0]++ == 0)
            unknown[1] = start.lines;
        if (line.number < 0 && unknown_ids_add(missed, line.id.text, start.lines, error) != SPARSUM_OK)
            return SPARSUM_NO_MEMORY;
    }
    return SPARSUM_OK;
}

sparsum_status sparsum_read_id_list(sparsum_context *context, const char *path, const sparsum_ids *ids,
                                    bool *listed, int64_t unknown[2], sparsum_error *error)
{
    if (!context || !path || !ids || !listed || !unknown)
        return fail_null(error);
    phase before = context_enter(context, PHASE_READ);
    memset(listed, 0, (size_t)ids->count * sizeof *listed);
    unknown[0] = unknown[1] = 0;
    source input;
    unknown_ids missed = {0};
    sparsum_status status = source_open(context, path, &input, error);
    if (status == SPARSUM_OK)
        status = source_take_all(&input, error);
    if (status == SPARSUM_OK)
        status = read_lines(&input, ids, listed, unknown, &missed, error);
    if (status == SPARSUM_OK)
        status = unknown_ids_check(context, &missed, ids, SPARSUM_COLUMNS, input.name, error);
    unknown_ids_release(&missed);
    source_close(&input);
    context_enter(context, before);
    return status;
}
