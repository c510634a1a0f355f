#include "explore/explorer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/top_list.h"

void add_command(explorer *job, json_t *section, const char *command, const char *options, ...)
{
    char own[3 * SPARSUM_MAX_ID_BYTES];
    va_list values;
    va_start(values, options);
    vsnprintf(own, sizeof own, options, values);
    va_end(values);
    if (!json_object_get(section, "commands"))
        page_put(&job->page, section, "commands", json_array());
    bool names_rows = job->page.hides_rows && job->table->preview.picks[SPARSUM_ROWS];
    const char *source = job->options.source && !names_rows ? job->options.source : "DATA";
    page_append(&job->page, json_object_get(section, "commands"),
                page_format("sparsum %s %s%s%s", command, source, *own ? " " : "", own));
}

int32_t pick_highest(arena *host, const int32_t *scores, int32_t among, int32_t count, int32_t *top)
{
    uint64_t *keys = arena_take(host, count, sizeof *keys);
    for (int32_t at = 0; keys && count > 0 && at < among; at++)
        if (scores[at] > 0)
            top_offer(keys, count, top_key((float)scores[at], at));
    int32_t found = 0;
    if (keys)
        top_sort(keys, count);
    for (; keys && found < count && keys[found]; found++)
        top[found] = top_index(keys[found]);
    return found;
}

json_t *spread_of_sizes(explorer *job, const int32_t *sizes, int32_t count)
{
    int32_t bins[33] = {0};
    int32_t largest = 0;
    int used = 0;
    for (int32_t at = 0; at < count; at++) {
        int bin = sizes[at] <= 1 ? sizes[at] : 33 - __builtin_clz((uint32_t)sizes[at] - 1);
        bins[bin]++;
        used = (int)larger(used, bin + 1);
        largest = (int32_t)larger(largest, sizes[at]);
    }
    int32_t median = 0;
    for (int32_t above = largest; median < above;) {
        int32_t middle = median + (above - median) / 2;
        int64_t within = 0;
        for (int32_t at = 0; at < count; at++)
            within += sizes[at] <= middle;
        *(2 * within >= count ? &above : &median) = middle + (2 * within < count);
    }
    return json_pack("{s:o, s:i, s:i}", "bins", page_integers(&job->page, bins, used), "median", median,
                     "largest", largest);
}

sparsum_table *weighted_table(explorer *job, sparsum_weighting weighting)
{
    const csr *cells = &job->cells;
    sparsum_error *error = job->context->error;
    sparsum_table *made = NULL;
    int32_t *rows = memory_new(cells->entries, sizeof *rows, error);
    if (rows && table_new(job->table->name, SPARSUM_REPEATS_AUTO, weighting, &made, error) == SPARSUM_OK) {
        PARALLEL_FOR(context_threads(job->context, cells->entries, 1 << 18))
        for (int32_t row = 0; row < cells->rows; row++)
            for (int64_t at = cells->offsets[row]; at < cells->offsets[row + 1]; at++)
                rows[at] = row;
        for (int axis = 0; axis < 2; axis++)
            made->ids[axis] = ids_share(job->table->ids[axis]);
        made->records = (records){cells->entries,
                                  {memory_share(rows), memory_share(cells->indices)},
                                  .values = memory_share(cells->values)};
        made->summary.format = job->table->summary.format;
    }
    memory_free(rows);
    table_finish(error->status, &made);
    return made;
}

sparsum_status cluster_table(explorer *job, json_t *section, const sparsum_cluster_options *options,
                             const char *flags, sparsum_groups **groups)
{
    sparsum_context *context = job->context;
    const sparsum_table *table = job->table;
    bool as_given = !table->weighting && !table->has_returns && table_first_negative(context, table) >= 0;
    add_command(job, section, "cluster", "%s%s", flags, as_given ? " --weighting none" : "");
    sparsum_table *unweighted = groups && as_given ? weighted_table(job, SPARSUM_WEIGHTING_NONE) : NULL;
    if (groups && context_ok(context))
        sparsum_cluster(context, as_given ? unweighted : job->table, options, groups, context->error);
    sparsum_table_free(unweighted);
    return context_status(context);
}
