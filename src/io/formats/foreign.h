/* Files that people bring, and that no reader takes. */
#ifndef SPARSUM_IO_FORMATS_FOREIGN_H
#define SPARSUM_IO_FORMATS_FOREIGN_H

#include "io/text/source.h"

/* What the source is and what to do about it, or NULL. Where the user has said how to read it, no text
 * counts. */
const char *foreign_format(const source *input, bool told);

#endif
