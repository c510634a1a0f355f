#include "io/write/markup.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/listing.h"

enum { MOST_NAME_BYTES = 48 };

void markup_result(sparsum_context *context, const char *column, void (*put)(FILE *out, void *data),
                   void *data, sparsum_result **result)
{
    listing list = {.context = context};
    char *text = NULL;
    size_t length;
    FILE *out = context_ok(context) ? open_memstream(&text, &length) : NULL;
    if (out)
        put(out, data);
    if (!out || fclose(out) != 0)
        error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory for the picture");
    else
        listing_add(&list, text);
    free(text);
    listing_finish(&list, &column, 1, result);
}

/* Of a character that XML allows, in UTF-8; else 1. */
static size_t character_bytes(const unsigned char *bytes, size_t left)
{
    static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *bytes < 0xc0 || *bytes > 0xf4 ? 1 : *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    uint32_t code = *bytes & 0x7fU >> length;
    for (size_t at = 1; at < length; at++) {
        if (at == left || (bytes[at] & 0xc0) != 0x80)
            return 1;
        code = code << 6 | (bytes[at] & 0x3f);
    }
    return code < LEAST[length] || code > 0x10ffff || code >> 11 == 0x1b || code >> 1 == 0x7fff ? 1 : length;
}

void markup_put_name(FILE *out, sparsum_text name, bool for_graphviz)
{
    for (size_t at = 0; at < name.length;) {
        unsigned char first = (unsigned char)name.data[at];
        size_t length = character_bytes((const unsigned char *)name.data + at, name.length - at);
        if (at >= MOST_NAME_BYTES) {
            fputs("...", out);
            break;
        }
        if (first < ' ')
            fputc(' ', out);
        else if (first == '\\' && for_graphviz)
            fputs("\\\\", out);
        else if (length == 1 && (first >= 0x7f || strchr("&<>\"[]", first)))
            fprintf(out, "&#%d;", first);
        else
            fwrite(name.data + at, 1, length, out);
        at += length;
    }
}
