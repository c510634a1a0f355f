#include "base/kernel_files.h"

#include <stdlib.h>
#include <string.h>

FILE *kernel_open(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

bool kernel_line(const char *folder, const char *name, const char *key, char rest[PATH_MAX])
{
    char line[PATH_MAX];
    FILE *file = kernel_open(folder, name);
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(line, PATH_MAX, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (found) {
        const char *text = line + strlen(key);
        snprintf(rest, PATH_MAX, "%.*s", (int)strcspn(text, "\n"), text);
    }
    return found;
}

double kernel_number(const char *folder, const char *name, const char *key, int position, double otherwise)
{
    char rest[PATH_MAX];
    if (!kernel_line(folder, name, key, rest))
        return otherwise;
    char *at = rest;
    long long number = -1;
    for (int index = 0; index <= position; index++) {
        const char *start = at;
        number = strtoll(start, &at, 10);
        if (at == start)
            return otherwise;
    }
    return number < 0 ? otherwise : (double)number;
}
