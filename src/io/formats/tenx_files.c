#include "io/formats/tenx_files.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/compression.h"
#include "base/error.h"
#include "base/portable.h"

static const char MATRIX[] = "matrix.mtx", BARCODES[] = "barcodes.tsv", FEATURES[] = "features.tsv",
                  GENES[] = "genes.tsv", PEAKS[] = "peaks.bed";

/* The length of what comes before this name and maybe the ending of a compression, or -1. */
static int prefix_length(const char *name, const char *ending)
{
    size_t length = uncompressed_name(name).length;
    return text_ends_with((sparsum_text){name, length}, ending) ? (int)(length - strlen(ending)) : -1;
}

bool tenx_reads(const char *name)
{
    const char *const endings[] = {MATRIX, BARCODES, FEATURES, GENES, PEAKS};
    for (int at = 0; at < COUNT_OF(endings); at++)
        if (prefix_length(name, endings[at]) >= 0)
            return true;
    return false;
}

bool is_tenx_folder(const char *path)
{
    bool found = false;
    DIR *entries = strcmp(path, "-") == 0 ? NULL : opendir(path);
    for (const struct dirent *entry; !found && entries && (entry = readdir(entries));)
        found = tenx_reads(entry->d_name);
    if (entries)
        closedir(entries);
    return found;
}

/* Maybe compressed. */
static bool find_file(const char *prefix, const char *name, char path[PATH_MAX])
{
    for (compression kind = UNCOMPRESSED; kind < COMPRESSIONS; kind++)
        if (snprintf(path, PATH_MAX, "%s%s%s", prefix, name, compression_ending(kind)) < PATH_MAX &&
            access(path, F_OK) == 0)
            return true;
    return false;
}

/* A matrix without a prefix is the folder's own. */
static sparsum_status find_prefix(const char *folder, char prefix[PATH_MAX], sparsum_error *error)
{
    char path[PATH_MAX];
    snprintf(prefix, PATH_MAX, "%s/", folder);
    if (find_file(prefix, MATRIX, path))
        return SPARSUM_OK;
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0 && errno == ENOTDIR && prefix_length(folder, MATRIX) >= 0) {
        snprintf(prefix, PATH_MAX, "%.*s", prefix_length(folder, MATRIX), folder);
        return SPARSUM_OK;
    }
    if (count < 0)
        return fail_errno(error, folder, "open it as a 10x folder");
    sparsum_status status = SPARSUM_OK;
    for (int at = 0, found = 0; at < count; at++) {
        const char *name = entries[at]->d_name;
        int length = name[0] == '.' ? -1 : prefix_length(name, MATRIX);
        snprintf(path, PATH_MAX, "%s/%.*s", folder, length, name);
        if (length >= 0 && found++ > 0 && strcmp(path, prefix) != 0)
            status = fail_at(error, folder, 0,
                             "this folder has several samples; name the matrix of one, as in %s/%s " OPT_IS(format, "10x"), folder, name);
        else if (length >= 0)
            memcpy(prefix, path, PATH_MAX);
        free(entries[at]);
    }
    free((void *)entries);
    return status;
}

sparsum_status tenx_find_files(const char *path, tenx_files *found, sparsum_error *error)
{
    char prefix[PATH_MAX];
    sparsum_status status = find_prefix(path, prefix, error);
    if (status != SPARSUM_OK)
        return status;
    found->peaks =
        !find_file(prefix, FEATURES, found->features) && !find_file(prefix, GENES, found->features);
    const char *missing = !find_file(prefix, MATRIX, found->matrix)                    ? MATRIX
                          : found->peaks && !find_file(prefix, PEAKS, found->features) ? FEATURES
                          : !find_file(prefix, BARCODES, found->barcodes)              ? BARCODES
                                                                                       : NULL;
    if (!missing)
        return SPARSUM_OK;
    return fail_at(error, path, 0,
                   "this is a folder without %s; name a file inside it, or a 10x folder with matrix.mtx, "
                   "barcodes.tsv, and features.tsv, genes.tsv or peaks.bed, all with the same prefix or "
                   "none, and each maybe compressed",
                   missing);
}
