/* Files that people bring, and that no reader takes. */
#pragma once

#include "io/text/source.h"

/* What the source is and what to do about it, or NULL. Where the user has said how to read it, no text
 * counts. */
const char *foreign_format(const source *input, bool told);
