/* Filling the caller's error, and wording the numbers and text inside it. */
#ifndef SPARSUM_BASE_ERROR_H
#define SPARSUM_BASE_ERROR_H

#include "sparsum.h"

/* Writes "FILE: line N: MESSAGE", leaving out a NULL file and a line of 0. It is one line: control characters
 * are escaped. */
void error_set(sparsum_error *error, sparsum_status status, const char *file, int64_t line,
               const char *format, ...) __attribute__((format(printf, 5, 6)));
void error_set_errno(sparsum_error *error, const char *file, const char *action);

/* Each fills the error and has the status as its value: `return fail(...)`. They are macros so that
 * static analysis sees that the value is never SPARSUM_OK. */
#define fail(error, status, ...) (error_set(error, status, NULL, 0, __VA_ARGS__), status)
#define fail_at(error, file, line, ...)                                                                      \
    (error_set(error, SPARSUM_BAD_DATA, file, line, __VA_ARGS__), SPARSUM_BAD_DATA)
#define fail_errno(error, file, action) (error_set_errno(error, file, action), SPARSUM_IO_FAILED)
#define fail_null(error) fail(error, SPARSUM_BAD_ARGUMENT, "%s: a required argument is NULL", __func__)

/* A few words for a message, returned by value: `phrase_bytes(n).text`. */
typedef struct phrase {
    char text[192];
} phrase;

phrase phrase_count(int64_t count); /* 1,234,567 */
phrase phrase_bytes(double bytes);  /* 164 GB (163,840,000,000 bytes) */

/* A user's text in quotes, shortened, with control characters escaped. */
phrase phrase_quoted(sparsum_text text);

#endif
