/* Ctrl-C, and the other signals that ask the program to end. */
#pragma once

#include "sparsum.h"

/* From here on such a signal ends the program at once, with 128 + its number. A closed pipe or a file over
 * its size limit becomes an ordinary error. */
void interrupt_install(void);

/* While a regular file is being written to `path`, the signal cancels the context instead, so that the
 * library removes the unfinished file. */
void interrupt_defer(sparsum_context *context, const char *path);

/* Ends that, and the program too if a signal came meanwhile. The two calls may nest. */
void interrupt_resume(void);
