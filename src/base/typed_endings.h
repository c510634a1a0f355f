/* The names of results that are written with their types. */
#pragma once

#include "base/text.h"

static inline bool names_parquet(const char *path)
{
    return text_ends_with(text_of(path), ".parquet");
}

static inline bool names_typed_file(const char *path)
{
    return names_parquet(path) || text_ends_with(text_of(path), ".arrow") ||
           text_ends_with(text_of(path), ".feather");
}
