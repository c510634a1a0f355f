#include "files.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_field.h"
#include "session.h"

enum { INPUTS = 8, MOST_OUTPUTS = 6 };

typedef struct output_file {
    const char *option, *path;
    unsigned forms;
} output_file;

/* In the order in which they are written. */
typedef struct output_list {
    output_file files[MOST_OUTPUTS];
    int count;
} output_list;

bool is_standard(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static const char *written_path(const output_file *output)
{
    return is_standard(output->path) ? "/dev/stdout" : output->path;
}

static void add_output(output_list *outputs, const char *option, const char *path, unsigned forms)
{
    if (path)
        outputs->files[outputs->count++] = (output_file){option, path, forms};
}

static output_list list_outputs(const session *run)
{
    const arguments *given = &run->arguments;
    bool prints = run->command->does & PRINTS ||
                  (run->command->does & PRINTS_OR_SAVES &&
                   (!given->output || is_standard(given->output) || names_a_table(given->output)));
    unsigned printed = AS_TABLE | (run->command->does & DRAWS ? AS_DIAGRAM | AS_PICTURE : 0) |
                       (run->command->does & MAPS ? AS_PICTURE : 0);
    output_list outputs = {0};
    add_output(&outputs, "-o", given->output,
               prints                             ? printed
               : run->command->does & WRITES_PAGE ? AS_PAGE
                                                  : AS_MODEL);
    if (prints ? !given->output
               : (run->command->does & (NAMES | PRINTS_OR_SAVES | WRITES_PAGE)) == NAMES &&
                     !is_standard(given->output))
        add_output(&outputs, "standard output", "-", AS_TABLE);
    add_output(&outputs, "--markers", given->markers, AS_TABLE);
    add_output(&outputs, "--train", given->parts[0], AS_TABLE);
    add_output(&outputs, "--test", given->parts[1], AS_TABLE);
    add_output(&outputs, "--report", given->report, AS_REPORT);
    return outputs;
}

static bool share_a_pipe(const output_file *first, const output_file *second)
{
    struct stat files[2];
    return stat(written_path(first), &files[0]) == 0 && stat(written_path(second), &files[1]) == 0 &&
           S_ISFIFO(files[0].st_mode) && files[0].st_dev == files[1].st_dev &&
           files[0].st_ino == files[1].st_ino;
}

static bool collide(const output_file *first, const output_file *later)
{
    bool report_follows_text = later->forms == AS_REPORT && first->forms != AS_MODEL;
    if (is_standard(first->path) && (is_standard(later->path) || strncmp(later->path, "/dev/std", 8) == 0) &&
        report_follows_text)
        return false;
    return (is_standard(first->path) && is_standard(later->path)) ||
           sparsum_would_overwrite(written_path(later), written_path(first)) ||
           (!report_follows_text && share_a_pipe(first, later));
}

static sparsum_status check_output(const arguments *given, const char *const *inputs,
                                   const output_list *outputs, int number, sparsum_error *error)
{
    const output_file *output = &outputs->files[number];
    for (int input = 0; input < INPUTS + given->more_file_count; input++)
        if (sparsum_would_overwrite(written_path(output), input >= INPUTS ? given->more_files[input - INPUTS]
                                                          : is_standard(inputs[input]) ? "/dev/stdin"
                                                                                       : inputs[input]))
            return usage_error(error,
                               "%s is an input, or would be read as a part of one, and writing to it would "
                               "destroy it; choose another name for the output",
                               is_standard(output->path) ? "the file on standard output" : output->path);
    for (const output_file *earlier = outputs->files; earlier < output; earlier++)
        if (collide(earlier, output))
            return usage_error(error, "%s and %s name the same file; give each its own", earlier->option,
                               output->option);
    return UNTIL_FAILURE(check_ending(output->option, output->path, output->forms, error),
                         sparsum_check_output(output->path, error));
}

sparsum_status check_files(session *run)
{
    const arguments *given = &run->arguments;
    char labels[PATH_MAX];
    if (given->labels)
        split_field(given->labels, labels);
    const char *inputs[INPUTS] = {
        given->operands[0], given->operands[1], given->test, given->names,
        given->history,     given->exclude,     given->only, given->labels ? labels : NULL};
    /* A 10x sample that is named by its matrix is read from all of its folder. */
    char folders[INPUTS][PATH_MAX];
    bool samples = given->reading.format && strcmp(given->reading.format, "10x") == 0;
    int standard_inputs = 0;
    for (int input = 0; input < INPUTS; input++) {
        if (samples && has_ending(inputs[input], ".mtx")) {
            snprintf(folders[input], PATH_MAX, "%s", inputs[input]);
            inputs[input] = dirname(folders[input]);
        }
        standard_inputs += is_standard(inputs[input]);
    }
    if (standard_inputs > 1)
        return usage_error(&run->error, "only one input can be standard input (-)");
    /* The names are read only after the work. */
    if (given->names && !is_standard(given->names) && access(given->names, R_OK) != 0)
        return fail_errno(&run->error, given->names, "open it");
    sparsum_status status = SPARSUM_OK;
    output_list outputs = list_outputs(run);
    for (int number = 0; number < outputs.count && status == SPARSUM_OK; number++) {
        const char *guarded[INPUTS];
        memcpy((void *)guarded, (const void *)inputs, sizeof guarded);
        const output_file *output = &outputs.files[number];
        if (run->command->does & REWRITES && output->forms == AS_MODEL && !is_standard(output->path))
            guarded[0] = NULL;
        status = check_output(given, guarded, &outputs, number, &run->error);
    }
    return status;
}
