/* Host memory for what outlives a call or grows; a method's working memory comes from an arena. It comes
 * zeroed and aligned to 64 bytes, and is counted by reference, so that records, views and models can share an
 * array that no longer changes. */
#pragma once

#include "base/error.h"

/* In an array of this size or more, pages that stay unused cost nothing. A smaller one is cleared at once. */
enum { LAZY_BYTES = 256 << 10 };

/* NULL, with the error filled as SPARSUM_NO_MEMORY, when it can't be had; and after any failure. */
void *memory_new(int64_t count, size_t size, sparsum_error *error);
void *memory_copy(const void *from, size_t bytes, sparsum_error *error);
char *memory_copy_string(const char *string, sparsum_error *error);

/* Makes an array that has one owner hold at least `count` elements, keeping its contents. `array` is
 * the address of its pointer, which may be NULL. On failure the array is unchanged. */
sparsum_status memory_reserve(void *array, int64_t count, size_t size, sparsum_error *error);

/* Adds an owner. Like memory_free, it accepts NULL. */
void *memory_share(const void *memory);

/* Drops an owner, and frees the memory with the last. */
void memory_free(const void *memory);
