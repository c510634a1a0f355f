#include <stdio.h>

#include "endings.h"
#include "groups.h"

enum { GROUPS_SAID = 20, MARKERS_SAID = 4, NAME_COLUMN = 5 };

static const void *cell_of(const sparsum_result *result, int32_t column, int64_t row, size_t size)
{
    const sparsum_column *own = sparsum_result_column(result, column);
    return (const char *)own->values + (size_t)(row * own->stride) * size;
}

/* The first markers of a group, whose rows start at `*row`. */
static phrase list_markers(const sparsum_result *markers, int64_t rows, int32_t group, int64_t *row)
{
    phrase list = {""};
    for (int count = 0, used = 0; *row < rows && *(const int32_t *)cell_of(markers, 0, *row, 4) == group;
         ++*row, count++) {
        sparsum_id_buffer buffer;
        sparsum_text name = sparsum_result_width(markers) > NAME_COLUMN
                                ? *(const sparsum_text *)cell_of(markers, NAME_COLUMN, *row, sizeof name)
                                : (sparsum_text){0};
        if (name.length == 0)
            name = sparsum_ids_get(sparsum_result_column(markers, 2)->ids,
                                   *(const int32_t *)cell_of(markers, 2, *row, 4), &buffer);
        char shown[40];
        sparsum_escape(name, shown, sizeof shown);
        if (count < MARKERS_SAID)
            used +=
                snprintf(list.text + used, sizeof list.text - (size_t)used, "%s%s", count ? "; " : "", shown);
    }
    return list;
}

static void say_groups(session *run, const sparsum_result *markers, int64_t rows)
{
    const sparsum_groups_summary *found = sparsum_groups_get_summary(run->groups);
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    say(run, "found %s cluster%s: %s\n  cluster       size  stability  markers",
        phrase_count(found->count).text, plural(found->count), found->recipe);
    int64_t row = 0;
    for (int32_t group = 0; group < found->count && group < GROUPS_SAID; group++)
        say(run, "  %7d %10s %10.2f  %s", group, phrase_count(found->sizes[group]).text,
            found->stabilities[group], list_markers(markers, rows, group, &row).text);
    if (found->count > GROUPS_SAID)
        say(run, "  and %s smaller; --markers FILE lists all", phrase_count(found->count - GROUPS_SAID).text);
    for (int32_t level = 0; level < found->levels; level++)
        say(run, "level_%d has %s, at resolution %.2g", level + 1,
            phrase_count(found->level_groups[level]).text, found->level_resolutions[level]);
    if (found->empty_rows > 0)
        say(run, "note: %s of them %s empty; they are one cluster, with a confidence of 0",
            phrase_count(found->empty_rows).text, found->empty_rows == 1 ? "is" : "are");
}

/* Once for the summary, and once for their file. */
static sparsum_status tell_markers(session *run, const char *path)
{
    const sparsum_cluster_options *options = run->arguments.options[0];
    const char *names = options->of == SPARSUM_ROWS ? run->arguments.names : NULL;
    sparsum_result *markers = NULL;
    sparsum_write_options writing;
    sparsum_write_options_init(&writing, sizeof writing);
    int64_t rows = 0;
    sparsum_status status = UNTIL_FAILURE(
        sparsum_groups_markers(run->context, run->groups, &markers, &run->error),
        session_add_names(run, markers, names),
        path ? session_write(run, markers, path, writing) : sparsum_result_next(markers, &rows, &run->error));
    if (status == SPARSUM_OK && !path)
        say_groups(run, markers, rows);
    sparsum_result_free(markers);
    return status;
}

static sparsum_status run_cluster(session *run)
{
    arguments *given = &run->arguments;
    sparsum_cluster_options *options = given->options[0];
    bool draws = has_ending(given->output, ".svg");
    options->map |= draws;
    given->reading.single_use = true;
    sparsum_status status = UNTIL_FAILURE(
        session_read_data(run), groups_read_labels(run, sparsum_table_ids(run->table, options->of)),
        sparsum_cluster(run->context, run->table, options, &run->groups, &run->error),
        tell_markers(run, NULL), groups_say_quality(run));
    const char *names = given->names;
    given->names = options->of == SPARSUM_ROWS && !draws ? NULL : names; /* the members are no columns */
    status = UNTIL_FAILURE(status, groups_write(run));
    given->names = names;
    return UNTIL_FAILURE(status, given->markers ? tell_markers(run, given->markers) : SPARSUM_OK);
}

extern const option_table cluster_options;

const command cluster_command = {
    .name = "cluster",
    .place = 30,
    .usage = "DATA [--map] [--levels] [--markers FILE] [--labels FILE]",
    .operands = 1,
    .tables = {&cluster_options},
    .own_options = OWN_OPTIONS(
        {OPTION(markers), OPTION_FILE, .help = "write the columns that mark each group"}, LABELS_OPTION),
    .does = READS_CELLS | PRINTS | NAMES | MAPS | STARTS_GPU,
    .summary = "find the groups among the rows, what marks them, and a map",
    .description =
        "Prints  id cluster confidence  for each row, with clusters numbered from 0 by falling size. DATA "
        "has\n"
        "counts, as of genes in cells or words in documents; or with --format dense, vectors such as\n"
        "embeddings. The summary names each cluster's markers, and says whether the groups are more than\n"
        "noise. -o FILE.svg draws the map.",
    .example = "  sparsum cluster filtered_feature_bc_matrix --markers markers.csv -o cells.csv\n"
               "  sparsum cluster words.mtx --names terms.txt -o map.svg",
    .shares_work = true,
    .run = run_cluster};
