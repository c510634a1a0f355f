#include "base/cgroup.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/kernel_files.h"
#include "base/random.h"

/* The process's place in the hierarchy that has a controller. */
typedef struct place {
    bool version_1;
    char folder[2 * PATH_MAX];
    size_t mount_length; /* the folders above that are no groups */
} place;

static bool lists(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at += length)
        if ((at == list || at[-1] == ',') && (at[length] == ',' || at[length] == '\0'))
            return true;
    return false;
}

/* The lines are "ID:CONTROLLERS:GROUP". Version 2 lists none, and has those that version 1 has not. */
static void find_group(const char *process, const char *controller, place *own, char group[PATH_MAX])
{
    FILE *file = kernel_open(process, "cgroup");
    if (!file)
        return;
    char line[PATH_MAX];
    while (!own->version_1 && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        own->version_1 = rest && lists(controllers, controller);
        if (rest && (own->version_1 || !*controllers))
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    fclose(file);
}

/* The kernel writes a space in a path as \040. */
static char *unescaped(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        bool octal = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(octal ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        from += octal ? 3 : 0;
    }
    *to = '\0';
    return path;
}

/* The line is "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS". A container's mount shows only the
 * groups from ROOT down. */
static void try_mount(char *line, const char *controller, const char *group, place *own)
{
    const char *type = own->version_1 ? " - cgroup " : " - cgroup2 ";
    line[strcspn(line, "\n")] = '\0';
    if (!strstr(line, type) || (own->version_1 && !lists(strrchr(line, ' ') + 1, controller)))
        return;
    char *fields[5];
    for (int at = 0; at < 5; at++)
        fields[at] = strsep(&line, " ");
    if (!line)
        return;
    const char *root = unescaped(fields[3]);
    const char *point = unescaped(fields[4]);
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    bool inside = strncmp(group, root, hidden) == 0 && (group[hidden] == '/' || group[hidden] == '\0');
    if (inside || own->mount_length == 0) {
        snprintf(own->folder, sizeof own->folder, "%s%s", point, inside ? group + hidden : "");
        own->mount_length = strlen(point);
    }
}

static void find_place(const char *process, const char *controller, place *own)
{
    char group[PATH_MAX] = "";
    find_group(process, controller, own, group);
    FILE *file = kernel_open(process, "mountinfo");
    char line[PATH_MAX];
    while (file && fgets(line, sizeof line, file))
        try_mount(line, controller, group, own);
    if (file)
        fclose(file);
    if (own->mount_length > 0)
        return;
    snprintf(own->folder, sizeof own->folder, "/sys/fs/cgroup/%s%s", own->version_1 ? controller : "", group);
    own->mount_length = strlen(own->folder) - strlen(group);
}

/* Of equal limits it gives the highest group, which the most processes share. */
static cgroup_limit least_limit(const char *process, const char *controller,
                                double (*limit_in)(const place *own))
{
    place own = {0};
    find_place(process, controller, &own);
    cgroup_limit least = {INFINITY, 0};
    for (;;) {
        double amount = limit_in(&own);
        struct stat folder;
        if (isfinite(amount) && amount <= least.amount)
            least = (cgroup_limit){
                amount, stat(own.folder, &folder) == 0 ? random_mix(folder.st_dev) + folder.st_ino : 0};
        char *slash = strrchr(own.folder + own.mount_length, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

static double processors_in(const place *own)
{
    const char *folder = own->folder;
    if (own->version_1)
        return kernel_number(folder, "cpu.cfs_quota_us", "", 0, INFINITY) /
               kernel_number(folder, "cpu.cfs_period_us", "", 0, 1);
    return kernel_number(folder, "cpu.max", "", 0, INFINITY) / kernel_number(folder, "cpu.max", "", 1, 1);
}

/* Version 1 writes a huge number for none. Its top group also tells the limit of those that a container
 * cannot see. */
static double memory_limit_in(const place *own)
{
    const char *folder = own->folder;
    if (!own->version_1)
        return kernel_number(folder, "memory.max", "", 0, INFINITY);
    double limit = kernel_number(folder, "memory.limit_in_bytes", "", 0, INFINITY);
    if (strlen(folder) == own->mount_length)
        limit = fmin(limit, kernel_number(folder, "memory.stat", "hierarchical_memory_limit ", 0, INFINITY));
    return limit < 0x1p62 ? limit : INFINITY;
}

/* The file cache does not count as used, as the kernel gives it up. */
static double memory_left_in(const place *own)
{
    const char *folder = own->folder;
    double limit = memory_limit_in(own);
    if (isinf(limit))
        return limit;
    if (own->version_1)
        return limit - kernel_number(folder, "memory.stat", "total_rss ", 0, 0) -
               kernel_number(folder, "memory.stat", "total_shmem ", 0, 0);
    return limit - kernel_number(folder, "memory.current", "", 0, 0) +
           kernel_number(folder, "memory.stat", "inactive_file ", 0, 0) +
           kernel_number(folder, "memory.stat", "active_file ", 0, 0);
}

cgroup_limit cgroup_processors(const char *process)
{
    return least_limit(process, "cpu", processors_in);
}

cgroup_limit cgroup_memory(const char *process)
{
    return least_limit(process, "memory", memory_left_in);
}
