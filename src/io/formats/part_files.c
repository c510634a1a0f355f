#include "io/formats/part_files.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/compression.h"
#include "io/arrow/partitions.h"
#include "io/text/folder.h"

static sparsum_text ending_of(const char *path)
{
    sparsum_text name = uncompressed_name(path_name(path));
    const char *point = memrchr(name.data, '.', name.length);
    return point ? (sparsum_text){point, (size_t)(name.data + name.length - point)} : text_of("");
}

static void add_folder(sparsum_context *context, const char *folder, const sparsum_read_options *options,
                       part_list *parts)
{
    int32_t first = parts->count;
    bool documents = options->format && strcmp(options->format, "text") == 0;
    if (list_folder(context, folder, parts) == SPARSUM_OK && parts->count == first)
        error_set(context->error, SPARSUM_BAD_DATA, folder, 0, "this is a folder with no files in it");
    for (int32_t at = first; at < parts->count && context_ok(context) && !documents; at++)
        if (!text_equals_ignoring_case(ending_of(parts->paths[first]), ending_of(parts->paths[at])))
            error_set(context->error, SPARSUM_BAD_DATA, folder, 0,
                      "this folder has files of several kinds, such as %s and %s; name the files of one "
                      "table, or a 10x folder with matrix.mtx, or say " OPT_IS(format, "text") " for documents",
                          phrase_quoted(text_of(path_name(parts->paths[first]))).text,
                          phrase_quoted(text_of(path_name(parts->paths[at]))).text);
}

/* Its records would count twice. */
static void refuse_file_twice(const part_list *parts, sparsum_error *error)
{
    sparsum_ids *seen = NULL;
    ids_new(&seen, error);
    for (int32_t at = 0, number = 0; at < parts->count && error->status == SPARSUM_OK; at++) {
        struct stat file;
        if (stat(parts->paths[at], &file) != 0)
            error_set_errno(error, parts->paths[at], "open it");
        else if (!S_ISREG(file.st_mode))
            error_set(error, SPARSUM_BAD_DATA, parts->paths[at], 0,
                      "this is no regular file, and so cannot be one of a table's several");
        else if (ids_add(seen,
                         (sparsum_text){(const char *)(uint64_t[]){file.st_dev, file.st_ino},
                                        2 * sizeof(uint64_t)},
                         &number, error) == SPARSUM_OK &&
                 number < at)
            error_set(error, SPARSUM_BAD_DATA, parts->paths[at], 0,
                      "this is the same file as %s; name each once", parts->paths[number]);
    }
    ids_free(seen);
}

static size_t common_folder_bytes(const part_list *parts)
{
    const char *first = parts->paths[0];
    size_t bytes = (size_t)(path_name(first) - first);
    for (int32_t at = 1; at < parts->count; at++)
        while (bytes > 0 && (first[bytes - 1] != '/' || strncmp(first, parts->paths[at], bytes) != 0))
            bytes--;
    return bytes;
}

sparsum_status find_parts(sparsum_context *context, const char *path, const sparsum_read_options *options,
                          part_list *parts)
{
    int32_t more = options->more_path_count;
    for (int32_t at = -1; at < more && context_ok(context) && (more > 0 || is_folder(path)); at++) {
        const char *each = at < 0 ? path : options->more_paths ? options->more_paths[at] : NULL;
        if (!each || strcmp(each, "-") == 0)
            return fail(context->error, SPARSUM_BAD_ARGUMENT,
                        "each of a table's several files needs a path, and none can be standard input");
        if (is_folder(each))
            add_folder(context, each, options, parts);
        else
            parts_add(parts, each, context->error);
    }
    parts->folder_bytes = more > 0 ? 0 : parts->folder_bytes;
    parts->common_bytes = more > 0 && context_ok(context) ? common_folder_bytes(parts) : parts->folder_bytes;
    if (parts->count > 0)
        refuse_file_twice(parts, context->error);
    return context_status(context);
}

path_text name_of_parts(const char *path, const sparsum_read_options *options)
{
    path_text name;
    snprintf(name.text, sizeof name.text, options->more_path_count > 0 ? "%s and %d more" : "%s", path,
             options->more_path_count);
    return name;
}

void describe_parts(sparsum_table *table)
{
    size_t used = strlen(table->layout);
    if (table->parts.count > 0)
        snprintf(table->layout + used, sizeof table->layout - used, "; %s file%s",
                 phrase_count(table->parts.count).text, table->parts.count == 1 ? "" : "s");
}

sparsum_status refuse_partitions(const part_list *parts, sparsum_error *error)
{
    partition found[MOST_PARTITIONS];
    if (parts->folder_bytes == 0 || find_partitions(parts, 0, found) == 0)
        return SPARSUM_OK;
    return fail_at(error, parts->paths[0], 0,
                   "the field %s is in the folders' names, where only Parquet and Arrow can have it; save "
                   "the table as Parquet, or pick other fields with " OPT(columns), phrase_quoted(text_of(found->name)).text);
}
