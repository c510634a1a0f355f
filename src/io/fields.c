#include "io/fields.h"

const separator SEPARATORS[] = {{"\t", 1}, {"::", 2}, {";", 1}, {",", 1}, {"|", 1}, {" ", 1}};

static bool at_separator(const char *at, const separator *between)
{
    return separator_is_spaces(between) ? is_blank(*at) : memcmp(at, between->text, between->length) == 0;
}

/* Spaces and tabs around a field are not part of it, unless they are the separator. */
static const char *skip_padding(const char *at, const separator *between)
{
    while (is_blank(*at) && (separator_is_spaces(between) || !at_separator(at, between)))
        at++;
    return at;
}

static field_end pass_ending(cursor *text, const char *end, const separator *between)
{
    if (is_line_end(*end)) {
        text->at = after_line_end(end);
        text->lines++;
        return FIELD_LINE_END;
    }
    text->at = end + between->length;
    return FIELD_SEPARATOR;
}

static field_end read_plain(cursor *text, const char *begin, const separator *between, field *found)
{
    const char *end = begin;
    for (; !is_line_end(*end) && !at_separator(end, between); end++)
        if (*end == '\0')
            return FIELD_ZERO_BYTE;
    *found = (field){text_trimmed((sparsum_text){begin, (size_t)(end - begin)}), false};
    return pass_ending(text, end, between);
}

field_end next_field_in_full(cursor *text, const separator *between, field *found)
{
    const char *begin = skip_padding(text->at, between);
    *found = (field){{begin, 0}, false};
    if (*begin != '"')
        return read_plain(text, begin, between, found);

    int64_t lines = 0;
    const char *quote = begin + 1;
    for (; *quote != '"' || quote[1] == '"'; quote++) {
        if (quote + 1 >= text->limit)
            return FIELD_OPEN_QUOTE;
        if (*quote == '"') {
            found->escaped = true;
            quote++;
        }
        lines += *quote == '\n' || (*quote == '\r' && quote[1] != '\n');
    }
    const char *end = separator_is_spaces(between) ? quote + 1 : skip_padding(quote + 1, between);
    if (!is_line_end(*end) && !at_separator(end, between)) /* as in: "Heroes" (1977) */
        return lines ? FIELD_STRAY_QUOTE : read_plain(text, begin, between, found);
    found->text = (sparsum_text){begin + 1, (size_t)(quote - begin - 1)};
    text->lines += lines;
    return pass_ending(text, end, between);
}

sparsum_text field_unescape(field escaped, char *to)
{
    size_t length = 0;
    for (size_t at = 0; at < escaped.text.length; at++) {
        to[length++] = escaped.text.data[at];
        at += escaped.escaped && escaped.text.data[at] == '"';
    }
    return (sparsum_text){to, length};
}

const char *field_problem(field_end ending)
{
    if (ending == FIELD_ZERO_BYTE)
        return "there is a zero byte, so this is not text, or is UTF-16 without a byte order mark; save the "
               "table as UTF-8 CSV";
    return "a quote is opened and never closed; close it, and double any quote inside a quoted field";
}

int32_t field_find(field id, const sparsum_ids *ids)
{
    char unescaped[2 * SPARSUM_MAX_ID_BYTES];
    return id.text.length > sizeof unescaped ? -1 : sparsum_ids_find(ids, field_unescape(id, unescaped));
}
