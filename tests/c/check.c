#include "check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { EXIT_SKIPPED = 77 };

sparsum_error last_error;

static char temporary_path[] = "/tmp/sparsum-test-XXXXXX";

_Noreturn void check_failed(const char *file, int line, const char *format, ...)
{
    fprintf(stderr, "%s:%d: failed: ", file, line);
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void check_begin(const char *name)
{
    fprintf(stderr, "%s\n", name);
}

void *test_allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    CHECK(memory);
    return memory;
}

sparsum_context_options test_options(void)
{
    sparsum_context_options options;
    sparsum_context_options_init(&options, sizeof options);
    const char *device = getenv("SPARSUM_TEST_DEVICE");
    options.device = device ? device : "cpu";
    return options;
}

sparsum_context *test_context_with(sparsum_context_options options)
{
    sparsum_context *context;
    sparsum_status status = sparsum_context_new(&options, &context, &last_error);
    bool required = getenv("SPARSUM_REQUIRE_GPU") && strcmp(options.device, "cpu") != 0;
    if (status == SPARSUM_DEVICE_FAILED && !required) {
        fprintf(stderr, "skipped: %s\n", last_error.message);
        exit(EXIT_SKIPPED);
    }
    CHECK_OK(status);
    return context;
}

sparsum_context *test_context(int32_t threads)
{
    sparsum_context_options options = test_options();
    options.threads = threads;
    return test_context_with(options);
}

static void remove_temporary(void)
{
    unlink(temporary_path);
}

const char *test_file(const void *bytes, size_t count)
{
    static bool made;
    if (!made) {
        int descriptor = mkstemp(temporary_path);
        CHECK(descriptor >= 0 && close(descriptor) == 0 && atexit(remove_temporary) == 0);
        made = true;
    }
    CHECK(unlink(temporary_path) == 0);
    FILE *file = fopen(temporary_path, "wbx");
    CHECK(file && fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
    return temporary_path;
}

uint32_t test_checksum(const char *path)
{
    static unsigned char bytes[1 << 16];
    FILE *file = fopen(path, "rb");
    CHECK(file);
    uint32_t sum = 0;
    for (size_t count = sizeof bytes; count == sizeof bytes;) {
        count = fread(bytes, 1, sizeof bytes, file);
        sum = (uint32_t)crc32(sum, bytes, (unsigned)count);
    }
    CHECK(fclose(file) == 0);
    return sum;
}
