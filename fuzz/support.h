/* What the fuzz targets share. A broken promise aborts, which libFuzzer reports with the input. */
#pragma once

#include "sparsum.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

extern sparsum_error error;

_Noreturn void broken(const char *promise);

static inline void require(bool kept, const char *promise)
{
    if (!kept)
        broken(promise);
}

/* Whether the call has succeeded. If not, it must have blamed the input or the memory, in words. */
bool succeeded(sparsum_status status);

sparsum_context *context_with_threads(int32_t threads);
sparsum_context *the_context(void);

/* Writes a file in a folder that the end of the program removes, and returns its path until the next call. */
const char *put_file(const char *name, const void *bytes, size_t count);
const char *the_folder(void);

/* If the call has succeeded, writes the result and frees it. */
void write_out(sparsum_status status, sparsum_result **result, sparsum_style style);

/* A small table with text ids, or with numbered ones. */
sparsum_table *small_table(bool numbered);
