#include "base/escape.h"

/* Of the UTF-8 character at the start; 1 for a byte that starts none. */
static size_t character_length(const unsigned char *bytes, size_t count)
{
    size_t length = bytes[0] < 0xc2 || bytes[0] > 0xf4 ? 1 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    for (size_t at = 1; at < length; at++)
        if (at == count || (bytes[at] & 0xc0) != 0x80)
            return 1;
    return length;
}

/* C0, DEL and C1, the last also as a bare byte; and those that break a line or turn its direction round. */
static bool is_control(const unsigned char *bytes, size_t length)
{
    uint32_t code = length == 1 ? bytes[0] : bytes[0] & 0x7fU >> length;
    for (size_t at = 1; at < length; at++)
        code = code << 6 | (bytes[at] & 0x3fU);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

char *put_escaped(char *out, size_t room, sparsum_text text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    for (size_t at = 0; at < text.length;) {
        size_t length = character_length(bytes + at, text.length - at);
        bool control = is_control(bytes + at, length);
        size_t needed = control ? ESCAPE_BYTES * length : length;
        if (needed > room)
            break;
        room -= needed;
        for (size_t end = at + length; at < end; at++) {
            if (control) {
                *out++ = '\\';
                *out++ = 'x';
                *out++ = "0123456789abcdef"[bytes[at] >> 4];
            }
            *out++ = (char)(control ? "0123456789abcdef"[bytes[at] & 15] : text.data[at]);
        }
    }
    return out;
}

void sparsum_escape(sparsum_text text, char *escaped, size_t size)
{
    if (escaped && size > 0)
        *put_escaped(escaped, size - 1, text) = '\0';
}
