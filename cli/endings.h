/* What the ending of an output's name promises. */
#pragma once

#include "sparsum.h"

/* What an output can be written as; these are bits. */
enum {
    AS_TABLE = 1,
    AS_DIAGRAM = 2,
    AS_MODEL = 4,
    AS_REPORT = 8,
    AS_PICTURE = 16,
    AS_TYPED = 32,
    AS_PAGE = 64
};

/* In any case, and maybe before that of a compression. The path may be NULL. */
bool has_ending(const char *path, const char *ending);

/* Whether it ends as only a result does. */
bool names_a_table(const char *path);

/* Fails if the path of this option ends like a format that is none of the `forms`. */
sparsum_status check_ending(const char *option, const char *path, unsigned forms, sparsum_error *error);
