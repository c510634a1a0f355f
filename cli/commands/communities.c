#include <string.h>

#include "endings.h"
#include "groups.h"

static void on_level(void *data, const sparsum_level *level)
{
    session *run = data;
    report_append(run, &run->levels,
                  json_pack("{s:i, s:i, s:i, s:f, s:f}", "cycle", level->cycle, "vertices", level->vertices,
                            "sweeps", level->sweeps, "modularity", level->modularity, "seconds",
                            level->seconds));
}

static void say_partition(session *run, const sparsum_partition *found)
{
    say(run, "found %s communit%s among %s vert%s and %s edge%s, in %s component%s: modularity %.6f%s%s",
        phrase_count(found->communities).text, found->communities == 1 ? "y" : "ies",
        phrase_count(found->vertices).text, found->vertices == 1 ? "ex" : "ices",
        phrase_count(found->edges).text, plural(found->edges), phrase_count(found->components).text,
        plural(found->components), found->modularity, found->communities ? ", largest sizes " : "",
        groups_largest(sparsum_groups_get_summary(run->groups)).text);
}

static void say_notes(session *run, const sparsum_partition *found)
{
    sparsum_communities_options *options = run->arguments.options[0];
    const sparsum_table_summary *table = sparsum_table_get_summary(run->table);
    int64_t shared = (int64_t)table->rows + table->columns - found->vertices;
    if (found->bipartite && !options->bipartite)
        say(run, "rows and columns %s different things here, so the graph is bipartite%s",
            table->two_kinds_of_id ? "are" : "look like",
            table->two_kinds_of_id ? "" : "; if they share their ids, say --unipartite");
    else if (table->directed && !options->directed && !options->undirected && !options->bipartite)
        say(run, "the file says that the graph is directed");
    if (shared > 0 && !options->unipartite &&
        (table->rows / 4 > table->columns || table->columns / 4 > table->rows))
        say(run,
            "note: a row and a column with the same id count as one vertex (%s here); if they are "
            "different things, as users and items are, say --bipartite",
            phrase_count(shared).text);
    if (shared == 0 && table->rows == table->columns && strcmp(table->format, "dense") == 0 &&
        !options->bipartite)
        say(run, "note: no row has a column's name, so all are different vertices; for an adjacency matrix, "
                 "give rows and columns the same names");
    if (found->edges == 0 && table->has_values && table->records > 0)
        say(run, "note: no edge has a weight above 0; float32 rounds those under 1e-45 to 0");
    else if (options->objective == SPARSUM_CPM && found->communities == found->vertices)
        say(run, "note: every vertex is alone; for cpm, --resolution is the least density of a "
                 "community, so try a lower one, such as 0.05");
}

static sparsum_status run_communities(session *run)
{
    sparsum_communities_options *options = run->arguments.options[0];
    options->on_level = run->arguments.report ? on_level : NULL;
    options->level_data = run;
    options->map |= has_ending(run->arguments.output, ".svg");
    run->arguments.reading.shared = !options->confidence && !options->map;
    sparsum_partition found;
    sparsum_partition_init(&found, sizeof found);
    sparsum_status status = UNTIL_FAILURE(
        session_read_data(run),
        sparsum_graph_groups(run->context, run->table, options, &found, &run->groups, &run->error),
        groups_read_labels(run, sparsum_groups_ids(run->groups)), groups_write(run));
    if (status != SPARSUM_OK)
        return status;
    report_add_keys(run, json_pack("{s:i, s:I, s:i, s:i, s:f, s:O*}", "vertices", found.vertices, "edges",
                                   (json_int_t)found.edges, "communities", found.communities, "components",
                                   found.components, "modularity", found.modularity, "levels", run->levels));
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    say_partition(run, &found);
    say_notes(run, &found);
    return groups_say_quality(run);
}

extern const option_table communities_options;

const command communities_command = {
    .name = "communities",
    .place = 250,
    .usage = "DATA [--effort fast|default|best] [--resolution X] [--confidence] [--map]",
    .operands = 1,
    .tables = {&communities_options},
    .own_options = OWN_OPTIONS(LABELS_OPTION),
    .does = READS_CELLS | PRINTS | NAMES | MAPS | STARTS_GPU,
    .shares_work = true,
    .summary = "split a graph into connected communities",
    .description =
        "Prints  id community  for each vertex, with communities numbered from 0 by falling size. Each line\n"
        "of DATA is an edge, with maybe a weight; METIS and GML files work too. Every community is\n"
        "connected, and a seed gives the same answer on every device. -o FILE.svg draws the graph's map.",
    .example = "  sparsum communities friends.csv -o groups.csv\n"
               "  sparsum neighbors ratings.csv | sparsum communities - --names movies.csv",
    .run = run_communities};
