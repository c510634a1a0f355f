#include "io/text/folder.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

bool is_folder(const char *path)
{
    struct stat file;
    return strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

/* These keep the files of earlier versions too, and only their logs say which count. */
static bool shows_versions(const char *name)
{
    return strcmp(name, "_delta_log") == 0 || strcmp(name, ".hoodie") == 0;
}

static bool is_link(const char *path)
{
    struct stat file;
    return lstat(path, &file) == 0 && S_ISLNK(file.st_mode);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a path is long
sparsum_status list_folder(sparsum_context *context, const char *folder, part_list *parts)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return fail_errno(context->error, folder, "list its files");
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    if (parts->count == 0 && parts->folder_bytes == 0)
        parts->folder_bytes = strlen(folder) + strlen(slash);
    for (int at = 0; at < count; free(entries[at++])) {
        const char *name = entries[at]->d_name;
        char path[PATH_MAX + NAME_MAX + 2];
        snprintf(path, sizeof path, "%s%s%s", folder, slash, name);
        if (shows_versions(name))
            error_set(
                context->error, SPARSUM_BAD_DATA, folder, 0,
                "this is a Delta or Hudi table, whose files hold old versions too; save it as plain Parquet");
        if (is_hidden(name) || context_check(context) != SPARSUM_OK)
            continue;
        if (!is_folder(path))
            parts_add(parts, path, context->error);
        else if (is_link(path)) /* which could lead back to a folder that has been read */
            error_set(context->error, SPARSUM_BAD_DATA, path, 0,
                      "this is a link to a folder; name the files to read");
        else
            list_folder(context, path, parts);
    }
    free((void *)entries);
    return context_status(context);
}
