#include "session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "interrupt.h"

sparsum_status session_open(session *run, const sparsum_collectives *links)
{
    sparsum_context_options *options = &run->arguments.context;
    run->console = console_open(run->arguments.quiet || run->assists);
    options->on_progress = console_progress;
    options->progress_data = &run->console;
    options->collectives = links;
    sparsum_status checked = run->assists ? SPARSUM_OK : check_files(run);
    if (checked != SPARSUM_OK && !links)
        return checked;
    return UNTIL_FAILURE(sparsum_context_new(options, &run->context, &run->error),
                         sparsum_context_agree(run->context, checked, &run->error));
}

void session_close(session *run)
{
    console_clear_bar(&run->console);
    json_decref(run->iterations);
    json_decref(run->quality);
    json_decref(run->levels);
    sparsum_result_free(run->result);
    sparsum_groups_free(run->groups);
    free(run->labels);
    sparsum_model_free(run->model);
    sparsum_table_free(run->second_table);
    sparsum_table_free(run->table);
    sparsum_context_free(run->context);
    arguments_release(&run->arguments);
}

sparsum_status session_require_output(session *run)
{
    const char *output = run->arguments.output;
    if (!output || (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO) && !run->relayed))
        return usage_error(&run->error, "name a file for the model with -o, as in -o model.sparsum");
    return SPARSUM_OK;
}

sparsum_status session_read_table(session *run, const char *path, sparsum_table **table)
{
    sparsum_read_options *options = &run->arguments.reading;
    char more[32] = "";
    options->more_paths = run->arguments.more_files;
    options->more_path_count =
        path == run->arguments.operands[run->command->operands - 1] ? run->arguments.more_file_count : 0;
    if (options->more_path_count > 0)
        snprintf(more, sizeof more, " and %d more", options->more_path_count);
    sparsum_status status = sparsum_table_read(run->context, path, options, table, &run->error);
    if (status != SPARSUM_OK)
        return status;
    const sparsum_table_summary *read = sparsum_table_get_summary(*table);
    say(run, "read %s%s: %s row%s x %s column%s, %s record%s\n  %s: %s%s",
        is_standard(path) ? "standard input" : path, more, phrase_count(read->rows).text, plural(read->rows),
        phrase_count(read->columns).text, plural(read->columns), phrase_count(read->records).text,
        plural(read->records), read->format, read->layout, options->transpose ? "; transposed" : "");
    if (read->skipped > 0)
        say(run, "  skipped %s line%s by %s", phrase_count(read->skipped).text, plural(read->skipped),
            !options->skip_missing ? "--where"
            : options->where_count ? "--where and --skip-missing"
                                   : "--skip-missing");
    return SPARSUM_OK;
}

sparsum_status session_read_data(session *run)
{
    run->arguments.reading.starts_gpu = run->command->does & STARTS_GPU;
    return session_read_table(run, run->arguments.operands[0], &run->table);
}

sparsum_status session_read_context(session *run, int32_t *min_support)
{
    run->arguments.reading.dat_is_baskets = run->arguments.reading.single_use = true;
    sparsum_status status = session_read_data(run);
    support least = run->arguments.min_support;
    if (*min_support >= 0)
        *min_support = (int32_t)least.numerator;
    if (status != SPARSUM_OK || !least.denominator)
        return status;
    __extension__ unsigned __int128 rows = (unsigned)sparsum_table_get_summary(run->table)->rows;
    *min_support = (int32_t)((rows * least.numerator + least.denominator - 1) / least.denominator);
    say(run, "--min-support is %s row%s", phrase_count(*min_support).text, plural(*min_support));
    return SPARSUM_OK;
}

sparsum_status session_load_model(session *run)
{
    const char *path = run->arguments.operands[0];
    if (run->command->operands == 1 && run->arguments.more_file_count > 0)
        return usage_error(&run->error, "%s is a model, which is read alone; leave out %s", path,
                           *run->arguments.more_files);
    if (strcmp(path, "-") == 0)
        return usage_error(&run->error, "a model cannot come from standard input; name its file");
    sparsum_status status = sparsum_model_load(run->context, path, &run->model, &run->error);
    if (status != SPARSUM_OK)
        return status;
    const sparsum_model_summary *read = sparsum_model_get_summary(run->model);
    say(run, "read %s: a model of %s row%s x %s column%s", path, phrase_count(read->rows).text,
        plural(read->rows), phrase_count(read->columns).text, plural(read->columns));
    return SPARSUM_OK;
}

static sparsum_status forget_users(session *run)
{
    sparsum_model *whole = run->model;
    sparsum_status status = sparsum_model_forget_users(run->context, whole, &run->model, &run->error);
    sparsum_model_free(whole);
    return sparsum_context_agree(run->context, status, &run->error);
}

sparsum_status session_save_model(session *run)
{
    if (run->arguments.forget_users && forget_users(run) != SPARSUM_OK)
        return run->error.status;
    const char *path = run->arguments.output;
    interrupt_defer(run->context, path);
    sparsum_status status = sparsum_model_save(run->context, run->model, path, &run->error);
    interrupt_resume();
    if (status == SPARSUM_OK)
        say(run, "saved %s", is_standard(path) ? "the model to standard output" : path);
    return status;
}

sparsum_status session_add_names(session *run, sparsum_result *result, const char *path)
{
    if (run->assists || !(run->command->does & NAMES))
        return SPARSUM_OK;
    return path ? sparsum_result_add_names(result, path, &run->error)
                : sparsum_result_add_symbols(result, &run->error);
}

sparsum_status session_write_result(session *run)
{
    sparsum_write_options options;
    sparsum_write_options_init(&options, sizeof options);
    return UNTIL_FAILURE(
        session_add_names(run, run->result, run->arguments.names),
        session_write(run, run->result, run->arguments.output ? run->arguments.output : "-", options));
}

sparsum_status session_write(session *run, sparsum_result *result, const char *path,
                             sparsum_write_options options)
{
    if (run->assists)
        return SPARSUM_OK;
    if (options.style == SPARSUM_STYLE_AUTO && run->relayed && is_standard(path))
        options.style = SPARSUM_STYLE_TSV;
    if (is_standard(path) && isatty(STDOUT_FILENO)) { /* the bar would be drawn among the rows */
        console_clear_bar(&run->console);
        run->console.shows_progress = false;
    }
    interrupt_defer(run->context, path);
    sparsum_status status = sparsum_result_write(result, path, &options, &run->error);
    interrupt_resume();
    const sparsum_written *written = sparsum_result_written(result);
    if (status == SPARSUM_OK && !is_standard(path))
        say(run, "wrote %s: %s row%s", path, phrase_count(written->rows).text, plural(written->rows));
    if (status == SPARSUM_OK && written->guarded_fields > 0)
        say(run,
            "note: a spreadsheet would run %s field%s as a formula, so each got a leading "
            "apostrophe; a name that doesn't end in .csv keeps them exact",
            phrase_count(written->guarded_fields).text, plural(written->guarded_fields));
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
        say(run, "wrote %s", path);
    return status;
}

sparsum_status session_only_cell(session *run, sparsum_text *text)
{
    int64_t rows;
    sparsum_status status = sparsum_result_next(run->result, &rows, &run->error);
    if (status == SPARSUM_OK)
        *text = *(const sparsum_text *)sparsum_result_column(run->result, 0)->values;
    return status;
}

void session_say_repeats(session *run, sparsum_repeats usual)
{
    static const char *const rules[] = {[SPARSUM_REPEATS_SUM] = "adding them up",
                                        [SPARSUM_REPEATS_MEAN] = "taking their mean",
                                        [SPARSUM_REPEATS_MAX] = "keeping the largest"};
    const sparsum_table_summary *read = sparsum_table_get_summary(run->table);
    sparsum_repeats rule = read->repeats_rule ? read->repeats_rule : usual;
    const char *last = read->has_times ? "keeping the latest by time" : "keeping the last";
    if (read->repeats > 0)
        say(run, "merged %s repeat%s by %s, which leaves %s cell%s", phrase_count(read->repeats).text,
            plural(read->repeats), rule <= SPARSUM_REPEATS_LAST ? last : rules[rule],
            phrase_count(read->entries).text, plural(read->entries));
}

void session_say_unknown_ids(session *run, const sparsum_table *table, sparsum_axis axis, const char *noun,
                             const char *consequence)
{
    int32_t count = sparsum_ids_count(sparsum_table_ids(table, axis));
    int32_t unknown = run->arguments.quiet ? 0 : sparsum_model_count_unknown(run->model, table, axis);
    if (unknown > 0)
        say(run, "note: the model doesn't know %s of the %s %s%s; %s", phrase_count(unknown).text,
            phrase_count(count).text, noun, plural(count), consequence);
}

void session_say_unknown(session *run, const char *consequence)
{
    session_say_unknown_ids(run, run->second_table, SPARSUM_ROWS, "user", consequence);
    session_say_unknown_ids(run, run->second_table, SPARSUM_COLUMNS, "item", consequence);
}

void session_say_device(session *run)
{
    const sparsum_usage *usage = sparsum_context_usage(run->context);
    char ranks[32] = "";
    if (usage->ranks > 1)
        snprintf(ranks, sizeof ranks, " on each of %d ranks", usage->ranks);
    say(run, "ran on %s (%s, %d thread%s%s) in %.2f s%s%s", usage->device, usage->device_name, usage->threads,
        plural(usage->threads), ranks, console_seconds(&run->console), *usage->device_reason ? "; " : "",
        usage->device_reason);
    if (usage->streamed)
        say(run, "note: the entries did not fit the device's memory, so they were streamed");
}

void session_say_seen(session *run, bool keep_seen, int64_t seen_pairs, int64_t records)
{
    const char *consequence = keep_seen              ? "they are scored too"
                              : seen_pairs < records ? "they are left out, unless --keep-seen is given"
                                                     : "so nothing is scored, unless --keep-seen is given";
    if (seen_pairs > 0)
        say(run, "note: the fit had the pairs of %s of the test's %s record%s; %s",
            phrase_count(seen_pairs).text, phrase_count(records).text, plural(records), consequence);
}

void session_say_split(session *run, bool by_time, int64_t train, int64_t test)
{
    say(run, "split %s: %s record%s to train on, and %s (%.3g%%) to test", by_time ? "by time" : "at random",
        phrase_count(train).text, plural(train), phrase_count(test).text,
        100.0 * (double)test / (double)(train + test));
}

static void say_found(session *run, int64_t count, const char *noun)
{
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    say(run, "found %s %s%s", phrase_count(count).text, noun, plural(count));
}

sparsum_status session_list_found(session *run, const char *noun)
{
    sparsum_status status = session_write_result(run);
    if (status == SPARSUM_OK)
        say_found(run, sparsum_result_written(run->result)->rows, noun);
    return status;
}

void session_say_concepts(session *run, int64_t count)
{
    report_add_keys(run, json_pack("{s:I}", "concepts", (json_int_t)count));
    say_found(run, count, "concept");
}
