#include "io/text/bytes.h"

#include <string.h>

#include "base/portable.h"

sparsum_status bytes_open(sparsum_context *context, const char *path, byte_reader *file)
{
    *file = (byte_reader){0};
    if (raw_open(context, path, &file->raw) != SPARSUM_OK)
        return context_status(context);
    file->unread = (sparsum_text){file->magic, raw_read(&file->raw, file->magic, MAGIC_BYTES)};
    compression kind = compression_of_start(file->unread);
    if (kind != UNCOMPRESSED)
        file->decompressor = decompressor_new(&file->raw, kind, file->unread);
    return context_status(context);
}

sparsum_status bytes_read(byte_reader *file, char *to, size_t wanted, size_t *got)
{
    if (file->decompressor) {
        *got = decompressor_read(file->decompressor, to, wanted);
    } else {
        size_t held = (size_t)smaller((int64_t)file->unread.length, (int64_t)wanted);
        memcpy(to, file->unread.data, held);
        file->unread = (sparsum_text){file->unread.data + held, file->unread.length - held};
        *got = held + raw_read(&file->raw, to + held, wanted - held);
    }
    return context_status(file->raw.context);
}

void bytes_close(byte_reader *file)
{
    enum { FIRST_LINES = 100 }; /* a mistake there is not worth the wait for the rest */
    const sparsum_error *error = file->decompressor ? file->raw.context->error : NULL;
    if (error && error->status == SPARSUM_BAD_DATA)
        decompressor_blame_damage(file->decompressor, file->raw.size > 0 && error->line > FIRST_LINES);
    decompressor_free(file->decompressor);
    raw_close(&file->raw);
}
