#include "io/schema/sample.h"

#include "base/memory.h"

void sample_split(cursor text, separator between, sample *lines, sparsum_error *error)
{
    lines->between = between;
    lines->count = 0;
    for (int32_t used = 0;;) {
        lines->rest = text;
        if (text.at == text.limit || lines->count == SAMPLE_LINES ||
            memory_reserve(&lines->fields, used + SAMPLE_FIELDS, sizeof(sparsum_text), error) != SPARSUM_OK)
            return;
        sample_line line = {.begin = text.at, .number = text.lines, .first_field = used};
        field_end ending = FIELD_SEPARATOR;
        for (int32_t position = 0; ending == FIELD_SEPARATOR; position++) {
            token found;
            ending = next_field_in_full(&text, &between, &found);
            if (position < SAMPLE_FIELDS)
                lines->fields[used + position] = found.text;
            line.filled += found.text.length > 0;
            line.width = found.text.length > 0 ? position + 1 : line.width;
        }
        if (ending != FIELD_LINE_END)
            return;
        if (line.filled > 0)
            lines->lines[lines->count++] = line;
        used += (int32_t)smaller(line.width, SAMPLE_FIELDS);
    }
}

sparsum_text sample_field(const sample *lines, int32_t line, int32_t position)
{
    if (position < 0 || line >= lines->count || position >= sample_width(lines, line))
        return text_of("");
    return lines->fields[lines->lines[line].first_field + position];
}

int32_t sample_usual_width(const sample *lines, int32_t *lines_with_it)
{
    int32_t width = 0;
    int32_t most = 0;
    for (int32_t line = 0; line < lines->count; line++) {
        int32_t same = 0;
        for (int32_t other = 0; other < lines->count; other++)
            same += lines->lines[other].width == lines->lines[line].width;
        width = same >= most ? lines->lines[line].width : width;
        most = (int32_t)larger(most, same);
    }
    if (lines_with_it)
        *lines_with_it = most;
    return width;
}

bool sample_has_id(const sample *lines, int32_t first, sparsum_text text)
{
    for (int32_t line = first; line < lines->count; line++)
        if (text_equals(text, sample_field(lines, line, 0)) ||
            text_equals(text, sample_field(lines, line, 1)))
            return true;
    return false;
}
