/* The line diagram in Graphviz's language, with reduced labels: a column stands at the highest concept that
 * has it, and a row at the lowest. */
#include "concepts/covers.h"
#include "io/names/names.h"
#include "io/write/markup.h"

enum { MOST_CONCEPTS = 200, MOST_NAMES = 5, MOST_REPEATED = 3, WIDEST = 12 };

void diagram_check(sparsum_context *context, const crosses *all, int32_t min_support, int32_t top)
{
    concept_query query = {.min_support = min_support, .on_cpu = true, .enough = MOST_CONCEPTS + 1};
    if ((top && top <= MOST_CONCEPTS) || count_concepts(context, all, query) <= MOST_CONCEPTS)
        return;
    query.min_support = support_for(context, all, query, MOST_CONCEPTS + 1) + 1;
    int64_t count = count_concepts(context, all, query);
    error_set(context->error, SPARSUM_BAD_DATA, all->table->name, 0,
              "a diagram of over %d concepts "
              "can't be read; " OPT_IS(min_support, "%d") " leaves %d, and " OPT_IS(top, "30") " takes the most stable", MOST_CONCEPTS, query.min_support, (int)count);
}

typedef struct drawing {
    FILE *out;
    const crosses *all;
    const lattice *drawn;
    bool of_few;               /* so a short intent that has no column of its own is named too */
    const sparsum_text *names; /* of the columns, or NULL */
    int32_t *intent, *above, *extent;
    bool *placed; /* by column: a concept above has it */
} drawing;

static void put_names(const drawing *job, sparsum_axis axis, const int32_t *members, int32_t count,
                      const char *style)
{
    int32_t shown = count > MOST_NAMES ? MOST_NAMES - 1 : count;
    for (int32_t at = 0; at < shown; at++) {
        sparsum_id_buffer buffer;
        bool named = axis == SPARSUM_COLUMNS && job->names && job->names[members[at]].length > 0;
        fprintf(job->out, "<%s>", style);
        markup_put_name(job->out,
                        named ? job->names[members[at]]
                              : sparsum_ids_get(job->all->table->ids[axis], members[at], &buffer),
                        true);
        fprintf(job->out, "</%s><br/>", style);
    }
    if (count > shown)
        fprintf(job->out, "<%s>and %s more</%s><br/>", style, phrase_count(count - shown).text, style);
}

static void put_concept(const drawing *job, int32_t number)
{
    int32_t size = sets_get(&job->drawn->concepts.intents, number, job->intent);
    int32_t support = crosses_extent(job->all, job->intent, size, job->extent);
    int32_t own_rows = 0; /* those that have nothing more; line numbers would only be taken for supports */
    for (int32_t at = 0; at < support && job->all->table->ids[SPARSUM_ROWS]->offsets; at++)
        if (csr_row_length(&job->all->rows, job->extent[at]) == size)
            job->extent[own_rows++] = job->extent[at];
    int32_t own_columns = 0;
    for (int32_t at = 0; at < size; at++)
        job->placed[job->intent[at]] = false;
    for (int64_t pair = 0; pair < job->drawn->count; pair++) {
        int32_t count = job->drawn->lowers[pair] == number
                            ? sets_get(&job->drawn->concepts.intents, job->drawn->uppers[pair], job->above)
                            : 0;
        for (int32_t at = 0; at < count; at++)
            job->placed[job->above[at]] = true;
    }
    for (int32_t at = 0; at < size; at++)
        if (!job->placed[job->intent[at]])
            job->intent[own_columns++] = job->intent[at];
    fprintf(job->out, "  c%d [fillcolor=\"%s\", label=<", number,
            own_columns ? "#d6e6fa"
            : own_rows  ? "#fdf1d6"
                        : "white");
    put_names(job, SPARSUM_COLUMNS, job->intent, own_columns, "b");
    if (job->of_few && own_columns == 0 && size <= MOST_REPEATED)
        put_names(job, SPARSUM_COLUMNS, job->intent, size, "font");
    fprintf(job->out, "<font color=\"#555555\" point-size=\"10\">%s</font><br/>", phrase_count(support).text);
    put_names(job, SPARSUM_ROWS, job->extent, own_rows, "i");
    fputs(">];\n", job->out);
}

static void put_diagram(FILE *out, void *data)
{
    drawing *job = data;
    job->out = out;
    fputs("digraph lattice {\n"
          "  graph [bgcolor=white, nodesep=0.25, ranksep=0.45, splines=polyline];\n"
          "  node [shape=box, style=\"rounded,filled\", color=\"#777777\", fontname=Helvetica, fontsize=12,\n"
          "        margin=\"0.08,0.04\", width=0.25, height=0.25];\n"
          "  edge [dir=none, color=\"#999999\"];\n",
          job->out);
    for (int64_t at = WIDEST; at < job->drawn->count; at++)
        if (job->drawn->uppers[at] == job->drawn->uppers[at - WIDEST]) {
            fputs("  graph [rankdir=LR, nodesep=0.08, ranksep=1.2];\n", job->out);
            break;
        }
    for (int32_t number = 0; number < job->drawn->concepts.intents.count; number++)
        put_concept(job, number);
    for (int64_t at = 0; at < job->drawn->count; at++)
        fprintf(job->out, "  c%d -> c%d;\n", job->drawn->uppers[at], job->drawn->lowers[at]);
    fputs("}\n", job->out);
}

void diagram_draw(sparsum_context *context, const crosses *all, const lattice *drawn, bool of_few,
                  const char *names, sparsum_result **result)
{
    item_names read = {0};
    arena memory = arena_in(context, ON_HOST);
    drawing job = {.all = all, .drawn = drawn, .of_few = of_few};
    job.intent = arena_take(&memory, all->rows.columns, sizeof *job.intent);
    job.above = arena_take(&memory, all->rows.columns, sizeof *job.above);
    job.extent = arena_take(&memory, all->rows.rows, sizeof *job.extent);
    job.placed = arena_take(&memory, all->rows.columns, sizeof *job.placed);
    if (context_ok(context) && (names || all->table->ids[SPARSUM_COLUMNS]->symbol_bytes > 0))
        names_read(context, names, all->table->ids[SPARSUM_COLUMNS], &read);
    job.names = read.texts;
    markup_result(context, "dot", put_diagram, &job, result);
    names_release(&read);
    arena_release(&memory);
}
