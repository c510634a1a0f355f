#include "io/formats/gml_tokens.h"

#include <stdlib.h>

#include "base/portable.h"
#include "base/text.h"

enum { PROGRESS_LINES = 1 << 16, LONGEST_REFERENCE = 12 };

static void put(gml_tokens *tokens, uint32_t byte)
{
    if (tokens->text.length <= SPARSUM_MAX_ID_BYTES)
        tokens->bytes[tokens->text.length++] = (char)byte;
}

static void put_utf8(gml_tokens *tokens, uint32_t code)
{
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    put(tokens, more ? (0xff80U >> more & 0xff) | code >> 6 * more : code);
    while (more-- > 0)
        put(tokens, 0x80 | (code >> 6 * more & 0x3f));
}

static void advance(gml_tokens *tokens, size_t bytes)
{
    tokens->rest = (sparsum_text){tokens->rest.data + bytes, tokens->rest.length - bytes};
}

/* The character that a reference at the start of the text stands for, or 0. */
static uint32_t decode_reference(sparsum_text text, size_t *length)
{
    static const char *const NAMES[] = {"&amp;", "&quot;", "&lt;", "&gt;", "&apos;"};
    char copy[LONGEST_REFERENCE + 1] = {0};
    memcpy(copy, text.data, (size_t)smaller((int64_t)text.length, LONGEST_REFERENCE));
    for (int index = 0; index < COUNT_OF(NAMES); index++) {
        *length = strlen(NAMES[index]);
        if (strncmp(copy, NAMES[index], *length) == 0)
            return (uint32_t) "&\"<>'"[index];
    }
    bool hexadecimal = copy[2] == 'x';
    char *end = copy;
    unsigned long code = copy[1] == '#' ? strtoul(copy + 2 + hexadecimal, &end, hexadecimal ? 16 : 10) : 0;
    *length = (size_t)(end - copy) + 1;
    return *end == ';' && code <= 0x10ffff ? (uint32_t)code : 0;
}

static sparsum_status take_string(gml_tokens *tokens)
{
    for (advance(tokens, 1); tokens->rest.length == 0 || tokens->rest.data[0] != '"';) {
        if (tokens->rest.length == 0) {
            if (!source_take_line(tokens->input, &tokens->rest))
                return source_fail(tokens->input, tokens->line, "a quote opens here and is never closed");
            put(tokens, '\n');
            continue;
        }
        size_t length = 1;
        uint32_t code = tokens->rest.data[0] == '&' ? decode_reference(tokens->rest, &length) : 0;
        if (code)
            put_utf8(tokens, code);
        else
            put(tokens, (unsigned char)tokens->rest.data[0]);
        advance(tokens, code ? length : 1);
    }
    advance(tokens, 1);
    return SPARSUM_OK;
}

sparsum_status gml_next(gml_tokens *tokens)
{
    source *input = tokens->input;
    tokens->text = (sparsum_text){tokens->bytes, 0};
    bool starts_line = false;
    for (;;) {
        while (tokens->rest.length > 0 && is_blank(tokens->rest.data[0]))
            advance(tokens, 1);
        if (tokens->rest.length > 0 && tokens->rest.data[0] != '#')
            break;
        if (input->line % PROGRESS_LINES == 0)
            source_progress(input);
        if (!source_take_line(input, &tokens->rest)) {
            tokens->kind = GML_END;
            return context_status(input->context);
        }
        starts_line = true;
    }
    tokens->line = input->line - 1;
    char first = tokens->rest.data[0];
    tokens->kind = first == '"' ? GML_STRING : first == '[' ? GML_OPEN : first == ']' ? GML_CLOSE : GML_WORD;
    if (tokens->kind == GML_OPEN)
        tokens->after_lone_bracket = starts_line && text_trimmed(tokens->rest).length == 1;
    if (tokens->kind == GML_STRING)
        return take_string(tokens);
    do {
        put(tokens, (unsigned char)tokens->rest.data[0]);
        advance(tokens, 1);
    } while (tokens->kind == GML_WORD && tokens->rest.length > 0 && !strchr(" \t[]\"", tokens->rest.data[0]));
    return SPARSUM_OK;
}

sparsum_status gml_next_value(gml_tokens *tokens)
{
    sparsum_text value = text_trimmed(tokens->rest);
    if (!tokens->by_lines || !tokens->after_lone_bracket || value.length == 0 || text_spells(value, "["))
        return gml_next(tokens);
    bool quoted = value.length > 1 && value.data[0] == '"' && value.data[value.length - 1] == '"';
    if (value.data[0] == '"' && !quoted)
        return gml_next(tokens); /* it goes on over lines */
    tokens->kind = quoted ? GML_STRING : GML_WORD;
    tokens->text.length = 0;
    for (size_t at = quoted; at < value.length - quoted; at++)
        put(tokens, (unsigned char)value.data[at]);
    advance(tokens, tokens->rest.length);
    return SPARSUM_OK;
}
