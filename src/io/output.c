#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum { MOST_LINKS = 40, MOST_ATTEMPTS = 1000 };

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path + 1) : 0;
}

/* A symbolic link stays, and the file that it points to is replaced, or made if there is none. */
static bool follow_links(const char *path, char target[PATH_MAX])
{
    errno = ENAMETOOLONG;
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX)
        return false;
    for (int links = 0; links < MOST_LINKS; links++) {
        char link[PATH_MAX];
        ssize_t length = readlink(target, link, sizeof link);
        if (length <= 0)
            return true;
        int kept = link[0] == '/' ? 0 : folder_length(target);
        errno = ENAMETOOLONG;
        if (kept + length >= PATH_MAX)
            return false;
        memcpy(target + kept, link, (size_t)length);
        target[kept + length] = '\0';
    }
    errno = ELOOP;
    return false;
}

typedef struct descriptor_path {
    char text[32];
} descriptor_path;

static descriptor_path path_of(int descriptor)
{
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* Gives the open file a free name beside its target; or makes one of that name, if none is open. */
static bool take_name(output *file)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        snprintf(file->temporary, sizeof file->temporary, "%.*s.sparsum-%d-%d.partial",
                 folder_length(file->target), file->target, (int)getpid(), attempt);
        if (file->descriptor >= 0
                ? linkat(AT_FDCWD, path_of(file->descriptor).text, AT_FDCWD, file->temporary,
                         AT_SYMLINK_FOLLOW) == 0
                : (file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >=
                      0)
            return true;
        if (errno != EEXIST)
            break;
    }
    file->temporary[0] = '\0';
    return false;
}

/* Where the file system allows it, the file has no name until it is whole, so a kill leaves nothing. */
static void open_temporary(output *file, const char *path, const struct stat *old)
{
    if (!follow_links(path, file->target) || (old && access(file->target, W_OK) != 0))
        return;
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(file->target), file->target);
    if (access("/proc/self/fd", F_OK) == 0)
        file->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    if ((file->descriptor >= 0 || take_name(file)) && old)
        fchmod(file->descriptor, old->st_mode & 0777); /* not every file system has permissions */
}

/* Such as /dev/stdout, even when it leads to a regular file: whoever opened that still writes to it. */
static bool names_a_descriptor(const char *path)
{
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/self/fd/", 14) == 0;
}

sparsum_status output_open(const char *path, output *file, sparsum_error *error)
{
    *file = (output){.name = path, .descriptor = -1};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!*path)
        return fail(error, SPARSUM_BAD_ARGUMENT, "the name of the output file is empty");
    if (strcmp(path, "-") == 0) {
        file->name = "standard output";
        file->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path))) {
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC | (S_ISREG(old.st_mode) ? O_APPEND : 0));
    } else {
        open_temporary(file, path, exists ? &old : NULL);
    }
    return file->descriptor >= 0 ? SPARSUM_OK : fail_errno(error, file->name, "write it");
}

sparsum_status output_write(output *file, const void *bytes, size_t count, sparsum_error *error)
{
    for (const char *at = bytes; count > 0;) {
        ssize_t written = write(file->descriptor, at, count);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return fail_errno(error, file->name, "write it");
        at += written;
        count -= (size_t)written;
    }
    return SPARSUM_OK;
}

sparsum_status output_close(output *file, sparsum_status status, sparsum_error *error)
{
    if (file->descriptor < 0)
        return status;
    bool replacing = file->target[0] != '\0';
    if (status == SPARSUM_OK && replacing && file->durable && fsync(file->descriptor) != 0)
        status = fail_errno(error, file->name, "write it");
    if (status == SPARSUM_OK && replacing && !file->temporary[0] && !take_name(file))
        status = fail_errno(error, file->name, "write it");
    if (close(file->descriptor) != 0 && status == SPARSUM_OK)
        status = fail_errno(error, file->name, "write it");
    if (status == SPARSUM_OK && replacing && rename(file->temporary, file->target) != 0)
        status = fail_errno(error, file->name, "replace it");
    if (status != SPARSUM_OK && file->temporary[0])
        unlink(file->temporary);
    return status;
}

sparsum_status sparsum_write_file(const char *path, sparsum_text content, sparsum_error *error)
{
    if (!path)
        return fail_null(error);
    output file;
    sparsum_status status = output_open(path, &file, error);
    if (status == SPARSUM_OK)
        status = output_write(&file, content.data, content.length, error);
    return output_close(&file, status, error);
}

sparsum_status sparsum_check_output(const char *path, sparsum_error *error)
{
    if (!path)
        return fail_null(error);
    struct stat old;
    if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode))
        return SPARSUM_OK; /* opening and closing it would end its reader */
    output file;
    sparsum_status status = output_open(path, &file, error);
    output_close(&file, SPARSUM_CANCELLED, NULL);
    return status;
}
