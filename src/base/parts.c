#include "base/parts.h"

#include "base/memory.h"

sparsum_status parts_add(part_list *parts, const char *path, sparsum_error *error)
{
    if (parts->count == MOST_FILES)
        return fail_at(error, path, 0, "a table can have at most %s files", phrase_count(MOST_FILES).text);
    memory_reserve((void *)&parts->paths, parts->count + 1, sizeof *parts->paths, error);
    char *copy = memory_copy_string(path, error);
    if (copy)
        parts->paths[parts->count++] = copy;
    return error->status;
}

void parts_release(part_list *parts)
{
    for (int32_t at = 0; at < parts->count; at++)
        memory_free(parts->paths[at]);
    memory_free((const void *)parts->paths);
    *parts = (part_list){0};
}

file_line parts_locate(const part_list *parts, const char *whole, int64_t line)
{
    int64_t part = line >> LINE_BITS;
    return (file_line){line > 0 && part < parts->count ? parts->paths[part] : whole,
                       line - (part << LINE_BITS)};
}
