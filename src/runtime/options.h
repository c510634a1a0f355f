/* The caller's structs, which can grow under a compiled program. Each starts with `size_t size`. */
#pragma once

#include "base/digits.h"
#include "runtime/option_table.h"

/* Defines NAME_options, and sparsum_NAME_options_init, from the entries of its table. */
#define DEFINE_OPTIONS(name, ...)                                                                            \
    const option_table name##_options = {#name, sizeof(sparsum_##name##_options),                            \
                                         (const option_entry[]){__VA_ARGS__, {0}}};                          \
    void sparsum_##name##_options_init(sparsum_##name##_options *options, size_t size)                       \
    {                                                                                                        \
        options_init(&name##_options, options, size);                                                        \
    }
#define DEFINE_NO_OPTIONS(name) DEFINE_OPTIONS(name, {0})

/* Gives `chosen` the caller's options, which may be NULL, over the defaults, and checks their ranges. */
sparsum_status options_take(const option_table *table, const void *given, void *chosen, sparsum_error *error);

/* An option's value as a model records it. The text may lie in `digits`. */
const char *option_text(const option_entry *entry, const void *options, char digits[DIGITS_ROOM]);

/* Fills the caller's `size` bytes from the library's struct, which is `known` bytes long. */
void sized_copy_out(void *theirs, size_t size, const void *ours, size_t known);

/* Lays the caller's struct, which may be NULL, over the library's. Refuses one that was never initialised, or
 * that sets a field this version doesn't know. */
sparsum_status sized_copy_in(void *ours, size_t known, const void *theirs, sparsum_error *error);
