#include "groups.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/file_field.h"
#include "endings.h"

const char *groups_labels_path(const session *run, char room[PATH_MAX])
{
    const char *path = run->arguments.labels;
    split_field(path, room);
    if (strcmp(sparsum_table_get_summary(run->table)->format, "h5ad") != 0 || is_standard(path) ||
        access(room, F_OK) == 0)
        return path;
    snprintf(room, PATH_MAX, "%s:%s", run->arguments.operands[0], path);
    return room;
}

sparsum_status groups_read_labels(session *run, const sparsum_ids *ids)
{
    if (!run->arguments.labels || run->assists)
        return SPARSUM_OK;
    run->labels = malloc(((size_t)sparsum_ids_count(ids) + 1) * sizeof *run->labels);
    char room[PATH_MAX];
    return run->labels ? sparsum_read_labels(run->context, groups_labels_path(run, room), ids, run->labels,
                                             &run->error)
                       : memory_error(&run->error);
}

sparsum_status groups_write(session *run)
{
    if (!has_ending(run->arguments.output, ".svg"))
        return UNTIL_FAILURE(sparsum_groups_members(run->context, run->groups, &run->result, &run->error),
                             session_write_result(run));
    if (run->assists)
        return SPARSUM_OK;
    sparsum_text picture = {0};
    return UNTIL_FAILURE(
        sparsum_groups_draw(run->context, run->groups, run->arguments.names, &run->result, &run->error),
        session_only_cell(run, &picture), session_write_text(run, picture));
}

phrase groups_largest(const sparsum_groups_summary *found)
{
    phrase sizes = {""};
    for (int at = 0, used = 0; at < SPARSUM_LARGEST_COMMUNITIES && at < found->count; at++)
        used += snprintf(sizes.text + used, sizeof sizes.text - (size_t)used, "%s%.16s", at ? "; " : "",
                         phrase_count(found->sizes[at]).text);
    return sizes;
}

static void say_structure(session *run, const sparsum_groups_summary *found)
{
    json_t *stabilities = NULL;
    for (int32_t group = 0; run->arguments.report && group < found->count; group++)
        report_append(run, &stabilities, json_real(found->stabilities[group]));
    report_add_keys(run, json_pack("{s:i, s:f, s:f, s:b, s:o*}", "clusters", found->count, "modularity",
                                   found->modularity, "null_modularity", found->null_modularity, "structure",
                                   found->structure, "stabilities", stabilities));
    say(run, "%s: modularity %.3f beside %.3f for a rewired graph, and a mean stability of %.2f",
        found->structure ? "there is structure" : "there is no structure beyond what noise gives",
        found->modularity, found->null_modularity, found->stability);
}

sparsum_status groups_say_quality(session *run)
{
    const sparsum_groups_summary *found = sparsum_groups_get_summary(run->groups);
    if (found->judged)
        say_structure(run, found);
    if (!run->labels)
        return SPARSUM_OK;
    sparsum_agreement scores;
    sparsum_agreement_init(&scores, sizeof scores);
    if (sparsum_groups_score(run->context, run->groups, run->labels, &scores, &run->error) != SPARSUM_OK)
        return run->error.status;
    report_add_keys(run, json_pack("{s:f, s:f}", "ari", scores.ari, "nmi", scores.nmi));
    say(run, "against the labels of %s of %s: ARI %.3f, NMI %.3f", phrase_count(scores.labelled).text,
        phrase_count(found->members).text, scores.ari, scores.nmi);
    return SPARSUM_OK;
}
