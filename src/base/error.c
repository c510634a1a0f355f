#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/text.h"

enum { LONGEST_PATH_SHOWN = 400, LONGEST_TEXT_SHOWN = 40 };

static char *details_of(const sparsum_error *error)
{
    return (char *)error->message + MESSAGE_BYTES;
}

/* Returns the end of the file and the line. */
static char *start_message(sparsum_error *error, sparsum_status status, const char *file, int64_t line)
{
    error->status = status;
    error->line = line;
    char *at = error->message;
    if (file)
        at = stpcpy(put_escaped(at, LONGEST_PATH_SHOWN, text_of(file)), ": ");
    return line > 0 ? at + sprintf(at, "line %" PRId64 ": ", line) : at;
}

static char *append(const sparsum_error *error, char *at, const char *text, size_t length)
{
    sparsum_escape((sparsum_text){text, length}, at, (size_t)(details_of(error) - at));
    return at + strlen(at);
}

void error_set(sparsum_error *error, sparsum_status status, const char *file, int64_t line,
               const char *format, ...)
{
    if (!error || error->status != SPARSUM_OK)
        return;
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_details details = {0};
    char *at = start_message(error, status, file, line);
    char *rest = cause;
    for (char *mark, *end; (mark = strstr(rest, "\033\1")) && (end = strchr(mark, '\2')); rest = end + 1) {
        at = append(error, at, rest, (size_t)(mark - rest));
        size_t length = strcspn(mark + 2, " \2");
        for (char *word = mark; (word = memchr(word, '_', (size_t)(mark + 2 + length - word)));)
            *word = '-';
        mark[0] = mark[1] = '-';
        mark += length == 1;
        uint16_t begin = (uint16_t)(at - error->message);
        at = append(error, at, mark, (size_t)(end - mark));
        if (details.count < MOST_OPTIONS_NAMED)
            memcpy(details.options[details.count++], (uint16_t[]){begin, (uint16_t)(at - error->message)}, 4);
    }
    append(error, at, rest, strlen(rest));
    memcpy(details_of(error), &details, sizeof details);
}

sparsum_status error_pass_on(sparsum_error *error, const sparsum_error *cause, const char *file, int64_t line)
{
    if (!error || error->status != SPARSUM_OK || cause->status == SPARSUM_OK)
        return error ? error->status : cause->status;
    char *at = start_message(error, cause->status, file, line);
    error->line = line ? line : cause->line;
    append(error, at, cause->message, strlen(cause->message));
    error_details details;
    memcpy(&details, details_of(cause), sizeof details);
    for (int place = 0; place < 2 * MOST_OPTIONS_NAMED; place++)
        details.options[place / 2][place % 2] += (uint16_t)(at - error->message);
    memcpy(details_of(error), &details, sizeof details);
    return cause->status;
}

void error_set_errno(sparsum_error *error, const char *file, const char *action)
{
    if (!error || error->status != SPARSUM_OK)
        return;
    char buffer[128];
    error_details details = {.system_error = (uint16_t)errno};
    error_set(error, SPARSUM_IO_FAILED, file, 0, "cannot %s: %s", action,
              strerror_r(errno, buffer, sizeof buffer));
    memcpy(details_of(error), &details, sizeof details);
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
