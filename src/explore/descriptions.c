#include "explore/descriptions.h"

#include "base/sets.h"

enum { MOST_MARKED = SHOWN_GROUPS * GROUP_MARKERS, LONGEST_DESCRIPTION = 3 };

/* A further column must raise the difference of the shares by this much. */
static const double LEAST_GAIN = 0.03;

typedef struct describer {
    explorer *job;
    const sparsum_groups *groups;
    int64_t words;
    int32_t count;
    int32_t *places;  /* of each column among the markers, plus 1 */
    uint64_t *having; /* for each of those, its rows */
    uint64_t *rich;   /* likewise, where the value is above the mean of those rows */
    uint64_t *inside, *chosen;
} describer;

static void mark_rows(const describer *own)
{
    const csr *cells = &own->job->cells;
    double sums[MOST_MARKED] = {0};
    double positive[MOST_MARKED][2] = {0};
    for (int64_t at = 0; at < cells->entries; at++) {
        int32_t place = own->places[cells->indices[at]] - 1;
        if (place < 0)
            continue;
        sums[place] += cells->values[at];
        positive[place][0] += cells->values[at] > 0 ? cells->values[at] : 0;
        positive[place][1] += cells->values[at] > 0;
    }
    PARALLEL_FOR(context_threads(own->job->context, cells->entries, 1 << 18), schedule(dynamic, 16))
    for (int64_t word = 0; word < own->words; word++)
        for (int32_t row = (int32_t)(64 * word); row < smaller(64 * word + 64, cells->rows); row++)
            for (int64_t at = cells->offsets[row]; at < cells->offsets[row + 1]; at++) {
                int32_t place = own->places[cells->indices[at]] - 1;
                if (place < 0 ||
                    cells->values[at] <= (own->groups->marked_by_mean ? sums[place] / cells->rows : 0))
                    continue;
                set_bit(own->having + place * own->words, row);
                if (cells->values[at] * positive[place][1] > positive[place][0])
                    set_bit(own->rich + place * own->words, row);
            }
}

/* Of the group's rows and of the others, the shares that are chosen and have the marker. */
static void find_shares(const describer *own, int32_t group, int32_t place, float shares[2])
{
    int64_t counts[2] = {0, 0};
    for (int64_t word = 0; word < own->words; word++) {
        uint64_t rows = own->chosen[word] & own->having[place * own->words + word];
        counts[0] += __builtin_popcountll(rows & own->inside[word]);
        counts[1] += __builtin_popcountll(rows & ~own->inside[word]);
    }
    int32_t size = own->groups->summary.sizes[group];
    shares[0] = (float)((double)counts[0] / size);
    shares[1] = (float)((double)counts[1] / (double)larger(own->groups->main.rows - size, 1));
}

static json_t *best_conjunction(const describer *own, int32_t group)
{
    const marker *markers = own->groups->markers;
    json_t *members = json_array();
    float best[2] = {0, 0};
    for (int length = 0; length < LONGEST_DESCRIPTION; length++) {
        int32_t added = -1;
        double least = best[0] - best[1] + (length > 0 ? LEAST_GAIN : 0);
        for (const marker *each = markers; each < markers + own->groups->marker_count && each->group <= group;
             each++) {
            float shares[2] = {0, 0};
            if (each->group != group || !own->places[each->column])
                continue;
            find_shares(own, group, own->places[each->column] - 1, shares);
            if (shares[0] - shares[1] <= least)
                continue;
            least = shares[0] - shares[1];
            added = own->places[each->column] - 1;
            memcpy(best, shares, sizeof best);
        }
        if (added < 0)
            break;
        page_append(&own->job->page, members, json_integer(added));
        for (int64_t word = 0; word < own->words; word++)
            own->chosen[word] &= own->having[added * own->words + word];
    }
    return json_pack("{s:o, s:f, s:f}", "marks", members, "inside", best[0], "outside", best[1]);
}

/* Two bits a point: 0 if it lacks the marker, 1 if it has it, and 2 if it has more than most. */
static json_t *marks_of_points(const describer *own, arena *host)
{
    const explorer *job = own->job;
    int64_t stride = divide_up(job->drawn_count, 4);
    uint8_t *bytes = arena_take(host, own->count * stride, 1);
    for (int32_t place = 0; bytes && place < own->count; place++)
        for (int32_t row = 0, point = 0; row < job->cells.rows; point += job->drawn[row++])
            if (job->drawn[row])
                bytes[place * stride + point / 4] |=
                    (uint8_t)((has_bit(own->having + place * own->words, row) +
                               has_bit(own->rich + place * own->words, row))
                              << 2 * (point % 4));
    return bytes ? page_bytes(&own->job->page, bytes, own->count * stride) : NULL;
}

static void describe_each(describer *own, int32_t shown, json_t *grouping)
{
    page_data *page = &own->job->page;
    float shares[SHOWN_GROUPS * MOST_MARKED];
    json_t *descriptions = json_array();
    for (int32_t group = 0; group < shown; group++) {
        memset(own->inside, 0, (size_t)own->words * sizeof *own->inside);
        memset(own->chosen, -1, (size_t)own->words * sizeof *own->chosen);
        for (int32_t row = 0; row < own->groups->main.rows; row++)
            own->inside[row / 64] |= (uint64_t)(own->groups->main.labels[row] == group) << row % 64;
        for (int32_t place = 0; place < own->count; place++) {
            float both[2];
            find_shares(own, group, place, both);
            shares[group * own->count + place] = both[0];
        }
        page_append(page, descriptions, best_conjunction(own, group));
    }
    page_put(page, grouping, "descriptions", descriptions);
    page_put(page, grouping, "shares", page_floats(page, shares, (int64_t)shown * own->count));
}

void describe_groups(explorer *job, const sparsum_groups *groups, int32_t shown, bool drawn, json_t *grouping)
{
    sparsum_context *context = job->context;
    page_data *page = &job->page;
    arena host = arena_in(context, ON_HOST);
    describer own = {job, groups, .words = divide_up(job->cells.rows, 64)};
    own.places = arena_take(&host, job->cells.columns, sizeof *own.places);
    bool *kept = arena_take(&host, groups->marker_count, sizeof *kept);
    int32_t listed[MOST_MARKED];
    for (int64_t at = 0; kept && at < groups->marker_count && groups->markers[at].group < shown; at++) {
        int32_t column = groups->markers[at].column;
        kept[at] = job->entries[SPARSUM_COLUMNS][column] >= job->least_rows;
        if (!kept[at] || own.places[column])
            continue;
        listed[own.count] = page_id(page, SPARSUM_COLUMNS, groups->items, column);
        own.places[column] = ++own.count;
    }
    own.having = arena_take(&host, own.count * own.words, sizeof *own.having);
    own.rich = arena_take(&host, own.count * own.words, sizeof *own.rich);
    own.inside = arena_take(&host, own.words, sizeof *own.inside);
    own.chosen = arena_take(&host, own.words, sizeof *own.chosen);
    sparsum_result *result = NULL;
    if (own.chosen && sparsum_groups_markers(context, groups, &result, context->error) == SPARSUM_OK) {
        page_put(page, grouping, "markers", page_table(page, &result, SPARSUM_COLUMNS, kept));
        page_put(page, grouping, "marked", page_integers(page, listed, own.count));
        page_put(page, grouping, "byMean", json_boolean(groups->marked_by_mean));
        mark_rows(&own);
        describe_each(&own, shown, grouping);
        if (drawn)
            page_put(page, grouping, "marks", marks_of_points(&own, &host));
    }
    arena_release(&host);
}
