#include "io/schema/wide_line.h"

#include "base/memory.h"

enum { WINDOW_BYTES = 1 << 22 };

/* Splits the line at the start of the window, and consumes it unless it ends inside quotes. */
static sparsum_status split_line(wide_line *line, field_end *ending, sparsum_error *error)
{
    source *input = line->input;
    cursor text = {input->begin, input->limit, 0};
    line->number = input->line;
    line->width = line->filled = 0;
    do {
        if (line->width == line->room) {
            sparsum_status status =
                memory_reserve(&line->fields, line->room = 2 * line->room + 16, sizeof(token), error);
            if (status != SPARSUM_OK)
                return status;
        }
        *ending = next_field(&text, &line->between, &line->fields[line->width]);
        if (*ending <= FIELD_LINE_END && line->fields[line->width++].text.length > 0)
            line->filled = line->width;
    } while (*ending == FIELD_SEPARATOR);
    if (*ending == FIELD_LINE_END) {
        input->begin = text.at;
        input->line += text.lines;
    }
    return SPARSUM_OK;
}

sparsum_status wide_line_take(wide_line *line, bool may_be_empty, sparsum_error *error)
{
    source *input = line->input;
    for (sparsum_status status = SPARSUM_OK;;) {
        line->width = line->filled = 0;
        if (status != SPARSUM_OK || (input->begin == input->limit && input->finished))
            return status;
        if (input->begin == input->limit) {
            status = UNTIL_FAILURE(source_progress(input), source_fill(input, WINDOW_BYTES, error));
            continue;
        }
        field_end ending = FIELD_LINE_END;
        status = split_line(line, &ending, error);
        if (status == SPARSUM_OK && ending == FIELD_OPEN_QUOTE && !input->finished)
            status = source_widen(input, error);
        else if (status == SPARSUM_OK && ending != FIELD_LINE_END)
            status = fail_at(error, input->name, line->number, "%s", field_problem(ending));
        else if (status == SPARSUM_OK && (may_be_empty || line->filled > 0))
            return SPARSUM_OK;
    }
}

sparsum_status wide_line_take_top(wide_line *line, const dialect *text, sparsum_error *error)
{
    field_end ending;
    dialect_seek(text, text->header >= 0 ? text->header : text->first, line->input);
    sparsum_status status = split_line(line, &ending, error);
    dialect_seek(text, text->first, line->input);
    return status;
}

sparsum_text wide_line_text(wide_line *line, int32_t at)
{
    token found = at < line->width ? line->fields[at] : (token){{"", 0}, 0};
    return found.escaped && found.text.length <= sizeof line->unescaped
               ? field_unescape(found, line->unescaped)
               : found.text;
}
