/* The section `data`: how the table was read, and how its entries are spread. */
#include <math.h>

#include "base/digits.h"
#include "base/text.h"
#include "explore/explorer.h"
#include "explore/levels.h"

enum { TIME_BINS = 48, TOP_COLUMNS = 8 };

/* Where rows are hidden, so is any field that is not read, as it could be an address or a name. */
static json_t *first_lines(explorer *job, const table_preview *top)
{
    json_t *fields = json_array();
    for (int32_t at = 0; at < top->fields; at++) {
        bool hidden = job->page.hides_rows &&
                      (top->roles[at] == SPARSUM_ROLE_ROW_IDS || top->roles[at] == SPARSUM_ROLE_NONE);
        json_t *cells = json_array();
        for (int32_t line = 1; line < top->lines; line++)
            page_append(&job->page, cells, hidden ? json_null() : page_text(text_of(top->cells[line][at])));
        page_append(&job->page, fields,
                    json_pack("{s:o, s:i, s:o}", "name", page_text(text_of(top->cells[0][at])), "role",
                              top->roles[at], "cells", cells));
    }
    return fields;
}

/* For a format that has no record a line. Where rows are hidden, it takes one entry of each. */
static table_preview first_records(const explorer *job)
{
    const sparsum_table *table = job->table;
    const records *all = &table->records;
    table_preview top = {1, 2 + (all->values != NULL), .roles = {0, 1, 2}};
    for (int64_t at = 0, last = -1; at < all->count && top.lines < PREVIEW_LINES; at++) {
        if (job->page.hides_rows &&
            (all->numbers[SPARSUM_ROWS][at] == last ||
             job->entries[SPARSUM_COLUMNS][all->numbers[SPARSUM_COLUMNS][at]] < job->least_rows))
            continue;
        last = all->numbers[SPARSUM_ROWS][at];
        sparsum_id_buffer buffer;
        for (int axis = 0; axis < 2; axis++)
            sparsum_escape(sparsum_ids_get(table->ids[axis], all->numbers[axis][at], &buffer),
                           top.cells[top.lines][axis], PREVIEW_BYTES);
        if (all->values)
            *digits_of_float(top.cells[top.lines][SPARSUM_ROLE_VALUES], all->values[at]) = '\0';
        top.lines++;
    }
    return top;
}

static json_t *spread_of_times(explorer *job, const records *all)
{
    double first = INFINITY;
    double last = -INFINITY;
    for (int64_t at = 0; at < all->count; at++) {
        first = all->times[at] < first ? all->times[at] : first;
        last = all->times[at] > last ? all->times[at] : last;
    }
    float bins[TIME_BINS];
    int64_t counts[TIME_BINS + 1] = {0};
    double scale = last > first && isfinite(TIME_BINS / (last - first)) ? TIME_BINS / (last - first) : 0;
    for (int64_t at = 0; at < all->count; at++)
        counts[scale > 0 ? (int)((all->times[at] - first) * scale) : 0]++;
    for (int bin = 0; bin < TIME_BINS; bin++)
        bins[bin] = (float)(counts[bin] + (bin + 1 == TIME_BINS ? counts[TIME_BINS] : 0));
    return json_pack("{s:f, s:f, s:o}", "first", first, "last", last, "bins",
                     page_floats(&job->page, bins, TIME_BINS));
}

/* Each of a few distinct values with its records; no levels if there are more. */
static json_t *spread_of_values(explorer *job, const records *all)
{
    int64_t negative = 0;
    int64_t zeros = 0;
    for (int64_t at = 0; at < all->count; at++) {
        negative += all->values[at] < 0;
        zeros += all->values[at] == 0;
    }
    value_levels levels = tally_levels(all, 1);
    float bins[MOST_VALUES];
    for (int level = 0; level < levels.count; level++)
        bins[level] = (float)levels.uses[level];
    return json_pack("{s:o, s:o, s:I, s:I}", "levels", page_floats(&job->page, levels.values, levels.count),
                     "bins", page_floats(&job->page, bins, levels.count), "negative", (json_int_t)negative,
                     "zeros", (json_int_t)zeros);
}

static json_t *commonest_columns(explorer *job)
{
    int32_t top[TOP_COLUMNS];
    json_t *list = json_array();
    int32_t count =
        pick_highest(&job->host, job->entries[SPARSUM_COLUMNS], job->cells.columns, TOP_COLUMNS, top);
    for (int32_t at = 0; at < count && job->entries[SPARSUM_COLUMNS][top[at]] >= job->least_rows; at++)
        page_append(&job->page, list,
                    json_pack("{s:i, s:i}", "column",
                              page_id(&job->page, SPARSUM_COLUMNS, job->table->ids[SPARSUM_COLUMNS], top[at]),
                              "entries", job->entries[SPARSUM_COLUMNS][top[at]]));
    return list;
}

void explore_data(explorer *job, json_t *section)
{
    page_data *page = &job->page;
    const sparsum_table *table = job->table;
    const records *all = &table->records;
    sparsum_result *result = NULL;
    add_command(job, section, "info", "%s", "");
    if (!context_ok(job->context) ||
        sparsum_table_describe(job->context, job->table, &result, job->context->error) != SPARSUM_OK)
        return;
    page_put(page, section, "table", page_table(page, &result, SPARSUM_COLUMNS, NULL));
    page_put(page, section, "layout", page_text(text_of(table->layout)));
    table_preview top = table->preview.lines > 0 ? table->preview : first_records(job);
    page_put(page, section, "fields", first_lines(job, &top));
    page_put(page, section, "showsRecords", json_boolean(table->preview.lines == 0));
    page_put(page, section, "rows", spread_of_sizes(job, job->entries[SPARSUM_ROWS], job->cells.rows));
    page_put(page, section, "columns",
             spread_of_sizes(job, job->entries[SPARSUM_COLUMNS], job->cells.columns));
    page_put(page, section, "commonest", commonest_columns(job));
    if (all->times && all->count > 0)
        page_put(page, section, "times", spread_of_times(job, all));
    if (all->values)
        page_put(page, section, "values", spread_of_values(job, all));
}
