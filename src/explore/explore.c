/* sparsum_explore: runs the sections that suit the table, and puts their data into the page. */
#include <stdlib.h>

#include "base/system.h"
#include "base/text.h"
#include "dist/placement.h"
#include "explore/explorer.h"
#include "explore/kind.h"
#include "explore/labels.h"
#include "io/schema/preview.h"
#include "io/text/paths.h"
#include "io/write/markup.h"
#include "runtime/options.h"
#include "runtime/result.h"
#include "table/view.h"

/* The build joins the files of page/ into these, between which the data stands. */
extern const char PAGE_START[], PAGE_END[];

#define OPTIONS_TYPE sparsum_explore_options
DEFINE_OPTIONS(explore,
               {OPTION(kind),
                WORDS({"ratings", SPARSUM_KIND_RATINGS}, {"events", SPARSUM_KIND_EVENTS},
                      {"counts", SPARSUM_KIND_COUNTS}, {"baskets", SPARSUM_KIND_BASKETS},
                      {"graph", SPARSUM_KIND_GRAPH}),
                .help = "what the table holds (default: told from it)"},
               {OPTION(show_rows), OPTION_FLAG,
                .help = "of ratings, events or baskets, put users and their items on the page"})

enum { FEWEST_TO_HIDE = 20, FEWEST_ROWS_OF_ITEM = 3 };

#define KIND(name) (1U << SPARSUM_KIND_##name)

typedef struct section {
    const char *name;
    void (*fill)(explorer *job, json_t *section);
    unsigned kinds;
    bool needs_map;
} section;

static const section SECTIONS[] = {
    {"data", explore_data, ~0U, false},
    {"map", explore_map, ~0U, false},
    {"groups", explore_groups, ~0U, true},
    {"neighbors", explore_neighbors, ~0U, false},
    {"parts", explore_parts, KIND(COUNTS), false},
    {"recommending", explore_recommending, KIND(RATINGS) | KIND(EVENTS), false},
    {"rules", explore_rules, KIND(BASKETS) | KIND(EVENTS), false},
    {"network", explore_network, KIND(GRAPH), true}};

/* The caller's progress is told by section. */
typedef struct section_progress {
    sparsum_progress_callback tell;
    void *data;
    const char *name;
} section_progress;

static int tell_progress(void *data, const sparsum_progress *progress)
{
    const section_progress *own = data;
    return own->tell(own->data, &(sparsum_progress){own->name, progress->fraction});
}

/* A message puts ids in quotes. */
static json_t *reason_for_page(const explorer *job, const char *message)
{
    char reason[sizeof job->context->error->message];
    const char *first = job->page.hides_rows ? strchr(message, '"') : NULL;
    snprintf(reason, sizeof reason, "%.*s%s", first ? (int)(first - message) : (int)sizeof reason, message,
             first ? "..." : "");
    return page_text(text_of(reason));
}

static void run_section(explorer *job, const section *own, json_t *sections)
{
    sparsum_context *context = job->context;
    double began = system_seconds();
    json_t *filled = json_object();
    if (own->needs_map && !job->drawn)
        error_set(context->error, SPARSUM_BAD_DATA, NULL, 0, "it needs the map, which has failed");
    if (context_goes_on(context, own->name, -1))
        own->fill(job, filled);
    sparsum_error failure = *context->error;
    if (failure.status != SPARSUM_OK && failure.status != SPARSUM_CANCELLED) {
        error_clear(context->error);
        json_t *commands = json_incref(json_object_get(filled, "commands"));
        json_decref(filled);
        filled =
            json_pack("{s:o, s:o*}", "failure", reason_for_page(job, failure.message), "commands", commands);
        job->drawn = own->fill == explore_map ? NULL : job->drawn;
    }
    page_put(&job->page, sections, own->name, filled);
    if (context_ok(context) && job->options.on_section)
        job->options.on_section(job->options.section_data,
                                &(sparsum_section){own->name, system_seconds() - began,
                                                   failure.status == SPARSUM_OK ? NULL : failure.message});
}

static json_t *run_sections(explorer *job)
{
    sparsum_context *context = job->context;
    section_progress progress = {context->on_progress, context->progress_data, NULL};
    context->on_progress = progress.tell ? tell_progress : NULL;
    context->progress_data = &progress;
    json_t *sections = json_object();
    for (const section *own = SECTIONS; own < SECTIONS + COUNT_OF(SECTIONS) && context_ok(context); own++) {
        progress.name = own->name;
        if (own->kinds >> job->options.kind & 1)
            run_section(job, own, sections);
    }
    context->on_progress = progress.tell;
    context->progress_data = progress.data;
    return sections;
}

/* In a survey that people answer several times, their ids are answers like any other. */
static void refuse_users_as_answers(const explorer *job)
{
    const sparsum_ids *answers = job->table->ids[SPARSUM_COLUMNS];
    const int32_t *entries = job->entries[SPARSUM_COLUMNS];
    for (int32_t at = 0, users = 0; entries && at < answers->count; at++) {
        sparsum_text field = ids_text(answers, at);
        const char *equals = memchr(field.data, '=', field.length);
        field.length = equals ? (size_t)(equals - field.data) : 0;
        meaning meant = entries[at] >= job->least_rows ? meaning_of(field) : (meaning){0};
        users += names_users(&meant);
        if (users == FEWEST_TO_HIDE)
            error_set(job->context->error, SPARSUM_BAD_ARGUMENT, job->table->name, 0,
                      "the field %s holds users, whose ids would be on the page; remove it, or say " OPT(show_rows), phrase_quoted(field).text);
    }
}

/* Whatever their field is called. */
static bool are_mail_addresses(const sparsum_ids *ids)
{
    enum { SAMPLE = 100 };
    int64_t count = smaller(ids->count, SAMPLE);
    int64_t found = 0;
    for (int64_t at = 0; at < count; at++) {
        sparsum_id_buffer buffer;
        sparsum_text id = sparsum_ids_get(ids, (int32_t)(at * ids->count / count), &buffer);
        const char *sign = memchr(id.data, '@', id.length);
        found += sign && sign > id.data && sign + 1 < id.data + id.length && is_letter(sign[1]) &&
                 memchr(sign, '.', id.length - (size_t)(sign - id.data));
    }
    return 2 * found > count;
}

static void prepare(explorer *job)
{
    sparsum_context *context = job->context;
    sparsum_table *table = job->table;
    if (table->single_use || table->partial)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "%s was read for a single use, and a page needs several", table->name);
    if (table->records.count == 0)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "there are no entries, so there is nothing to explore");
    if (context_ok(context) && job->options.kind == SPARSUM_KIND_AUTO)
        job->options.kind = kind_of_table(context, table);
    job->page.hides_rows =
        !job->options.show_rows && !is_graph(job) && job->options.kind != SPARSUM_KIND_COUNTS;
    job->least_rows = job->page.hides_rows && table->summary.rows >= FEWEST_TO_HIDE ? FEWEST_ROWS_OF_ITEM : 0;
    if (job->page.hides_rows &&
        ((table->preview.are_users[SPARSUM_COLUMNS] && !table->preview.are_users[SPARSUM_ROWS]) ||
         are_mail_addresses(table->ids[SPARSUM_COLUMNS])))
        error_set(context->error, SPARSUM_BAD_ARGUMENT, table->name, 0,
                  "its columns are users, whose ids would be on the page; read them as the rows, or say " OPT(show_rows));
    job->mapped = job->page.hides_rows || is_graph(job) ? SPARSUM_COLUMNS : SPARSUM_ROWS;
    if (context_ok(context))
        table_vectors(context, table, SPARSUM_ROWS, &job->cells);
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++) {
        ids_new(&job->page.listed[axis], context->error);
        job->entries[axis] = arena_take(&job->host, table->ids[axis]->count, sizeof(int32_t));
        if (job->entries[axis])
            csr_count(context, &job->cells, axis, job->entries[axis]);
    }
    if (job->page.hides_rows && strcmp(table->summary.format, "categories") == 0)
        refuse_users_as_answers(job);
    read_names_and_labels(job);
}

/* A 10x table is called after its matrix, and the page after the folder. */
static json_t *title_of(const sparsum_table *table)
{
    char path[PATH_MAX];
    if (strcmp(table->summary.format, "10x") != 0 || !realpath(path_folder(table->name).text, path))
        snprintf(path, sizeof path, "%s", table->name);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = '\0';
    return page_text(text_of(path_name(path)));
}

static json_t *gather_page(explorer *job)
{
    const sparsum_table *table = job->table;
    bool guessed = job->options.kind == SPARSUM_KIND_AUTO;
    prepare(job);
    if (!context_ok(job->context))
        return NULL;
    json_t *sections = run_sections(job);
    return json_pack(
        "{s:s, s:o, s:s, s:s, s:b, s:b, s:i, s:b, s:b, s:i, s:i, s:I, s:I, s:I, s:o, s:o, s:o}", "version",
        SPARSUM_VERSION, "file", title_of(table), "format", table->summary.format, "kind",
        option_word_for(explore_options.entries, (int)job->options.kind), "guessed", guessed, "hidesRows",
        job->page.hides_rows, "leastRows", job->least_rows, "transposed", table->preview.transposed,
        "rowsAreBaskets", table->preview.are[SPARSUM_ROWS] == ARE_BASKETS, "rowCount", table->summary.rows,
        "columnCount", table->summary.columns, "records", (json_int_t)table->summary.records, "entries",
        (json_int_t)table->summary.entries, "skipped", (json_int_t)table->summary.skipped, "sections",
        sections, "rows", page_ids(&job->page, SPARSUM_ROWS, NULL, &(item_names){0}), "columns",
        page_ids(&job->page, SPARSUM_COLUMNS, job->named, &job->names));
}

/* With no <, nothing in the data can end its element. */
static int put_json(const char *bytes, size_t count, void *out)
{
    for (const char *end = bytes + count; bytes < end; bytes++) {
        const char *sign = memchr(bytes, '<', (size_t)(end - bytes));
        fwrite(bytes, 1, (size_t)((sign ? sign : end) - bytes), out);
        if (!sign)
            break;
        fputs("\\u003c", out);
        bytes = sign;
    }
    return ferror(out) ? -1 : 0;
}

static void put_page(FILE *out, void *data)
{
    const explorer *job = data;
    fputs(PAGE_START, out);
    if (json_dump_callback(job->gathered, put_json, out, JSON_COMPACT | JSON_REAL_PRECISION(15)) != 0)
        error_set(job->context->error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory for the page");
    fputs(PAGE_END, out);
}

sparsum_status sparsum_explore(sparsum_context *context, sparsum_table *table,
                               const sparsum_explore_options *options, sparsum_result **result,
                               sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    call own = call_begin(context, PHASE_COMPUTE, error);
    job_counts before = context->jobs;
    explorer job = {context, table, .page.context = context, .host = arena_in(context, ON_HOST)};
    job.gathered = options_take(&explore_options, options, &job.options, context->error) == SPARSUM_OK
                       ? gather_page(&job)
                       : NULL;
    if (!job.gathered)
        error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory for the page");
    device_report_since(context, before);
    markup_result(context, "html", put_page, &job, result);
    json_decref(job.gathered);
    sparsum_groups_free(job.groups);
    csr_release(&job.cells);
    names_release(&job.names);
    ids_free(job.label_words);
    ids_free(job.page.listed[SPARSUM_ROWS]);
    ids_free(job.page.listed[SPARSUM_COLUMNS]);
    arena_release(&job.host);
    return result_finish(call_end(own), result);
}
