/* The one way to fail. A function that can fail has the call's error, by itself or in the context, and
 * records its failure there. The first failure stays: later ones are its consequences. */
#pragma once

#include "sparsum.h"

/* How a message names an option, or an option with its value. It reads --min-support, or -k for a letter, and
 * the error's details say where, so that Python can spell its own keyword there. */
#define OPT(name) OPTION_MARKED(#name)
#define OPT_IS(name, value) OPTION_MARKED(#name " " value)
#define OPTION_MARKED(text) "\033\1" text "\2"

enum { MOST_OPTIONS_NAMED = 15 };

/* These lie at the end of `message`, as the public struct cannot grow. python/sparsum/_call.py reads them. */
typedef struct error_details {
    uint16_t system_error; /* errno, or 0 */
    uint16_t count;
    uint16_t options[MOST_OPTIONS_NAMED][2]; /* where each begins and ends in the message */
} error_details;

enum { MESSAGE_BYTES = sizeof((sparsum_error *)0)->message - sizeof(error_details) };

/* Writes "FILE: line N: MESSAGE", leaving out a NULL file and a line of 0. It is one line: control characters
 * are escaped. */
void error_set(sparsum_error *error, sparsum_status status, const char *file, int64_t line,
               const char *format, ...) __attribute__((format(printf, 5, 6)));
void error_set_errno(sparsum_error *error, const char *file, const char *action);

/* Records the failure of another error, if it has one, with a file and a line before its message. */
sparsum_status error_pass_on(sparsum_error *error, const sparsum_error *cause, const char *file,
                             int64_t line);

/* For a caller's error at the start of a call, and for a failure that is worded anew or can be borne. */
static inline sparsum_error *error_clear(sparsum_error *error)
{
    if (error)
        error->status = SPARSUM_OK;
    return error;
}

/* Each fills the error and has the status as its value: `return fail(...)`. They are macros so that
 * static analysis sees that the value is never SPARSUM_OK. */
#define fail(error, status, ...) (error_set(error, status, NULL, 0, __VA_ARGS__), status)
#define fail_at(error, file, line, ...)                                                                      \
    (error_set(error, SPARSUM_BAD_DATA, file, line, __VA_ARGS__), SPARSUM_BAD_DATA)
#define fail_errno(error, file, action) (error_set_errno(error, file, action), SPARSUM_IO_FAILED)
#define fail_null(error)                                                                                     \
    fail(error_clear(error), SPARSUM_BAD_ARGUMENT, "%s: a required argument is NULL", __func__)

/* Makes up to 8 calls in order, and stops at the first that fails. Its value is that one's status. */
#define UNTIL_FAILURE(...)                                                                                   \
    UNTIL_FAILURE_OF(__VA_ARGS__, NO_CALL, NO_CALL, NO_CALL, NO_CALL, NO_CALL, NO_CALL, NO_CALL, NO_CALL)
#define UNTIL_FAILURE_OF(a, b, c, d, e, f, g, h, ninth, ...)                                                 \
    same_status(__extension__((a) ?: (b) ?: (c) ?: (d) ?: (e) ?: (f) ?: (g) ?: (h) ?: IS_##ninth))
#define IS_NO_CALL SPARSUM_OK
static const sparsum_status NO_CALL = SPARSUM_OK;

/* So that the value may go unused. */
static inline sparsum_status same_status(sparsum_status status)
{
    return status;
}

/* A few words for a message, returned by value: `phrase_bytes(n).text`. */
typedef struct phrase {
    char text[192];
} phrase;

phrase phrase_count(int64_t count); /* 1,234,567 */
phrase phrase_bytes(double bytes);  /* 164 GB (163,840,000,000 bytes) */

/* A user's text in quotes, shortened, with control characters escaped. */
phrase phrase_quoted(sparsum_text text);
