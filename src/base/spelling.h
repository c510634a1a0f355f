/* The known word that a mistyped one was most likely meant for. */
#pragma once

#include "base/error.h"

typedef struct spelling {
    sparsum_text typed;
    sparsum_text nearest; /* empty while none is near enough */
    int edits;
} spelling;

/* A word is near if it starts with what was typed, or is at most one edit away for every three letters. The
 * first of the nearest stays. */
void spelling_consider(spelling *guess, sparsum_text known);

/* Such as `; did you mean "user"?`, or empty. */
phrase spelling_question(const spelling *guess);
