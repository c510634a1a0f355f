/* A draft lies beside its target and is renamed over it. Where that is not allowed, as for a bind mount or in
 * another user's folder, it is copied into the target. */
#include "io/write/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "io/text/paths.h"

enum { MOST_ATTEMPTS = 1000, COPY_BYTES = 64 << 10, ACL_BYTES = 8 << 10 };

/* The system doesn't do such a thing here, as opposed to having failed at it. */
static bool is_refusal(int cause)
{
    return cause == EBUSY || cause == EXDEV || cause == EPERM || cause == EACCES || cause == EROFS ||
           cause == EINVAL || cause == ENOTSUP || cause == ENOSYS;
}

static bool sync_if_possible(int descriptor)
{
    return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP || errno == ENOSYS;
}

/* Gives the open file a free name beside its target; or makes one of that name, if `descriptor` is -1. */
static int take_name(draft *file, int descriptor, mode_t mode)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        snprintf(file->name, sizeof file->name, "%.*s.sparsum-%d-%d.partial",
                 (int)(path_name(file->target) - file->target), file->target, (int)getpid(), attempt);
        int result = descriptor < 0 ? open(file->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode)
                                    : linkat(AT_FDCWD, path_of_descriptor(descriptor).text, AT_FDCWD,
                                             file->name, AT_SYMLINK_FOLLOW);
        if (result >= 0)
            return result;
        if (errno != EEXIST)
            break;
    }
    file->name[0] = '\0';
    return -1;
}

static int open_elsewhere(void)
{
    const char *folder = secure_getenv("TMPDIR");
    int descriptor = open(folder ? folder : P_tmpdir, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    return descriptor >= 0 ? descriptor : memfd_create("sparsum", MFD_CLOEXEC);
}

/* Where the file system allows it, the draft has no name until it is whole, so a kill leaves nothing. */
int draft_open(draft *file)
{
    bool replacing = file->replacing = access(file->target, W_OK) == 0;
    if (!replacing && errno != ENOENT)
        return -1;
    mode_t mode = replacing ? 0600 : 0666;
    int descriptor = access("/proc/self/fd", F_OK) == 0
                         ? open(path_folder(file->target).text, O_RDWR | O_TMPFILE | O_CLOEXEC, mode)
                         : -1;
    if (descriptor < 0)
        descriptor = take_name(file, -1, mode);
    file->elsewhere = descriptor < 0 && replacing && is_refusal(errno);
    return file->elsewhere ? open_elsewhere() : descriptor;
}

bool draft_still_fits(const draft *file)
{
    return access(file->target, W_OK) == 0 ? file->replacing : !file->replacing && errno == ENOENT;
}

/* As far as the user may, and the file system has them. A group that takes the old one's place gets no more
 * than everyone had. */
static void inherit_permissions(const draft *file, int descriptor, const struct stat *old)
{
    static const char ACL[] = "system.posix_acl_access";
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (fchown(descriptor, (uid_t)-1, old->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    char list[ACL_BYTES];
    ssize_t bytes = getxattr(file->target, ACL, list, sizeof list);
    if (bytes > 0)
        fsetxattr(descriptor, ACL, list, (size_t)bytes, 0);
    else
        fremovexattr(descriptor, ACL); /* the folder's default */
    fchmod(descriptor, mode);
}

/* Names the draft, and makes it like the target. */
static bool make_ready(draft *file, int descriptor)
{
    struct stat old;
    bool replacing = stat(file->target, &old) == 0;
    if (replacing)
        inherit_permissions(file, descriptor, &old);
    if (!file->name[0] && take_name(file, descriptor, 0) < 0)
        return false;
    int refused = replacing ? fchown(descriptor, old.st_uid, (gid_t)-1) : 0;
    (void)refused; /* only root can give a file away */
    return true;
}

/* The room is claimed first, so that a full disk leaves the old contents. */
static bool copy_contents(int from, int to)
{
    off_t size = lseek(from, 0, SEEK_END);
    if (size > 0 && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && !is_refusal(errno))
        return false;
    char piece[COPY_BYTES];
    for (off_t at = 0; at < size;) {
        ssize_t count = pread(from, piece, sizeof piece, at);
        count = count > 0 ? pwrite(to, piece, (size_t)count, at) : count;
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        at += count > 0 ? count : 0;
    }
    return size >= 0 && ftruncate(to, size) == 0;
}

/* A network's file system may report a failed write only now. */
static bool close_after(bool fine, int descriptor)
{
    int cause = errno;
    bool closed = close(descriptor) == 0;
    errno = fine ? errno : cause;
    return fine && closed;
}

static bool copy_into(const draft *file, int descriptor, bool durable)
{
    /* A sticky folder refuses O_CREAT for another user's file. */
    int target = open(file->target, O_WRONLY | O_CLOEXEC);
    if (target < 0 && errno == ENOENT)
        target = open(file->target, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return target >= 0 &&
           close_after(copy_contents(descriptor, target) && (!durable || sync_if_possible(target)), target);
}

/* It is closed first, as some file systems rename no open file. */
static bool move_into_place(draft *file, int descriptor, bool durable)
{
    if (!close_after(!durable || sync_if_possible(descriptor), descriptor))
        return false;
    if (rename(file->name, file->target) == 0) {
        file->name[0] = '\0';
        return true;
    }
    int again = is_refusal(errno) ? open(file->name, O_RDONLY | O_CLOEXEC) : -1;
    return again >= 0 && close_after(copy_into(file, again, durable), again);
}

static void remove_name(const draft *file)
{
    int cause = errno;
    if (file->name[0])
        unlink(file->name);
    errno = cause;
}

bool draft_publish(draft *file, int descriptor, bool durable)
{
    bool published =
        !file->elsewhere && make_ready(file, descriptor)
            ? move_into_place(file, descriptor, durable)
            : close_after((file->elsewhere || is_refusal(errno)) && copy_into(file, descriptor, durable),
                          descriptor);
    remove_name(file);
    return published;
}

void draft_discard(draft *file, int descriptor)
{
    close(descriptor);
    remove_name(file);
}
