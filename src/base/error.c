#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_PATH_SHOWN = 400, LONGEST_TEXT_SHOWN = 40 };

void error_set(sparsum_error *error, sparsum_status status, const char *file, int64_t line,
               const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    error->line = line;
    size_t used = 0;
    if (file)
        used += (size_t)snprintf(error->message, sizeof error->message, "%.*s: ", LONGEST_PATH_SHOWN, file);
    if (line > 0)
        used +=
            (size_t)snprintf(error->message + used, sizeof error->message - used, "line %" PRId64 ": ", line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}

void error_set_errno(sparsum_error *error, const char *file, const char *action)
{
    char buffer[128];
    const char *cause = strerror_r(errno, buffer, sizeof buffer);
    error_set(error, SPARSUM_IO_FAILED, file, 0, "cannot %s: %s", action, cause);
}

phrase phrase_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    phrase words = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > (count < 0) && (length - from) % 3 == 0)
            words.text[to++] = ',';
        words.text[to++] = digits[from];
    }
    return words;
}

phrase phrase_bytes(double bytes)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
    double scaled = bytes;
    int unit = 0;
    for (; scaled >= 999.5 && unit < 6; unit++)
        scaled /= 1000;
    phrase words;
    if (unit == 0 || bytes > 9e18)
        snprintf(words.text, sizeof words.text, "%.3g %s", scaled, units[unit]);
    else
        snprintf(words.text, sizeof words.text, "%.3g %s (%.32s bytes)", scaled, units[unit],
                 phrase_count((int64_t)bytes).text);
    return words;
}

phrase phrase_quoted(sparsum_text text)
{
    size_t shown = text.length < LONGEST_TEXT_SHOWN ? text.length : LONGEST_TEXT_SHOWN;
    while (shown > 0 && shown < text.length && (text.data[shown] & 0xc0) == 0x80)
        shown--; /* not inside a UTF-8 character */
    phrase words = {"\""};
    size_t used = 1;
    for (size_t at = 0; at < shown; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        bool control = byte < ' ' || byte == 0x7f;
        used +=
            (size_t)snprintf(words.text + used, sizeof words.text - used, control ? "\\x%02x" : "%c", byte);
    }
    snprintf(words.text + used, sizeof words.text - used, "%s\"", shown < text.length ? "..." : "");
    return words;
}
