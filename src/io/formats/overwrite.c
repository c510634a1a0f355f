/* Whether writing to one path would change what is read from another. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/formats/tenx_files.h"
#include "io/text/folder.h"
#include "io/text/paths.h"

static bool is_same_file(const char *first, const char *second)
{
    struct stat files[2];
    return stat(first, &files[0]) == 0 && stat(second, &files[1]) == 0 &&
           files[0].st_dev == files[1].st_dev && files[0].st_ino == files[1].st_ino;
}

/* `target` is where the output's links end. There may be no file yet. */
static bool leads_to(const char *path, const char *target)
{
    char end[PATH_MAX];
    return is_same_file(path, target) ||
           (path_follow_links(path, end) && strcmp(path_name(end), path_name(target)) == 0 &&
            is_same_file(path_folder(end).text, path_folder(target).text));
}

/* Any file that is not hidden is a part of such a folder, and those that are there may be links to anywhere.
 */
static bool is_part_of_folder(const char *folder, const char *target)
{
    bool found = false;
    char place[PATH_MAX];
    for (char *end = !is_hidden(path_name(target)) && realpath(path_folder(target).text, place)
                         ? strchr(place, '\0')
                         : NULL;
         end && !found; end = strrchr(place, '/')) {
        *end = '\0';
        found = is_same_file(*place ? place : "/", folder);
        if (is_hidden(path_name(place)))
            break;
    }
    sparsum_context alone = {0};
    part_list parts = {0};
    if (!found)
        list_folder(context_renew(&alone), folder, &parts);
    for (int32_t at = 0; at < parts.count; at++)
        found |= leads_to(parts.paths[at], target);
    parts_release(&parts);
    return found;
}

/* A new file can hide one that is there, and those may be links to anywhere. */
static bool is_read_from_folder(const char *folder, const char *target)
{
    bool found = tenx_reads(path_name(target)) && is_same_file(path_folder(target).text, folder);
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; !found && entries && (entry = readdir(entries));) {
        char path[PATH_MAX];
        found = tenx_reads(entry->d_name) &&
                snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX &&
                leads_to(path, target);
    }
    if (entries)
        closedir(entries);
    return found;
}

bool sparsum_would_overwrite(const char *output, const char *other)
{
    char target[PATH_MAX];
    struct stat file;
    if (!output || !other || !path_follow_links(output, target) ||
        (stat(target, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode)))
        return false;
    return is_tenx_folder(other) ? is_read_from_folder(other, target)
           : is_folder(other)    ? is_part_of_folder(other, target)
                                 : leads_to(other, target);
}
