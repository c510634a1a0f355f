#include "io/schema/wide_line.h"

#include "base/memory.h"
#include "io/schema/next_part.h"

enum { WINDOW_BYTES = 1 << 22 };

/* Splits the line at the start of the window, and consumes it unless it ends inside quotes. */
static field_end split_line(wide_line *line)
{
    source *input = line->input;
    cursor text = {input->begin, input->limit, 0, !input->finished};
    line->number = input->line;
    line->width = line->filled = 0;
    field_end ending = FIELD_SEPARATOR;
    while (ending == FIELD_SEPARATOR) {
        if (line->width == line->room) {
            line->room = 2 * line->room + 16;
            if (memory_reserve(&line->fields, line->room, sizeof(token), input->context->error) != SPARSUM_OK)
                break;
        }
        ending = next_field(&text, &line->between, &line->fields[line->width]);
        if (ending <= FIELD_LINE_END && line->fields[line->width++].text.length > 0)
            line->filled = line->width;
    }
    if (ending == FIELD_LINE_END) {
        input->begin = text.at;
        input->line += text.lines;
    }
    return ending;
}

bool wide_line_take(wide_line *line, bool may_be_empty)
{
    source *input = line->input;
    if (input->starts_again)
        take_next_part(input);
    while (context_ok(input->context) &&
           (input->begin < input->limit || !input->finished || take_next_part(input))) {
        if (input->begin == input->limit) {
            source_progress(input);
            source_fill(input, WINDOW_BYTES);
            continue;
        }
        field_end ending = split_line(line);
        if (ending == FIELD_OPEN_QUOTE && !input->finished)
            source_widen(input);
        else if (ending != FIELD_LINE_END)
            wide_line_fail(line, "%s", field_problem(ending));
        else if (may_be_empty || line->filled > 0)
            return true;
    }
    return false;
}

void wide_line_take_top(wide_line *line, const dialect *text)
{
    line->between = text->lines.between;
    dialect_seek(text, text->header >= 0 ? text->header : text->first, line->input);
    split_line(line);
    dialect_seek(text, text->first, line->input);
}

sparsum_text wide_line_text(wide_line *line, int32_t at)
{
    token found = at < line->width ? line->fields[at] : (token){{"", 0}, 0};
    return found.escaped && found.text.length <= sizeof line->unescaped
               ? field_unescape(found, line->unescaped)
               : found.text;
}
