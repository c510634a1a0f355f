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

static bool starts_with_known_name(const char *line)
{
    line += *line == '"';
    meaning meant = meaning_of((sparsum_text){line, strcspn(line, "\"\t,;| \r\n")});
    return role_of(meant.kind) != ROLE_NONE && (meant.usual || meant.is_id);
}

void pass_empty_parts(source *input)
{
    while (context_ok(input->context) && input->finished) {
        const char *rest =
            input->begin + (starts_with_known_name(input->begin) ? line_at(input->begin).length : 0);
        if (rest + strspn(rest, "\r\n") < input->limit || !open_next(input))
            return;
    }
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
    sparsum_text line;
    while (!input->header && input->top_lines > 0 && (*input->begin == '#' || *input->begin == '%') &&
           source_take_line(input, &line)) {
    }
    if (!input->header && starts_with_known_name(input->begin))
        source_fail(input, input->line,
                    "this file has a header, and those before it have none; give all the same");
    while (input->header && source_take_line(input, &line) && !is_header(line, input->header))
        if (line.length > 0 && *line.data != '#' && *line.data != '%' && input->line > input->top_lines)
            source_fail(
                input, input->line - 1,
                "files are one table only if each starts with the same header, and this one has %s where "
                "those before it have %s; name only the files of one table",
                phrase_quoted(line).text, phrase_quoted(text_of(input->header)).text);
}

bool take_next_part(source *input)
{
    if (!open_next(input))
        return false;
    pass_top(input);
    return context_ok(input->context);
}
