/* Building a panel on the CPU. */
#include "factor/ccd.h"

enum {
    THREAD_ENTRIES = 1 << 16,
    SMALLEST_TILE = 2048, /* its quads fill L1 */
    LARGEST_TILE = 32768, /* a doubled index fits 16 bits */
    LONG_RUN = 32,
    SHORTEST_RUN = 8,
    SHORTEST_CUT = 16,
    LONGEST_CUT = 512, /* float32 sums of this many terms lose little */
    PADDING_SHARE = 32
};

typedef struct builder {
    const block *source;
    ccd_panel *panel;
    int threads;
    ccd_segment *segments;
    int32_t *keys;
} builder;

/* The smallest tiles that leave runs long enough to pay for their own sums. A tile's padding is at most one
 * slice of the longest segments, which are cut to keep that a small share of its entries. */
static ccd_panel start_panel(const block *source)
{
    ccd_geometry geometry = {
        .tile_size = SMALLEST_TILE, .lanes = CPU_SLICE_LANES, .step = 1, .longest = SHORTEST_CUT};
    while (geometry.tile_size < LARGEST_TILE && ccd_panel_for(source, geometry, LONG_RUN).geometry.wide)
        geometry.tile_size *= 2;
    ccd_panel panel = ccd_panel_for(source, geometry, SHORTEST_RUN);
    int64_t affordable = source->entries / panel.geometry.tiles / CPU_SLICE_LANES / PADDING_SHARE;
    panel.geometry.longest = (int32_t)larger(SHORTEST_CUT, smaller(affordable, LONGEST_CUT));
    return panel;
}

/* Counts the owner's segments, and lists them too if the builder has room for them. */
static int32_t cut_owner(const builder *job, int32_t owner)
{
    const ccd_geometry *geometry = &job->panel->geometry;
    int32_t count = 0;
    for (int32_t tile = 0, begin = job->source->offsets[owner], end; tile < geometry->tiles;
         tile++, begin = end) {
        end = ccd_run_begin(job->source, geometry, owner, tile + 1);
        int32_t pieces = (int32_t)divide_up(end - begin, geometry->longest);
        for (int32_t piece = 0; piece < pieces && job->segments; piece++) {
            int32_t number = job->panel->first_segment[owner] + count + piece;
            job->segments[number] = ccd_cut_run(owner, begin, end, piece, pieces);
            job->keys[number] = ccd_sort_key(geometry, tile, job->segments[number].length);
        }
        count += pieces;
    }
    return count;
}

static void list_segments(builder *job, arena *scratch)
{
    ccd_panel *panel = job->panel;
    PARALLEL_FOR(job->threads, schedule(dynamic, 256))
    for (int32_t owner = 0; owner < panel->owners; owner++)
        panel->first_segment[owner + 1] = cut_owner(job, owner);
    for (int32_t owner = 0; owner < panel->owners; owner++)
        panel->first_segment[owner + 1] += panel->first_segment[owner];
    panel->segments = panel->first_segment[panel->owners];
    job->segments = arena_take(scratch, panel->segments, sizeof(ccd_segment));
    job->keys = arena_take(scratch, panel->segments, sizeof(int32_t));
    if (!job->keys)
        return;
    PARALLEL_FOR(job->threads, schedule(dynamic, 256))
    for (int32_t owner = 0; owner < panel->owners; owner++)
        cut_owner(job, owner);
}

/* A counting sort, which turns `key_counts` into cursors. */
static void assign_lanes(const builder *job, int32_t *key_counts, int32_t key_limit)
{
    ccd_panel *panel = job->panel;
    for (int32_t key = 0, total = 0; key < key_limit; key++) {
        total += key_counts[key];
        key_counts[key] = total - key_counts[key];
    }
    for (int32_t number = 0; number < panel->segments; number++) {
        panel->segment_lanes[number] = key_counts[job->keys[number]]++;
        panel->lane_owners[panel->segment_lanes[number]] = number; /* until fill_slice */
    }
}

static void fill_slice(const builder *job, ccd_slice slice, value_map map)
{
    const ccd_panel *panel = job->panel;
    int32_t lanes = panel->geometry.lanes;
    int32_t tile_start = slice.tile * panel->geometry.tile_size;
    for (int32_t lane = 0; lane < slice.lanes; lane++) {
        ccd_segment segment = job->segments[panel->lane_owners[slice.first_lane + lane]];
        panel->lane_owners[slice.first_lane + lane] = segment.owner;
        panel->lane_lengths[slice.first_lane + lane] = segment.length;
        int64_t place = (int64_t)slice.first_step * lanes + lane;
        for (int32_t at = segment.begin; at < segment.begin + segment.length; at++, place += lanes) {
            int32_t index = job->source->indices[at] - tile_start;
            if (panel->geometry.wide)
                ((uint32_t *)panel->indices)[place] = (uint32_t)index;
            else
                ((uint16_t *)panel->indices)[place] = (uint16_t)(2 * index); /* see simd_row */
            panel->residuals[place] = value_centered(map, job->source->values[at]);
        }
    }
}

static void fill_panel(const builder *job, arena *memory, arena *scratch, value_map map)
{
    ccd_panel *panel = job->panel;
    int32_t key_limit = panel->geometry.tiles * panel->geometry.longest;
    int32_t *key_counts = arena_take(scratch, key_limit, sizeof(int32_t));
    if (!key_counts)
        return;
    for (int32_t number = 0; number < panel->segments; number++)
        key_counts[job->keys[number]]++;
    int64_t places = 0;
    panel->slices = ccd_plan_slices(memory, panel, key_counts, &places);
    int64_t lanes = (int64_t)panel->segments + 2 * (int64_t)panel->geometry.lanes; /* a slice reads ahead */
    panel->lane_owners = arena_take(memory, lanes, sizeof(int32_t));
    panel->segment_lanes = arena_take(memory, panel->segments, sizeof(int32_t));
    panel->lane_lengths = arena_take(memory, lanes, sizeof(int32_t));
    panel->indices = arena_take(memory, places, ccd_index_bytes(&panel->geometry));
    panel->residuals = arena_take(memory, places, sizeof(float));
    if (!panel->residuals)
        return;
    assign_lanes(job, key_counts, key_limit);
    PARALLEL_FOR(job->threads, schedule(dynamic, 64))
    for (int32_t index = 0; index < panel->slice_count; index++)
        fill_slice(job, panel->slices[index], map);
}

sparsum_status ccd_build_panel_cpu(arena *memory, const block *source, value_map map, ccd_panel *panel)
{
    *panel = start_panel(source);
    builder job = {source, panel,
                   .threads = context_threads(memory->context, source->entries, THREAD_ENTRIES)};
    arena scratch = arena_in(memory->context, ON_HOST);
    panel->first_segment = arena_take(memory, (int64_t)panel->owners + 1, sizeof(int32_t));
    if (panel->first_segment)
        list_segments(&job, &scratch);
    if (job.keys)
        fill_panel(&job, memory, &scratch, map);
    arena_release(&scratch);
    return context_status(memory->context);
}
