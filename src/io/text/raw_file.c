#include "io/text/raw_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/portable.h"
#include "runtime/waiting.h"

enum { THREAD_BYTES = 256 << 10 };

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

static size_t read_in_order(raw_file *file, char *to, size_t wanted)
{
    size_t got = 0;
    while (got < wanted && !file->ended &&
           wait_until_ready(file->context, file->descriptor, POLLIN) == SPARSUM_OK) {
        ssize_t count = read(file->descriptor, to + got, wanted - got);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            error_set_errno(file->context->error, file->name, "read it");
        got += (size_t)larger(count, 0);
        file->ended = count == 0;
    }
    return got;
}

/* Renaming or removing the file leaves what is open as it was, so the time of its inode doesn't count. */
static bool has_changed(const raw_file *file)
{
    const struct stat *then = &file->opened;
    struct stat now;
    return S_ISREG(then->st_mode) && fstat(file->descriptor, &now) == 0 &&
           (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

/* If the file has changed, that is the cause of any failure to read them. */
size_t raw_read(raw_file *file, void *to, size_t wanted)
{
    size_t got = file->size ? (size_t)smaller((int64_t)wanted, file->end - file->position)
                            : read_in_order(file, to, wanted);
    if (file->size)
        read_in_parallel(file->context, file->descriptor, file->name, to, file->position, (int64_t)got);
    file->position += (int64_t)got;
    if (has_changed(file))
        error_set(error_clear(file->context->error), SPARSUM_IO_FAILED, file->name, 0,
                  "the file changed while it was read; wait until it is whole, or read a copy");
    return got;
}

/* Without O_NONBLOCK, opening a named pipe would wait for its writer, and nothing could cancel that. */
static int open_input(const char *path)
{
    struct stat file;
    bool pipe = stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
    return open(path, O_RDONLY | O_CLOEXEC | (pipe ? O_NONBLOCK : 0));
}

sparsum_status raw_open(sparsum_context *context, const char *path, raw_file *file)
{
    bool standard = strcmp(path, "-") == 0;
    *file = (raw_file){.context = context,
                       .name = standard ? "standard input" : path,
                       .is_standard = standard,
                       .descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_input(path)};
    if (file->descriptor < 0 || fstat(file->descriptor, &file->opened) != 0)
        return fail_errno(context->error, file->name, "open it");
    if (S_ISDIR(file->opened.st_mode))
        return fail_at(context->error, file->name, 0, "this is a folder; name a file inside it");
    if (S_ISREG(file->opened.st_mode) && lseek(file->descriptor, 0, SEEK_CUR) == 0)
        file->size = file->end = file->opened.st_size;
    return context_status(context);
}

void raw_close(raw_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
}
