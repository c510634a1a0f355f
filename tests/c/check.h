/* Checks for the C tests. A failed check prints where and why, and ends the program. */
#pragma once

#include <math.h>
#include <string.h>

#include "sparsum.h"

/* The error that tests pass to the library, so that a failed check can print it. */
extern sparsum_error last_error;

_Noreturn void check_failed(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, "%s", #condition))

#define CHECK_OK(call)                                                                                       \
    ((call) == SPARSUM_OK ? (void)0 : check_failed(__FILE__, __LINE__, "%s: %s", #call, last_error.message))

/* For a function inside the library, which leaves its failure in the context. */
#define AS_CALL(context, step) ((step), call_end((call){context, &last_error, PHASE_IDLE}))

#define CHECK_FAILS(call, expected, words)                                                                   \
    ((call) == (expected) && last_error.status == (expected) && strstr(last_error.message, words)            \
         ? (void)0                                                                                           \
         : check_failed(__FILE__, __LINE__, "%s gave: %s", #call, last_error.message))

/* Written so that NaN fails. */
#define CHECK_NEAR(actual, expected, tolerance)                                                              \
    (fabs((double)(actual) - (double)(expected)) <= (tolerance)                                              \
         ? (void)0                                                                                           \
         : check_failed(__FILE__, __LINE__, "%s is %.9g, not %.9g", #actual, (double)(actual),               \
                        (double)(expected)))

/* Declares `options` of that kind, at their defaults. */
#define DEFAULT_OPTIONS(kind)                                                                                \
    sparsum_##kind##_options options;                                                                        \
    sparsum_##kind##_options_init(&options, sizeof options)

#define RUN(test) (check_begin(#test), test())
void check_begin(const char *name);

/* Zeroed, and never NULL. */
void *test_allocate(int64_t count, size_t size);

/* Options for the device that SPARSUM_TEST_DEVICE names. */
sparsum_context_options test_options(void);

/* Ends the program as skipped if the machine lacks the device; as failed if SPARSUM_REQUIRE_GPU is set and
 * that device is the GPU. */
sparsum_context *test_context_with(sparsum_context_options options);
sparsum_context *test_context(int32_t threads);

/* Writes a temporary file, which the next call replaces and the end of the program removes. */
const char *test_file(const void *bytes, size_t count);

uint32_t test_checksum(const char *path);
