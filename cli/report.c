/* --report: one JSON object. */
#include <stdlib.h>
#include <string.h>

#include "interrupt.h"
#include "session.h"

void report_append(session *run, json_t **list, json_t *entry)
{
    *list = *list ? *list : json_array();
    run->report_is_incomplete |= json_array_append_new(*list, entry) != 0;
}

void report_add_keys(session *run, json_t *keys)
{
    run->quality = run->quality ? run->quality : json_object();
    run->report_is_incomplete |= json_object_update_new(run->quality, keys) != 0;
}

json_t *report_real(double number, json_t *otherwise)
{
    return number < 0 ? otherwise : json_real(number);
}

static json_t *make_report(const session *run)
{
    const sparsum_usage *usage = sparsum_context_usage(run->context);
    sparsum_table_summary shape = {0};
    if (run->table) {
        shape = *sparsum_table_get_summary(run->table);
    } else if (run->model) {
        const sparsum_model_summary *model = sparsum_model_get_summary(run->model);
        shape = (sparsum_table_summary){
            .rows = model->rows, .columns = model->columns, .entries = model->entries};
    }
    if (run->second_table)
        shape.skipped += sparsum_table_get_summary(run->second_table)->skipped;
    json_t *seconds = json_pack("{s:f, s:f, s:f, s:f, s:f, s:f}", "read", usage->read_seconds, "start",
                                usage->start_seconds, "transfer", usage->transfer_seconds, "compute",
                                usage->compute_seconds, "write", usage->write_seconds, "total",
                                console_seconds(&run->console));
    json_t *peaks = json_pack("{s:I, s:I}", "host", (json_int_t)usage->peak_host_bytes, "device",
                              (json_int_t)usage->peak_device_bytes);
    return json_pack("{s:s, s:i, s:i, s:b, s:I, s:i, s:i, s:I, s:I, s:I, s:o, s:o, s:O*}", "device",
                     usage->device, "threads", usage->threads, "ranks", usage->ranks, "streamed",
                     usage->streamed, "received_bytes", (json_int_t)usage->received_bytes, "rows", shape.rows,
                     "columns", shape.columns, "entries", (json_int_t)shape.entries, "repeats",
                     (json_int_t)shape.repeats, "skipped", (json_int_t)shape.skipped, "seconds", seconds,
                     "peak_bytes", peaks, "iterations", run->iterations);
}

/* A command that worked on records alone has not merged them into entries. */
static sparsum_status count_entries(session *run)
{
    if (!run->table || sparsum_table_get_summary(run->table)->entries >= 0)
        return SPARSUM_OK;
    sparsum_context_options options;
    sparsum_context_options_init(&options, sizeof options);
    options.threads = run->arguments.context.threads;
    sparsum_context *aside = NULL; /* whose device and times are not the run's */
    sparsum_result *unused = NULL;
    sparsum_status status = UNTIL_FAILURE(sparsum_context_new(&options, &aside, &run->error),
                                          sparsum_table_describe(aside, run->table, &unused, &run->error));
    sparsum_result_free(unused);
    sparsum_context_free(aside);
    return status;
}

sparsum_status report_write(session *run)
{
    sparsum_status status = count_entries(run);
    if (status != SPARSUM_OK)
        return status;
    json_t *report = make_report(run);
    run->report_is_incomplete |= run->quality && json_object_update(report, run->quality) != 0;
    char *text =
        run->report_is_incomplete ? NULL : json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    json_decref(report);
    if (!text)
        return memory_error(&run->error);
    size_t length = strlen(text);
    text[length] = '\n';
    interrupt_defer(run->context, run->arguments.report);
    status = sparsum_write_file(run->arguments.report, (sparsum_text){text, length + 1}, &run->error);
    interrupt_resume();
    free(text);
    return status;
}
