#include "io/text/paths.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

path_text path_folder(const char *path)
{
    path_text folder;
    snprintf(folder.text, sizeof folder.text, "%.*s.", (int)(path_name(path) - path), path);
    return folder;
}

path_text path_of_descriptor(int descriptor)
{
    path_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

bool path_names_a_descriptor(const char *path)
{
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/self/fd/", 14) == 0;
}

bool path_follow_links(const char *path, char target[PATH_MAX])
{
    errno = ENAMETOOLONG;
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX)
        return false;
    for (int links = 0; links < MOST_LINKS; links++) {
        char link[PATH_MAX];
        ssize_t length = path_names_a_descriptor(target) ? 0 : readlink(target, link, sizeof link);
        if (length <= 0)
            return true;
        ssize_t kept = link[0] == '/' ? 0 : path_name(target) - target;
        errno = ENAMETOOLONG;
        if (kept + length >= PATH_MAX)
            return false;
        memcpy(target + kept, link, (size_t)length);
        target[kept + length] = '\0';
    }
    errno = ELOOP;
    return false;
}
