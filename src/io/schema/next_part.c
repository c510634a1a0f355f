#include "io/schema/next_part.h"

#include "base/memory.h"

static bool open_next(source *input)
{
    if (!input->parts || input->part + 1 == input->parts->count || !context_ok(input->context))
        return false;
    source last = *input;
    input->header = NULL;
    source_close(input);
    source_open(last.context, last.parts->paths[last.part + 1], input);
    input->parts = last.parts;
    input->part = last.part + 1;
    input->header = last.header;
    input->top_lines = last.top_lines;
    return context_ok(input->context);
}

static sparsum_text line_at(const char *begin)
{
    return (sparsum_text){begin, strcspn(begin, "\r\n")};
}

static bool is_known_header(const char *line)
{
    sparsum_text rest = line_at(line);
    int known = 0;
    for (const char *at = line; at < rest.data + rest.length; at++) {
        sparsum_text word = {at, strcspn(at, "\"\t,;| \r\n")};
        known += word.length > 0 && role_of(meaning_of(word).kind) != ROLE_NONE;
        at += word.length;
    }
    return known >= 2;
}

/* Whether it has at most so many lines. */
static bool is_short(const source *input, int lines)
{
    const char *rest = input->begin + strspn(input->begin, "\r\n");
    rest += lines > 0 ? line_at(rest).length : 0;
    return input->finished && rest + strspn(rest, "\r\n") >= input->limit;
}

void find_telling_part(source *input)
{
    int32_t filled = -1;
    while (input->parts && context_ok(input->context) && is_short(input, 1)) {
        filled = filled < 0 && !is_short(input, 0) ? input->part : filled;
        if (!open_next(input)) {
            input->part = (int32_t)larger(filled, 0) - 1;
            open_next(input);
            return;
        }
    }
    input->starts_again = filled >= 0;
}

void remember_top(source *input, const dialect *text)
{
    input->top_lines = input->line - 1;
    if (!input->parts || text->header < 0)
        return;
    sparsum_text line = line_at(text->lines.lines[text->header].begin);
    input->header = memory_new((int64_t)line.length + 1, 1, input->context->error);
    if (input->header)
        memcpy(input->header, line.data, line.length);
}

/* Programs differ in their quotes. A header may stand behind a #, which `header` lacks. */
static bool is_header(sparsum_text line, const char *header)
{
    const char *at = line.data + strspn(line.data, "#% ");
    header += strspn(header, "#% ");
    for (const char *end = line.data + line.length;; at++, header++) {
        at += strspn(at, "\"");
        header += strspn(header, "\"");
        if (at == end || !*header || strncasecmp(at, header, 1) != 0)
            return at == end && !*header;
    }
}

static void pass_top(source *input)
{
    const char *header = input->header;
    sparsum_text line;
    while (!header && input->top_lines > 0 && (*input->begin == '#' || *input->begin == '%') &&
           source_take_line(input, &line)) {
    }
    if (!header && is_known_header(input->begin))
        source_fail(input, input->line, "this file has a header, and another has none; give all the same");
    phrase other = {""};
    int64_t other_line = 0;
    while (header && (!other_line || input->line <= input->top_lines) && source_take_line(input, &line)) {
        if (is_header(line, header))
            return;
        if (!other_line && line.length > 0 && *line.data != '#' && *line.data != '%') {
            other = phrase_quoted(line);
            other_line = input->line - 1;
        }
    }
    if (other_line)
        source_fail(input, other_line,
                    "files are one table only if each starts with the same header, and this one has %s where "
                    "another has %s; name only the files of one table",
                    other.text, phrase_quoted(text_of(header)).text);
}

bool take_next_part(source *input)
{
    input->part = input->starts_again ? -1 : input->part;
    if (!open_next(input))
        return false;
    pass_top(input);
    return context_ok(input->context);
}
