#include "io/text/fields.h"

/* A quote that is not closed within so many bytes may have been, after a backslash. */
enum { LONG_FIELD = 1 << 20 };

sparsum_status separator_parse(const char *text, separator *between, sparsum_error *error)
{
    size_t length = strlen(text);
    if (length == 0 || length > LONGEST_SEPARATOR || strpbrk(text, "\"\r\n"))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    OPT(separator) " takes 1 to 8 bytes, with no quote or line end");
    *between = (separator){.length = (uint8_t)length};
    memcpy(between->text, text, length);
    return SPARSUM_OK;
}

phrase separator_in_words(const separator *between)
{
    if (separator_is_spaces(between))
        return (phrase){"spaces"};
    return strcmp(between->text, "\t") == 0 ? (phrase){"tabs"} : phrase_quoted(text_of(between->text));
}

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

static field_end read_plain(cursor *text, const char *begin, const separator *between, token *found)
{
    const char *end = begin;
    for (; !is_line_end(*end) && !at_separator(end, between); end++)
        if (*end == '\0')
            return FIELD_ZERO_BYTE;
    *found = (token){text_trimmed((sparsum_text){begin, (size_t)(end - begin)}), 0};
    return pass_ending(text, end, between);
}

/* For a field in quotes that RFC 4180 cannot read: MySQL and others put a backslash before a quote. */
static bool read_backslashed(cursor *text, const char *begin, const separator *between, token *found,
                             field_end *ending)
{
    const char *quote = begin + 1;
    for (; *quote != '"'; quote += 1 + (*quote == '\\' && !is_line_end(quote[1])))
        if (is_line_end(*quote))
            return false;
    if (!is_line_end(quote[1]) && !at_separator(quote + 1, between))
        return false;
    *found = (token){{begin + 1, (size_t)(quote - begin - 1)}, '\\'};
    *ending = pass_ending(text, quote + 1, between);
    return true;
}

field_end next_field_in_full(cursor *text, const separator *between, token *found)
{
    const char *begin = skip_padding(text->at, between);
    *found = (token){{begin, 0}, 0};
    if (*begin != '"')
        return read_plain(text, begin, between, found);

    int64_t lines = 0;
    field_end ending = FIELD_OPEN_QUOTE;
    const char *quote = begin + 1;
    for (bool tried = false; *quote != '"' || quote[1] == '"'; quote++) {
        bool at_limit = quote + 1 >= text->limit;
        if (!tried && (quote - begin > LONG_FIELD || (at_limit && !text->goes_on))) {
            if (read_backslashed(text, begin, between, found, &ending))
                return ending;
            tried = true;
        }
        if (at_limit)
            return FIELD_OPEN_QUOTE;
        if (*quote == '"') {
            found->escaped = '"';
            quote++;
        }
        lines += *quote == '\n' || (*quote == '\r' && quote[1] != '\n');
    }
    const char *end = separator_is_spaces(between) ? quote + 1 : skip_padding(quote + 1, between);
    if (!is_line_end(*end) && !at_separator(end, between)) {
        if (read_backslashed(text, begin, between, found, &ending))
            return ending;
        return lines ? FIELD_STRAY_QUOTE : read_plain(text, begin, between, found); /* "Heroes" (1977) */
    }
    found->text = (sparsum_text){begin + 1, (size_t)(quote - begin - 1)};
    text->lines += lines;
    return pass_ending(text, end, between);
}

sparsum_text field_unescape(token escaped, char *to)
{
    size_t length = 0;
    const char *from = escaped.text.data;
    for (size_t at = 0; at < escaped.text.length; at++) {
        at += escaped.escaped && from[at] == escaped.escaped &&
              (from[at + 1] == '"' || from[at + 1] == from[at]);
        to[length++] = from[at];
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

int32_t field_find(token id, const sparsum_ids *ids)
{
    char unescaped[2 * SPARSUM_MAX_ID_BYTES];
    return id.text.length > sizeof unescaped ? -1 : sparsum_ids_find(ids, field_unescape(id, unescaped));
}
