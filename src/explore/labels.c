#include "explore/labels.h"

#include <sys/stat.h>

#include "io/names/labels.h"

enum { MOST_LABELS = 30 };

/* Returns the share of the ids that have a label. */
static double read_labels(explorer *job, const sparsum_ids *ids)
{
    ids_free(job->label_words);
    job->labels = arena_take(&job->host, ids->count, sizeof *job->labels);
    job->label_words = job->labels ? labels_read(job->context, job->options.labels, ids, job->labels) : NULL;
    int64_t labelled = 0;
    for (int32_t at = 0; job->labels && at < ids->count; at++)
        labelled += job->labels[at] >= 0;
    return context_ok(job->context) ? (double)labelled / (double)larger(ids->count, 1) : 0;
}

static void number_labels(explorer *job, const sparsum_ids *ids)
{
    const sparsum_ids *rows = job->table->ids[SPARSUM_ROWS];
    job->labels = arena_take(&job->host, ids->count, sizeof *job->labels);
    if (!job->label_words)
        ids_new(&job->label_words, job->context->error);
    for (int32_t at = 0; job->labels && at < ids->count; at++) {
        int32_t row = ids == rows ? at : ids_match(ids, at, rows);
        job->labels[at] = -1;
        if (row >= 0 && job->options.row_labels[row].length > 0)
            ids_add(job->label_words, job->options.row_labels[row], &job->labels[at], job->context->error);
    }
}

/* Where the map shows items, the labels can be theirs or the rows': those of which it has the larger share.
 */
static void choose_labelled_axis(explorer *job)
{
    sparsum_ids *const *ids = job->table->ids;
    sparsum_error *error = job->context->error;
    double of_columns = job->mapped == SPARSUM_COLUMNS ? read_labels(job, ids[SPARSUM_COLUMNS]) : 0;
    if (error->status == SPARSUM_BAD_DATA)
        error_clear(error);
    double of_rows = read_labels(job, ids[SPARSUM_ROWS]);
    if (of_columns <= of_rows)
        return;
    if (error->status == SPARSUM_BAD_DATA)
        error_clear(error);
    job->labelled_axis = SPARSUM_COLUMNS;
    read_labels(job, ids[SPARSUM_COLUMNS]);
}

/* Nobody has asked for these, so the page goes without them if they cannot be had. */
static void try_names_in_log(explorer *job)
{
    const sparsum_table *table = job->table;
    struct stat file;
    if (!table->preview.is_text || !table->preview.has_titles || is_graph(job) ||
        stat(table->name, &file) != 0 || !S_ISREG(file.st_mode))
        return;
    sparsum_status status = names_read_from_log(job->context, table->name, job->named, &job->names);
    if (status == SPARSUM_OK || status == SPARSUM_CANCELLED)
        return;
    error_clear(job->context->error);
    names_release(&job->names);
    job->names = (item_names){0};
}

void read_names_and_labels(explorer *job)
{
    job->named = job->table->ids[SPARSUM_COLUMNS];
    if (context_ok(job->context) && (job->options.names || job->named->symbol_bytes > 0))
        names_read(job->context, job->options.names, job->named, &job->names);
    else if (context_ok(job->context))
        try_names_in_log(job);
    if (job->options.row_labels)
        number_labels(job, job->table->ids[SPARSUM_ROWS]);
    else if (job->options.labels && context_ok(job->context))
        choose_labelled_axis(job);
}

void read_for_vertices(explorer *job)
{
    const sparsum_ids *vertices = job->groups->ids;
    if (job->options.names && !job->groups->second_ids) {
        names_release(&job->names);
        job->names = (item_names){0};
        names_read(job->context, job->options.names, job->named = vertices, &job->names);
    }
    job->labelled_axis = job->mapped;
    if (job->options.row_labels)
        number_labels(job, vertices);
    else if (job->options.labels && context_ok(job->context))
        read_labels(job, vertices);
}

json_t *cross_table(explorer *job, const sparsum_groups *groups, int32_t shown)
{
    sparsum_context *context = job->context;
    sparsum_agreement scores;
    sparsum_agreement_init(&scores, sizeof scores);
    int32_t words = job->label_words->count;
    int32_t *sizes = arena_take(&job->host, words, sizeof *sizes);
    int32_t *places = arena_take(&job->host, words, sizeof *places);
    if (!places || sparsum_groups_score(context, groups, job->labels, &scores, context->error) != SPARSUM_OK)
        return NULL;
    for (int32_t member = 0; member < groups->ids->count; member++)
        if (job->labels[member] >= 0)
            sizes[job->labels[member]]++;
    /* A label that few rows have could be their id or their name. */
    bool hides = job->page.hides_rows && job->labelled_axis == SPARSUM_ROWS;
    for (int32_t word = 0; hides && word < words; word++)
        sizes[word] = sizes[word] < FEWEST_HIDDEN_ROWS ? 0 : sizes[word];
    int32_t top[MOST_LABELS];
    int32_t count = pick_highest(&job->host, sizes, words, MOST_LABELS, top);
    int32_t cells[SHOWN_GROUPS * MOST_LABELS] = {0};
    json_t *names = json_array();
    for (int32_t at = 0; at < count; at++) {
        places[top[at]] = at + 1;
        page_append(&job->page, names, page_text(ids_text(job->label_words, top[at])));
    }
    for (int32_t member = 0; member < groups->ids->count; member++)
        if (job->labels[member] >= 0 && places[job->labels[member]] && groups->main.labels[member] < shown)
            cells[groups->main.labels[member] * count + places[job->labels[member]] - 1]++;
    return json_pack("{s:f, s:f, s:i, s:i, s:o, s:o, s:o}", "ari", scores.ari, "nmi", scores.nmi, "labelled",
                     scores.labelled, "all", words, "names", names, "numbers",
                     page_integers(&job->page, top, count), "cells",
                     page_integers(&job->page, cells, (int64_t)shown * count));
}
