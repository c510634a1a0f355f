#include "session.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interrupt.h"

static bool is_standard(const char *path)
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

static sparsum_status check_files(session *run)
{
    const arguments *given = &run->arguments;
    const char *inputs[] = {given->operands[0], given->operands[1], given->test, given->names};
    const char *outputs[] = {given->output, given->report};
    int standard_inputs = 0;
    for (int input = 0; input < 4; input++) {
        standard_inputs += is_standard(inputs[input]);
        for (int output = 0; output < 2; output++)
            if (would_replace(outputs[output], inputs[input]))
                return usage_error(
                    &run->error,
                    "%s is an input, and writing to it would destroy it; choose another name for the output",
                    outputs[output]);
    }
    const char *ending = given->output ? strrchr(given->output, '.') : NULL;
    if (ending && strcmp(ending, ".gz") == 0)
        return usage_error(
            &run->error,
            "sparsum doesn't write gzip files; name another file with -o, or pipe the output through gzip");
    if (standard_inputs > 1)
        return usage_error(&run->error, "only one input can be standard input (-)");
    if (!is_standard(given->report) && would_replace(given->output, given->report))
        return usage_error(&run->error, "-o and --report name the same file; give each its own");
    sparsum_status status = SPARSUM_OK;
    for (int output = 0; output < 2 && status == SPARSUM_OK; output++)
        status = outputs[output] ? sparsum_check_output(outputs[output], &run->error) : SPARSUM_OK;
    return status;
}

sparsum_status session_open(session *run)
{
    run->console = console_open(run->arguments.quiet);
    run->arguments.context.on_progress = console_progress;
    run->arguments.context.progress_data = &run->console;
    sparsum_status status = check_files(run);
    return status == SPARSUM_OK ? sparsum_context_new(&run->arguments.context, &run->context, &run->error)
                                : status;
}

void session_close(session *run)
{
    console_clear_bar(&run->console);
    json_decref(run->iterations);
    json_decref(run->quality);
    json_decref(run->levels);
    sparsum_result_free(run->result);
    sparsum_model_free(run->model);
    sparsum_table_free(run->second_table);
    sparsum_table_free(run->table);
    sparsum_context_free(run->context);
    arguments_release(&run->arguments);
}

sparsum_status session_require_output(session *run)
{
    const char *output = run->arguments.output;
    if (!output || (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO)))
        return usage_error(&run->error, "name a file for the model with -o, as in -o model.sparsum");
    return SPARSUM_OK;
}

sparsum_status session_read_table(session *run, const char *path, const sparsum_read_options *options,
                                  sparsum_table **table)
{
    sparsum_status status = sparsum_table_read(run->context, path, options, table, &run->error);
    if (status != SPARSUM_OK)
        return status;
    const sparsum_table_summary *read = sparsum_table_get_summary(*table);
    console_say(&run->console, "read %s: %s row%s x %s column%s, %s record%s\n  %s: %s%s",
                is_standard(path) ? "standard input" : path, grouped_digits(read->rows).text,
                plural(read->rows), grouped_digits(read->columns).text, plural(read->columns),
                grouped_digits(read->records).text, plural(read->records), read->format, read->layout,
                options->transpose ? "; transposed" : "");
    return SPARSUM_OK;
}

sparsum_status session_read_context(session *run, int32_t *min_support)
{
    arguments *given = &run->arguments;
    given->reading.dat_is_baskets = given->reading.single_use = true;
    sparsum_status status = session_read_table(run, given->operands[0], &given->reading, &run->table);
    support least = given->min_support;
    *min_support = (int32_t)least.numerator;
    if (status != SPARSUM_OK || !least.denominator)
        return status;
    __extension__ unsigned __int128 rows = (unsigned)sparsum_table_get_summary(run->table)->rows;
    *min_support = (int32_t)((rows * least.numerator + least.denominator - 1) / least.denominator);
    console_say(&run->console, "--min-support is %s row%s", grouped_digits(*min_support).text,
                plural(*min_support));
    return SPARSUM_OK;
}

sparsum_status session_load_model(session *run, const char *path)
{
    sparsum_status status = sparsum_model_load(run->context, path, &run->model, &run->error);
    if (status != SPARSUM_OK)
        return status;
    const sparsum_model_summary *read = sparsum_model_get_summary(run->model);
    console_say(&run->console, "read %s: a model of %s row%s x %s column%s", path,
                grouped_digits(read->rows).text, plural(read->rows), grouped_digits(read->columns).text,
                plural(read->columns));
    return SPARSUM_OK;
}

sparsum_status session_save_model(session *run)
{
    const char *path = run->arguments.output;
    interrupt_defer(run->context, path);
    sparsum_status status = sparsum_model_save(run->context, run->model, path, &run->error);
    interrupt_resume();
    if (status == SPARSUM_OK)
        console_say(&run->console, "saved %s", is_standard(path) ? "the model to standard output" : path);
    return status;
}

sparsum_status session_write_result(session *run)
{
    const char *path = run->arguments.output ? run->arguments.output : "-";
    sparsum_status status = SPARSUM_OK;
    if (run->arguments.names)
        status = sparsum_result_add_names(run->result, run->arguments.names, &run->error);
    if (status != SPARSUM_OK)
        return status;
    if (is_standard(path) && isatty(STDOUT_FILENO)) { /* the bar would be drawn among the rows */
        console_clear_bar(&run->console);
        run->console.shows_progress = false;
    }
    interrupt_defer(run->context, path);
    status = sparsum_result_write(run->result, path, NULL, &run->error);
    interrupt_resume();
    const sparsum_written *written = sparsum_result_written(run->result);
    if (status == SPARSUM_OK && !is_standard(path))
        console_say(&run->console, "wrote %s: %s row%s", path, grouped_digits(written->rows).text,
                    plural(written->rows));
    if (status == SPARSUM_OK && written->guarded_fields > 0)
        console_say(&run->console,
                    "note: a spreadsheet would run %s field%s as a formula, so each got a leading "
                    "apostrophe; a name that doesn't end in .csv keeps them exact",
                    grouped_digits(written->guarded_fields).text, plural(written->guarded_fields));
    return status;
}

sparsum_status session_write_text(session *run, sparsum_text text)
{
    const char *path = run->arguments.output ? run->arguments.output : "-";
    console_clear_bar(&run->console);
    interrupt_defer(run->context, path);
    sparsum_status status = sparsum_write_file(path, text, &run->error);
    interrupt_resume();
    if (status == SPARSUM_OK && !is_standard(path))
        console_say(&run->console, "wrote %s", path);
    return status;
}

void session_say_repeats(session *run, sparsum_repeats usual)
{
    static const char *const rules[] = {[SPARSUM_REPEATS_SUM] = "adding them up",
                                        [SPARSUM_REPEATS_MEAN] = "taking their mean",
                                        [SPARSUM_REPEATS_MAX] = "keeping the largest"};
    const sparsum_table_summary *read = sparsum_table_get_summary(run->table);
    sparsum_repeats rule = run->arguments.reading.repeats ? run->arguments.reading.repeats : usual;
    const char *last = read->has_times ? "keeping the latest by time" : "keeping the last";
    if (read->repeats > 0)
        console_say(&run->console, "merged %s repeat%s by %s, which leaves %s cell%s",
                    grouped_digits(read->repeats).text, plural(read->repeats),
                    rule <= SPARSUM_REPEATS_LAST ? last : rules[rule], grouped_digits(read->entries).text,
                    plural(read->entries));
}

void session_say_unknown_ids(session *run, const sparsum_table *table, sparsum_axis axis, const char *noun,
                             const char *consequence)
{
    const sparsum_ids *asked = sparsum_table_ids(table, axis);
    const sparsum_ids *known = sparsum_model_ids(run->model, axis);
    int32_t count = sparsum_ids_count(asked);
    int32_t unknown = 0;
    for (int32_t number = 0; number < count && !run->arguments.quiet; number++) {
        sparsum_id_buffer buffer;
        unknown += sparsum_ids_find(known, sparsum_ids_get(asked, number, &buffer)) < 0;
    }
    if (unknown > 0)
        console_say(&run->console, "note: the model doesn't know %s of the %s %s%s; %s",
                    grouped_digits(unknown).text, grouped_digits(count).text, noun, plural(count),
                    consequence);
}

void session_say_unknown(session *run, const char *consequence)
{
    session_say_unknown_ids(run, run->second_table, SPARSUM_ROWS, "user", consequence);
    session_say_unknown_ids(run, run->second_table, SPARSUM_COLUMNS, "item", consequence);
}

void session_say_device(session *run)
{
    const sparsum_usage *usage = sparsum_context_usage(run->context);
    console_say(&run->console, "ran on %s (%s, %d thread%s) in %.2f s%s%s", usage->device, usage->device_name,
                usage->threads, plural(usage->threads), console_seconds(&run->console),
                *usage->device_reason ? "; " : "", usage->device_reason);
}

void session_say_found(session *run, int64_t count, const char *noun)
{
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    console_say(&run->console, "found %s %s%s", grouped_digits(count).text, noun, plural(count));
    session_say_device(run);
}
