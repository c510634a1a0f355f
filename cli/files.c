#include "files.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "session.h"

bool is_standard(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static bool is_same_file(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/* For two paths of which no file exists yet. */
static bool is_same_place(const char *first, const char *second)
{
    char paths[2][PATH_MAX];
    struct stat folders[2];
    snprintf(paths[0], PATH_MAX, "%s", first);
    snprintf(paths[1], PATH_MAX, "%s", second);
    return strcmp(basename(paths[0]), basename(paths[1])) == 0 && stat(dirname(paths[0]), &folders[0]) == 0 &&
           stat(dirname(paths[1]), &folders[1]) == 0 && is_same_file(&folders[0], &folders[1]);
}

static bool would_replace(const char *output, const char *other)
{
    struct stat first;
    struct stat second;
    if (!output || !other || is_standard(output))
        return false;
    if (stat(output, &first) != 0)
        return is_same_place(output, other);
    return S_ISREG(first.st_mode) &&
           (is_standard(other) ? fstat(STDIN_FILENO, &second) : stat(other, &second)) == 0 &&
           is_same_file(&first, &second);
}

/* The input is a 10x folder, and the output one of the files that are read there. */
static bool would_replace_inside(const char *output, const char *folder)
{
    static const char *const FILES[] = {"matrix.mtx", "features.tsv", "genes.tsv", "barcodes.tsv"};
    for (size_t file = 0; folder && file < sizeof FILES / sizeof *FILES; file++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, FILES[file]);
        if (access(path, F_OK) == 0 && would_replace(output, path))
            return true;
    }
    return false;
}

bool has_ending(const char *path, const char *ending)
{
    const char *own = path ? strrchr(path, '.') : NULL;
    return own && strcasecmp(own, ending) == 0;
}

enum { INPUTS = 7, OUTPUTS = 4, REPORT = OUTPUTS - 1 };

static sparsum_status check_output(session *run, const char *const *inputs, const char *const *outputs,
                                   int output)
{
    static const char *const OPTIONS[OUTPUTS] = {"-o", "--train", "--test", "--report"};
    const char *path = outputs[output];
    for (int input = 0; input < INPUTS; input++)
        if (would_replace(path, inputs[input]) || would_replace_inside(path, inputs[input]))
            return usage_error(
                &run->error,
                "%s is an input, and writing to it would destroy it; choose another name for the output",
                path);
    if (output != REPORT && has_ending(path, ".gz"))
        return usage_error(
            &run->error,
            "sparsum doesn't write gzip files; name another file with %s, or pipe the output through gzip",
            OPTIONS[output]);
    static const char *const FOREIGN[] = {".xlsx", ".xls", ".ods", ".parquet", ".json"};
    for (size_t at = 0; at < sizeof FOREIGN / sizeof *FOREIGN && output != REPORT; at++)
        if (has_ending(path, FOREIGN[at]))
            return usage_error(&run->error,
                               "sparsum doesn't write %s files; name another file with %s, such as FILE.csv "
                               "for a spreadsheet",
                               FOREIGN[at], OPTIONS[output]);
    for (int later = output + 1; later < OUTPUTS; later++)
        if (is_standard(outputs[later]) ? later != REPORT && is_standard(path)
                                        : would_replace(path, outputs[later]))
            return usage_error(&run->error, "%s and %s name the same file; give each its own",
                               OPTIONS[output], OPTIONS[later]);
    return sparsum_check_output(path, &run->error);
}

sparsum_status check_files(session *run)
{
    const arguments *given = &run->arguments;
    const char *inputs[INPUTS] = {given->operands[0], given->operands[1], given->test, given->names,
                                  given->history,     given->exclude,     given->only};
    const char *outputs[OUTPUTS] = {given->output, given->parts[0], given->parts[1], given->report};
    int standard_inputs = 0;
    for (int input = 0; input < INPUTS; input++)
        standard_inputs += is_standard(inputs[input]);
    if (standard_inputs > 1)
        return usage_error(&run->error, "only one input can be standard input (-)");
    sparsum_status status = SPARSUM_OK;
    if (given->names && !is_standard(given->names) && access(given->names, R_OK) != 0) {
        status = run->error.status = SPARSUM_IO_FAILED; /* they are read only after the work */
        snprintf(run->error.message, sizeof run->error.message, "%s: cannot open it: %s", given->names,
                 strerror(errno));
    }
    for (int output = 0; output < OUTPUTS && status == SPARSUM_OK; output++)
        status = outputs[output] ? check_output(run, inputs, outputs, output) : SPARSUM_OK;
    return status;
}
