/* Decompresses a file ahead of its reader: other threads decode a round of it while the last is parsed. */
#pragma once

#include "io/text/decoder.h"
#include "io/text/raw_file.h"

typedef struct decompressor decompressor;

/* `start` is what has been read of the file. Free the result whether or not the call has failed. */
decompressor *decompressor_new(raw_file *file, compression kind, sparsum_text start);
void decompressor_free(decompressor *own);

/* Reads `wanted` bytes, or fewer at the end or at a fault. */
size_t decompressor_read(decompressor *own, char *to, size_t wanted);

/* Damage shows only at the end of its member, and garbles the text before that. So this replaces an error
 * about the text with one about the damage, if there is any. Unless `reads_on`, it goes by what is decoded
 * already. */
void decompressor_blame_damage(decompressor *own, bool reads_on);
