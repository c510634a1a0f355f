#include "io/write/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/typed_endings.h"
#include "io/plugins/plugins.h"
#include "io/text/paths.h"
#include "runtime/waiting.h"

enum { WRITTEN_BACK_FROM = 4 << 20 };

/* Other processes share standard output's flags, so a pipe is opened anew to write without
 * blocking. */
static void open_standard(output *file)
{
    file->name = "standard output";
    struct stat own;
    if (fstat(STDOUT_FILENO, &own) != 0 || (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return;
    }
    file->is_socket = S_ISSOCK(own.st_mode);
    if (S_ISFIFO(own.st_mode))
        file->descriptor = open(path_of_descriptor(STDOUT_FILENO).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (file->descriptor < 0)
        file->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
}

/* A regular file is here as a descriptor's, and whoever opened that still writes to it. */
static void open_in_place(output *file, mode_t kind)
{
    int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | (S_ISREG(kind) ? O_APPEND : O_NONBLOCK);
    bool reader_may_come = S_ISFIFO(kind) && !path_names_a_descriptor(file->next.target);
    while (context_ok(file->context) && (file->descriptor = open(file->name, flags)) < 0 && errno == ENXIO &&
           reader_may_come)
        wait_a_moment(file->context);
}

sparsum_status output_open(sparsum_context *context, const char *path, output *file)
{
    *file = (output){.context = context, .name = path, .descriptor = -1, .in_place = true};
    if (!context_ok(context))
        return context_status(context);
    if (!*path)
        return fail(context->error, SPARSUM_BAD_ARGUMENT, "the name of the output file is empty");
    if (strcmp(path, "-") == 0) {
        open_standard(file);
    } else if (path_follow_links(path, file->next.target)) {
        struct stat old;
        file->in_place =
            stat(path, &old) == 0 && (!S_ISREG(old.st_mode) || path_names_a_descriptor(file->next.target));
        if (file->in_place)
            open_in_place(file, old.st_mode);
        else
            file->descriptor = draft_open(&file->next);
    }
    return file->descriptor < 0 ? fail_errno(context->error, file->name, "write it") : SPARSUM_OK;
}

static sparsum_status write_all(output *file, const char *bytes, size_t count)
{
    while (count > 0 && context_ok(file->context)) {
        ssize_t written = file->is_socket ? send(file->descriptor, bytes, count, MSG_DONTWAIT)
                                          : write(file->descriptor, bytes, count);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return fail_errno(file->context->error, file->name, "write it");
        bytes += written > 0 ? written : 0;
        count -= written > 0 ? (size_t)written : 0;
        if (count > 0)
            wait_until_ready(file->context, file->descriptor, POLLOUT);
    }
    return context_status(file->context);
}

/* A closed pipe and a file over its size limit raise signals that would end the process. They are held back,
 * and dropped. */
sparsum_status output_write(output *file, const void *bytes, size_t count)
{
    sigset_t fatal;
    sigset_t before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    sparsum_status status = write_all(file, bytes, count);
    if (status == SPARSUM_IO_FAILED)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    /* Only a hint: the disk works while the next bytes are copied. */
    if (status == SPARSUM_OK && file->durable && !file->in_place && count >= WRITTEN_BACK_FROM)
        sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return status;
}

void output_skip(output *file, int64_t bytes)
{
    if (context_ok(file->context) && lseek(file->descriptor, bytes, SEEK_CUR) < 0)
        error_set_errno(file->context->error, file->name, "write it");
}

void output_discard(output *file)
{
    if (file->descriptor >= 0 && file->in_place)
        close(file->descriptor);
    else if (file->descriptor >= 0)
        draft_discard(&file->next, file->descriptor);
    file->descriptor = -1;
}

void output_close(output *file)
{
    if (file->descriptor < 0)
        return;
    if (!context_ok(file->context))
        output_discard(file);
    else if (file->in_place ? close(file->descriptor) != 0
                            : !draft_publish(&file->next, file->descriptor, file->durable))
        error_set_errno(file->context->error, file->name, "write it");
}

sparsum_status sparsum_write_file(const char *path, sparsum_text content, sparsum_error *error)
{
    if (!path)
        return fail_null(error);
    sparsum_context alone = {0};
    call own = call_begin(context_renew(&alone), PHASE_IDLE, error);
    output file;
    output_open(&alone, path, &file);
    output_write(&file, content.data, content.length);
    output_close(&file);
    return call_end(own);
}

sparsum_status sparsum_check_output(const char *path, sparsum_error *error)
{
    if (!path)
        return fail_null(error);
    if (names_typed_file(path) && !load_arrow(path, error_clear(error)))
        return error ? error->status : SPARSUM_BAD_DATA;
    struct stat old;
    /* Opening and closing a pipe would end its reader. */
    if (strcmp(path, "-") != 0 && stat(path, &old) == 0 && S_ISFIFO(old.st_mode))
        return access(path, W_OK) == 0 ? SPARSUM_OK : fail_errno(error_clear(error), path, "write it");
    sparsum_context alone = {0};
    call own = call_begin(context_renew(&alone), PHASE_IDLE, error);
    output file;
    if (output_open(&alone, path, &file) == SPARSUM_OK)
        output_discard(&file);
    return call_end(own);
}
