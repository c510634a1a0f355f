/* --report: one JSON object. */
#include <stdlib.h>
#include <string.h>

#include "interrupt.h"
#include "session.h"

void report_add_iteration(session *run, const sparsum_iteration *iteration)
{
    if (!run->arguments.report)
        return;
    if (!run->iterations)
        run->iterations = json_array();
    json_t *entry =
        json_pack("{s:f, s:f, s:o*, s:o*}", "seconds", iteration->seconds, "loss", iteration->loss,
                  "train_rmse", iteration->train_rmse < 0 ? NULL : json_real(iteration->train_rmse),
                  "test_rmse", iteration->test_rmse < 0 ? NULL : json_real(iteration->test_rmse));
    run->report_is_incomplete |= json_array_append_new(run->iterations, entry) != 0;
}

void report_add_nmf_iteration(session *run, const sparsum_nmf_iteration *iteration)
{
    if (!run->iterations)
        run->iterations = json_array();
    json_t *entry = json_pack("{s:f, s:f, s:o*}", "seconds", iteration->seconds, "loss", iteration->loss,
                              "relative_error",
                              iteration->relative_error < 0 ? NULL : json_real(iteration->relative_error));
    run->report_is_incomplete |= json_array_append_new(run->iterations, entry) != 0;
}

void report_add_nmf(session *run)
{
    const char *lost = sparsum_model_property(run->model, "kl");
    run->quality = json_pack("{s:f, s:o}", "relative_error",
                             strtod(sparsum_model_property(run->model, "relative_error"), NULL), "kl",
                             lost ? json_real(strtod(lost, NULL)) : json_null());
    run->report_is_incomplete |= !run->quality;
}

void report_add_level(session *run, const sparsum_level *level)
{
    if (!run->levels)
        run->levels = json_array();
    json_t *entry =
        json_pack("{s:i, s:i, s:i, s:f, s:f}", "cycle", level->cycle, "vertices", level->vertices, "sweeps",
                  level->sweeps, "modularity", level->modularity, "seconds", level->seconds);
    run->report_is_incomplete |= json_array_append_new(run->levels, entry) != 0;
}

void report_add_partition(session *run, const sparsum_partition *partition)
{
    run->quality = json_pack("{s:i, s:I, s:i, s:f, s:O*}", "vertices", partition->vertices, "edges",
                             (json_int_t)partition->edges, "communities", partition->communities,
                             "modularity", partition->modularity, "levels", run->levels);
    run->report_is_incomplete |= !run->quality;
}

void report_add_comparison(session *run, const sparsum_comparison *comparison)
{
    run->quality =
        json_pack("{s:s, s:s?, s:i, s:i, s:I}", "verdict", comparison->verdict, "winner",
                  *comparison->winner ? comparison->winner : NULL, "test_users", comparison->test_users,
                  "unknown_users", comparison->new_users, "seen_pairs", (json_int_t)comparison->seen_pairs);
    run->report_is_incomplete |= !run->quality;
}

void report_add_concepts(session *run, int64_t concepts)
{
    run->quality = json_pack("{s:I}", "concepts", (json_int_t)concepts);
    run->report_is_incomplete |= !run->quality;
}

static json_t *real_or_null(double metric)
{
    return metric < 0 ? json_null() : json_real(metric);
}

void report_add_metrics(session *run, const sparsum_metrics *metrics)
{
    run->quality =
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:i, s:i, s:I}", "rmse", real_or_null(metrics->rmse), "mae",
                  real_or_null(metrics->mae), "ndcg", real_or_null(metrics->ndcg), "recall",
                  real_or_null(metrics->recall), "precision", real_or_null(metrics->precision), "coverage",
                  real_or_null(metrics->coverage), "unknown_users", metrics->unknown_users, "unknown_items",
                  metrics->unknown_items, "seen_pairs", (json_int_t)metrics->seen_pairs);
    run->report_is_incomplete |= !run->quality;
}

static json_t *make_report(const session *run)
{
    const sparsum_usage *usage = sparsum_context_usage(run->context);
    sparsum_table_summary shape = {0};
    if (run->table) {
        const sparsum_table_summary *table = sparsum_table_get_summary(run->table);
        shape = (sparsum_table_summary){.rows = table->rows,
                                        .columns = table->columns,
                                        .entries = table->entries,
                                        .repeats = table->repeats};
    } else if (run->model) {
        const sparsum_model_summary *model = sparsum_model_get_summary(run->model);
        shape = (sparsum_table_summary){
            .rows = model->rows, .columns = model->columns, .entries = model->entries};
    }
    json_t *seconds = json_pack("{s:f, s:f, s:f, s:f, s:f, s:f}", "read", usage->read_seconds, "start",
                                usage->start_seconds, "transfer", usage->transfer_seconds, "compute",
                                usage->compute_seconds, "write", usage->write_seconds, "total",
                                console_seconds(&run->console));
    json_t *peaks = json_pack("{s:I, s:I}", "host", (json_int_t)usage->peak_host_bytes, "device",
                              (json_int_t)usage->peak_device_bytes);
    int64_t skipped = 0;
    for (int at = 0; at < 2; at++) {
        const sparsum_table_summary *read = sparsum_table_get_summary(at ? run->second_table : run->table);
        skipped += read ? read->skipped : 0;
    }
    return json_pack("{s:s, s:i, s:i, s:b, s:I, s:i, s:i, s:I, s:I, s:I, s:o, s:o, s:O*}", "device",
                     usage->device, "threads", usage->threads, "ranks", usage->ranks, "streamed",
                     usage->streamed, "received_bytes", (json_int_t)usage->received_bytes, "rows", shape.rows,
                     "columns", shape.columns, "entries", (json_int_t)shape.entries, "repeats",
                     (json_int_t)shape.repeats, "skipped", (json_int_t)skipped, "seconds", seconds,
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
