#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/text.h"

enum { LONGEST_PATH_SHOWN = 400, LONGEST_TEXT_SHOWN = 40 };

void error_set(sparsum_error *error, sparsum_status status, const char *file, int64_t line,
               const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    error->line = line;
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    char *at = error->message;
    if (file)
        at = stpcpy(put_escaped(at, LONGEST_PATH_SHOWN, text_of(file)), ": ");
    if (line > 0)
        at += sprintf(at, "line %" PRId64 ": ", line);
    sparsum_escape(text_of(cause), at, sizeof error->message - (size_t)(at - error->message));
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
    char *end = put_escaped(words.text + 1, ESCAPE_BYTES * shown, (sparsum_text){text.data, shown});
    sprintf(end, "%s\"", shown < text.length ? "..." : "");
    return words;
}
