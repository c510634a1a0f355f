#include "io/text/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/portable.h"
#include "base/text.h"
#include "runtime/waiting.h"

enum { THREAD_BYTES = 256 << 10, AHEAD_BYTES = 256 << 10, MAGIC_BYTES = 2, GZIP_ONLY = 16 };

/* 0, or the errno of the failure; a file that ends early gives ENODATA. */
static int read_exactly(int descriptor, char *to, int64_t offset, int64_t bytes)
{
    while (bytes > 0) {
        ssize_t got = pread(descriptor, to, (size_t)bytes, offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got < 0 ? errno : ENODATA;
        to += got;
        offset += got;
        bytes -= got;
    }
    return 0;
}

sparsum_status read_in_parallel(const sparsum_context *context, int descriptor, const char *name, void *to,
                                int64_t offset, int64_t bytes)
{
    int cause = 0;
    int threads = context_threads(context, bytes, THREAD_BYTES);
    PARALLEL_FOR(threads, reduction(max : cause))
    for (int part = 0; part < threads; part++) {
        int64_t at = bytes * part / threads;
        int failure =
            read_exactly(descriptor, (char *)to + at, offset + at, bytes * (part + 1) / threads - at);
        cause = failure ? failure : cause;
    }
    errno = cause;
    return cause ? fail_errno(context->error, name, "read it") : SPARSUM_OK;
}

/* Once `least` bytes are there it takes no more, as a pipe's writer may be slow. */
static size_t read_in_order(byte_reader *file, char *to, size_t least, size_t most)
{
    size_t got = 0;
    while (got < least && !file->ended &&
           wait_until_ready(file->context, file->descriptor, POLLIN) == SPARSUM_OK) {
        ssize_t count = read(file->descriptor, to + got, most - got);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            error_set_errno(file->context->error, file->name, "read it");
        got += (size_t)larger(count, 0);
        file->ended = count == 0;
    }
    return got;
}

/* Renaming or removing the file leaves what is open as it was, so the time of its inode doesn't count. */
static bool has_changed(const byte_reader *file)
{
    const struct stat *then = &file->opened;
    struct stat now;
    return S_ISREG(then->st_mode) && fstat(file->descriptor, &now) == 0 &&
           (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

/* The bytes as they are in the file. If it has changed, that is the cause of any failure to read them. */
static size_t read_raw(byte_reader *file, char *to, size_t least, size_t most)
{
    size_t got = file->size ? (size_t)smaller((int64_t)most, file->size - file->position)
                            : read_in_order(file, to, least, most);
    if (file->size)
        read_in_parallel(file->context, file->descriptor, file->name, to, file->position, (int64_t)got);
    file->position += (int64_t)got;
    if (has_changed(file))
        error_set(error_clear(file->context->error), SPARSUM_IO_FAILED, file->name, 0,
                  "the file changed while it was read; wait until it is whole, or read a copy");
    return got;
}

/* Has at least `least` bytes ahead, unless the file ends. */
static sparsum_status look_ahead(byte_reader *file, size_t least, size_t most)
{
    z_stream *stream = &file->stream;
    size_t held = stream->avail_in;
    if (held >= least)
        return SPARSUM_OK;
    stream->next_in = memmove(file->ahead, stream->next_in, held);
    stream->avail_in += (unsigned)read_raw(file, (char *)file->ahead + held, least - held, most - held);
    return context_status(file->context);
}

static bool at_gzip_magic(const z_stream *stream)
{
    return stream->avail_in >= MAGIC_BYTES && memcmp(stream->next_in, "\x1f\x8b", MAGIC_BYTES) == 0;
}

/* Only another member, or padding, may follow a member. gzip itself would drop anything else. */
static sparsum_status find_member(byte_reader *file)
{
    z_stream *stream = &file->stream;
    for (;; stream->next_in++, stream->avail_in--) {
        sparsum_status status = look_ahead(file, MAGIC_BYTES, AHEAD_BYTES);
        if (status != SPARSUM_OK || stream->avail_in == 0)
            return status;
        if (*stream->next_in != 0 && !is_line_end((char)*stream->next_in))
            break;
    }
    if (!at_gzip_magic(stream))
        return fail(file->context->error, SPARSUM_BAD_DATA,
                    "the gzip data ends here, and something that is not gzip was appended to it; pack all of "
                    "it again, or append through gzip, as in: gzip < more >> FILE.gz");
    file->in_member = inflateReset(stream) == Z_OK;
    return SPARSUM_OK;
}

static sparsum_status unpack(byte_reader *file, char *to, size_t wanted, size_t *got)
{
    z_stream *stream = &file->stream;
    while (*got < wanted) {
        sparsum_status status = file->in_member ? look_ahead(file, 1, AHEAD_BYTES) : find_member(file);
        if (status != SPARSUM_OK || !file->in_member)
            return status;
        stream->next_out = (unsigned char *)to + *got;
        stream->avail_out = (unsigned)smaller((int64_t)(wanted - *got), INT32_MAX);
        int code = inflate(stream, Z_NO_FLUSH);
        *got = (size_t)((char *)stream->next_out - to);
        if (code == Z_MEM_ERROR)
            return fail(file->context->error, SPARSUM_NO_MEMORY, "out of memory while unpacking %s",
                        file->name);
        if (code != Z_OK && code != Z_STREAM_END)
            return fail(file->context->error, SPARSUM_BAD_DATA,
                        "the gzip data %s; fetch or pack the file again",
                        code == Z_BUF_ERROR ? "is cut short" : "is damaged");
        file->in_member = code == Z_OK;
    }
    return SPARSUM_OK;
}

sparsum_status bytes_read(byte_reader *file, char *to, size_t wanted, size_t *got)
{
    *got = 0;
    if (file->packed)
        return unpack(file, to, wanted, got);
    z_stream *stream = &file->stream;
    size_t held = (size_t)smaller(stream->avail_in, (int64_t)wanted);
    memcpy(to, stream->next_in, held);
    stream->next_in += held;
    stream->avail_in -= (unsigned)held;
    *got = held + read_raw(file, to + held, wanted - held, wanted - held);
    return context_status(file->context);
}

/* Without O_NONBLOCK, opening a named pipe would wait for its writer, and nothing could cancel that. */
static int open_input(const char *path)
{
    struct stat file;
    bool pipe = stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
    return open(path, O_RDONLY | O_CLOEXEC | (pipe ? O_NONBLOCK : 0));
}

sparsum_status bytes_open(sparsum_context *context, const char *path, byte_reader *file)
{
    bool standard = strcmp(path, "-") == 0;
    *file =
        (byte_reader){.context = context,
                      .name = standard ? "standard input" : path,
                      .descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_input(path)};
    if (file->descriptor < 0 || fstat(file->descriptor, &file->opened) != 0)
        return fail_errno(context->error, file->name, "open it");
    if (S_ISDIR(file->opened.st_mode))
        return fail_at(context->error, file->name, 0, "this is a folder; name a file inside it");
    if (S_ISREG(file->opened.st_mode) && lseek(file->descriptor, 0, SEEK_CUR) == 0)
        file->size = file->opened.st_size;
    file->stream.next_in = file->ahead = memory_new(AHEAD_BYTES, 1, context->error);
    if (!file->ahead || look_ahead(file, MAGIC_BYTES, MAGIC_BYTES) != SPARSUM_OK ||
        !at_gzip_magic(&file->stream))
        return context_status(context);
    file->packed = inflateInit2(&file->stream, GZIP_ONLY + MAX_WBITS) == Z_OK;
    if (!file->packed)
        return fail(context->error, SPARSUM_NO_MEMORY, "out of memory while opening %s", file->name);
    return SPARSUM_OK;
}

void bytes_close(byte_reader *file)
{
    if (file->packed)
        inflateEnd(&file->stream);
    if (file->descriptor >= 0)
        close(file->descriptor);
    memory_free(file->ahead);
}
