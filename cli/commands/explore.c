#include <limits.h>
#include <stdlib.h>

#include "endings.h"
#include "groups.h"

typedef struct section_log {
    session *run;
    json_t *sections;
    int failures;
} section_log;

static void on_section(void *data, const sparsum_section *section)
{
    section_log *log = data;
    report_append(log->run, &log->sections,
                  json_pack("{s:s, s:f, s:b}", "name", section->name, "seconds", section->seconds, "failed",
                            section->failure != NULL));
    log->failures += section->failure != NULL;
    console_clear_bar(&log->run->console);
    if (section->failure)
        console_complain("  %-13s failed: %s", section->name, section->failure);
    else
        say(log->run, "  %-13s %.2f s", section->name, section->seconds);
}

static sparsum_status say_kind(session *run, const sparsum_explore_options *options)
{
    sparsum_kind kind = options->kind;
    if (!kind && sparsum_table_kind(run->context, run->table, &kind, &run->error) != SPARSUM_OK)
        return run->error.status;
    bool hides = !options->show_rows && kind != SPARSUM_KIND_COUNTS && kind != SPARSUM_KIND_GRAPH;
    say(run, "exploring it as %s%s%s%s", kind == SPARSUM_KIND_GRAPH ? "a " : "",
        option_word_for(run->command->tables[0]->entries, (int)kind),
        options->kind ? "" : " (--kind sets another)",
        hides ? ", with no row on the page (--show-rows adds them)"
              : ", with the ids of its rows on the page");
    return SPARSUM_OK;
}

static sparsum_status run_explore(session *run)
{
    arguments *given = &run->arguments;
    if (!given->output)
        return usage_error(&run->error, "name a file for the page with -o, as in -o report.html");
    sparsum_explore_options *options = given->options[0];
    section_log log = {.run = run};
    char *source = arguments_source(given);
    char labels[PATH_MAX];
    sparsum_text page = {0};
    sparsum_status status = source ? session_read_data(run) : memory_error(&run->error);
    options->source = source;
    options->names = given->names;
    options->labels = status == SPARSUM_OK && given->labels ? groups_labels_path(run, labels) : NULL;
    options->on_section = on_section;
    options->section_data = &log;
    status = UNTIL_FAILURE(status, say_kind(run, options),
                           sparsum_explore(run->context, run->table, options, &run->result, &run->error),
                           session_only_cell(run, &page), session_write_text(run, page));
    report_add_keys(run, json_pack("{s:o*}", "sections", log.sections));
    run->is_incomplete = log.failures > 0;
    free(source);
    return status;
}

extern const option_table explore_options;

const command explore_command = {
    .name = "explore",
    .place = 10,
    .usage = "DATA -o FILE.html [--kind KIND] [--labels FILE] [--names FILE] [--show-rows]",
    .operands = 1,
    .tables = {&explore_options},
    .own_options = OWN_OPTIONS({OPTION(output), OPTION_TEXT, .letter = 'o', .value = "FILE.html",
                                .before = "kind", .help = "where to write the page (required)"},
                               LABELS_OPTION),
    .does = READS | MERGES | NAMES | STARTS_GPU | WRITES_PAGE,
    .summary = "see what is in a table, on one page",
    .description =
        "Reads DATA once, runs the methods that suit it, and writes one HTML file that needs no server and "
        "no\n"
        "network: a map, the groups, what is like what, and by the kind of table also its parts, rules,\n"
        "recommendations or network. Each section ends with the command that gives its full result.",
    .example = "  sparsum explore ratings.csv --names movies.csv -o report.html\n"
               "  sparsum explore filtered_feature_bc_matrix --labels cells.tsv -o cells.html",
    .run = run_explore};
