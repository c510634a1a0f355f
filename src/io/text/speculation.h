/* Decodes one long gzip member with several threads. The ordinary decoder takes the first part of the input.
 * Each other part starts at what looks like a deflate block, and counts only if the one before it ended a
 * block just there. Faults and the member's end are left to the ordinary decoder. */
#pragma once

#include "io/text/decoder.h"
#include "runtime/context.h"

enum { MOST_PARTS = 16 };

typedef struct speculation speculation;

/* For at most `bytes` of output at a time. */
speculation *speculation_new(sparsum_context *context, int64_t bytes);
void speculation_free(speculation *own);

/* Cuts `work` into at most `parts`, starts threads for all but the first, and leaves that one in `work`. */
void speculation_start(speculation *own, int parts, decoding *work);

/* To be called once `first` has done `work`. Gives the output of the parts that count, and their number, and
 * moves `first` and `work->in` past them. It gives none if nothing was started. */
int speculation_finish(speculation *own, decoder *first, decoding *work, sparsum_text *outputs);
