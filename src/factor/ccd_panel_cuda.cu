/* Building a panel on the GPU. A slice is as wide as a warp. Only the count of segments of each tile and
 * length comes to the host, which plans the slices and assigns them to the multiprocessors. */
#include "factor/ccd_cuda.cuh"

extern "C" {
#include "runtime/primitives.h"
}

enum {
    LONGEST_SEGMENT = 240, /* a count of them fits a byte */
    SHORTEST_RUN = 4,
    BANK_GROUPS = 8, /* shared memory serves eight quads at a time, if their indices differ modulo 8 */
    SLICE_STEPS = 2  /* what starting and ending a slice costs */
};

/* A thread for each run, and one more for the total. */
static __global__ void count_pieces(block source, ccd_geometry geometry, int32_t runs, int32_t *pieces)
{
    int64_t run = thread_number();
    if (run >= runs) {
        if (run == runs)
            pieces[run] = 0;
        return;
    }
    int32_t owner = (int32_t)(run / geometry.tiles);
    int32_t tile = (int32_t)(run % geometry.tiles);
    int32_t length =
        ccd_run_begin(&source, &geometry, owner, tile + 1) - ccd_run_begin(&source, &geometry, owner, tile);
    pieces[run] = (int32_t)divide_up(length, geometry.longest);
}

static __global__ void note_first_segments(ccd_panel panel, const int32_t *first_of_run)
{
    int64_t owner = thread_number();
    if (owner <= panel.owners)
        panel.first_segment[owner] = first_of_run[owner * panel.geometry.tiles];
}

/* A thread a segment. */
static __global__ void list_segments(block source, ccd_panel panel, const int32_t *first_of_run, int32_t runs,
                                     ccd_segment *segments, int32_t *keys, int32_t *numbers,
                                     int32_t *key_counts)
{
    int64_t number = thread_number();
    if (number >= panel.segments)
        return;
    const ccd_geometry *geometry = &panel.geometry;
    int32_t run = lower_bound(first_of_run, 0, runs, number + 1) - 1;
    int32_t owner = run / geometry->tiles;
    int32_t tile = run % geometry->tiles;
    ccd_segment segment =
        ccd_cut_run(owner, ccd_run_begin(&source, geometry, owner, tile),
                    ccd_run_begin(&source, geometry, owner, tile + 1), (int32_t)number - first_of_run[run],
                    first_of_run[run + 1] - first_of_run[run]);
    int32_t key = ccd_sort_key(geometry, tile, segment.length);
    segments[number] = segment;
    keys[number] = key;
    numbers[number] = (int32_t)number;
    atomicAdd(&key_counts[key], 1);
}

static __device__ int byte_of(uint64_t bytes, int index)
{
    return (int)(bytes >> 8 * index & 0xff);
}

/* Orders a segment so that, at place p, lane l reads bank group (l + p) mod 8 wherever it has an entry left
 * there: then the lanes that are served together seldom collide. The rest fill the places left open. */
static __device__ void spread_over_banks(const int32_t *indices, int32_t tile_start, int length, int lane,
                                         uint8_t *order)
{
    uint64_t counts = 0; /* a byte for each bank group */
    for (int at = 0; at < length; at++)
        counts += (uint64_t)1 << 8 * ((indices[at] - tile_start) % BANK_GROUPS);
    uint64_t placed = 0;
    for (int at = 0, open = 0; at < length; at++) {
        int group = (indices[at] - tile_start) % BANK_GROUPS;
        int place = byte_of(placed, group) * BANK_GROUPS + (group + WARP - lane) % BANK_GROUPS;
        placed += (uint64_t)1 << 8 * group;
        if (place >= length) {
            while (open / BANK_GROUPS < byte_of(counts, (open + lane) % BANK_GROUPS))
                open++;
            place = open++;
        }
        order[place] = (uint8_t)at;
    }
}

template <typename Index>
static __device__ void fill_slice(const block &source, const ccd_panel &panel, const ccd_segment *segments,
                                  value_map map, ccd_slice slice)
{
    int lane = threadIdx.x % WARP;
    ccd_segment segment = {0, 0, 0};
    if (lane < slice.lanes) {
        segment = segments[panel.lane_segments[slice.first_lane + lane]];
        panel.lane_owners[slice.first_lane + lane] = segment.owner;
    }
    int32_t tile_start = slice.tile * panel.geometry.tile_size;
    Index padding = (Index)(panel.geometry.wide ? WIDE_PADDING : panel.geometry.tile_size);
    uint8_t order[LONGEST_SEGMENT];
    spread_over_banks(source.indices + segment.begin, tile_start, segment.length, lane, order);
    for (int step = 0; step < slice.steps; step++) {
        index_step<Index> indices;
        float residuals[STEP];
#pragma unroll
        for (int part = 0; part < STEP; part++) {
            int place = step * STEP + part;
            int32_t at = place < segment.length ? segment.begin + order[place] : -1;
            indices.at[part] = at < 0 ? padding : (Index)(source.indices[at] - tile_start);
            residuals[part] = at < 0 ? 0 : value_centered(map, source.values[at]);
        }
        int64_t to = ((int64_t)slice.first_step + step) * WARP + lane;
        ((index_step<Index> *)panel.indices)[to] = indices;
        ((float4 *)panel.residuals)[to] = make_float4(residuals[0], residuals[1], residuals[2], residuals[3]);
    }
}

/* A warp a slice. Every lane reads its own cache lines three times, so only as many warps run as L1 has room
 * for. */
template <typename Index>
static __global__ void fill_slices(block source, ccd_panel panel, const ccd_segment *segments, value_map map)
{
    for (int64_t number = thread_number() / WARP; number < panel.slice_count;
         number += gridDim.x * blockDim.x / WARP)
        fill_slice<Index>(source, panel, segments, map, panel.slices[number]);
}

/* Gives each thread block an equal share of the work, in as few tiles as can be. Lay the tiles end to end,
 * each as long as its work, and cut that line into the thread blocks' shares. A tile's slices are dropped
 * onto its stretch at multiples of the golden ratio, which spread evenly at every scale; so each thread block
 * gets long and short ones alike, the longest first. Returns the slices by thread block, and fills
 * `first_slice` for each. */
static void assign_slices(const ccd_panel *panel, const ccd_slice *slices, int32_t *block_of,
                          int32_t *first_slice, ccd_slice *assigned)
{
    double total = 0;
    for (int32_t index = 0; index < panel->slice_count; index++)
        total += slices[index].steps + SLICE_STEPS;
    double before = 0;
    for (int32_t begin = 0, end = 0; begin < panel->slice_count; begin = end) {
        double stretch = 0;
        for (; end < panel->slice_count && slices[end].tile == slices[begin].tile; end++)
            stretch += slices[end].steps + SLICE_STEPS;
        for (int32_t index = begin; index < end; index++) {
            double along = (double)((uint32_t)index * 0x9e3779b9U) / 4294967296.0;
            block_of[index] =
                (int32_t)smaller((int64_t)((before + along * stretch) / total * panel->thread_blocks),
                                 panel->thread_blocks - 1);
            first_slice[block_of[index]]++;
        }
        before += stretch;
    }
    for (int32_t number = 0; number < panel->thread_blocks; number++)
        first_slice[number + 1] += first_slice[number];
    for (int32_t index = panel->slice_count - 1; index >= 0; index--)
        assigned[--first_slice[block_of[index]]] = slices[index];
}

static sparsum_status upload_schedule(arena *memory, arena *host, ccd_panel *panel, const ccd_slice *slices)
{
    int64_t busy_blocks = divide_up(panel->slice_count, BLOCK_WARPS / 4);
    panel->thread_blocks = (int32_t)smaller(memory->context->gpu->card.multiprocessors, busy_blocks);
    int32_t *block_of = take<int32_t>(host, panel->slice_count);
    int32_t *first_slice = take<int32_t>(host, panel->thread_blocks + 1);
    int32_t *first_visit = take<int32_t>(host, panel->thread_blocks + 1);
    ccd_slice *assigned = take<ccd_slice>(host, panel->slice_count);
    ccd_visit *visits = take<ccd_visit>(host, (int64_t)panel->thread_blocks + panel->geometry.tiles);
    if (!context_ok(host->context))
        return context_status(host->context);
    assign_slices(panel, slices, block_of, first_slice, assigned);
    int32_t count = 0;
    for (int32_t number = 0; number < panel->thread_blocks; number++) {
        for (int32_t index = first_slice[number]; index < first_slice[number + 1]; index++) {
            if (index == first_slice[number] || assigned[index].tile != assigned[index - 1].tile)
                visits[count++] = {assigned[index].tile, index, index};
            visits[count - 1].end_slice++;
        }
        first_visit[number + 1] = count;
    }
    panel->slices = mirror(memory, assigned, panel->slice_count);
    panel->visits = mirror(memory, visits, count);
    panel->first_visit = mirror(memory, first_visit, panel->thread_blocks + 1);
    return context_status(memory->context);
}

typedef struct builder {
    sparsum_context *context;
    const block *source;
    ccd_panel *panel;
    arena *memory;
    arena scratch, host;
    int32_t runs;
    int32_t *first_of_run;
    ccd_segment *segments;
    int32_t *key_counts; /* on the host */
} builder;

static sparsum_status count_segments(builder *job)
{
    ccd_panel *panel = job->panel;
    job->runs = panel->owners * panel->geometry.tiles;
    job->first_of_run = take<int32_t>(&job->scratch, (int64_t)job->runs + 1);
    panel->first_segment = take<int32_t>(job->memory, (int64_t)panel->owners + 1);
    launch(job->context, thread_each((int64_t)job->runs + 1), count_pieces, *job->source, panel->geometry,
           job->runs, job->first_of_run);
    gpu_scan(job->context, job->first_of_run, job->runs + 1);
    launch(job->context, thread_each((int64_t)panel->owners + 1), note_first_segments, *panel,
           job->first_of_run);
    return gpu_download(job->context, &panel->segments, job->first_of_run + job->runs, sizeof(int32_t));
}

static sparsum_status sort_segments(builder *job)
{
    ccd_panel *panel = job->panel;
    int32_t key_limit = panel->geometry.tiles * panel->geometry.longest;
    job->segments = take<ccd_segment>(&job->scratch, panel->segments);
    int32_t *keys = take<int32_t>(&job->scratch, panel->segments);
    int32_t *numbers = take<int32_t>(&job->scratch, panel->segments);
    int32_t *key_counts = take_zeros<int32_t>(&job->scratch, key_limit);
    job->key_counts = take<int32_t>(&job->host, key_limit);
    panel->lane_segments = take<int32_t>(job->memory, panel->segments);
    panel->lane_owners = take<int32_t>(job->memory, panel->segments);
    /* The sorted keys are not needed, and go where the owners will be. */
    sort_pairs by_key = {panel->segments, key_limit, keys, numbers, panel->lane_owners, panel->lane_segments};
    launch(job->context, thread_each(panel->segments), list_segments, *job->source, *panel, job->first_of_run,
           job->runs, job->segments, keys, numbers, key_counts);
    gpu_sort(job->context, &by_key);
    return gpu_download(job->context, job->key_counts, key_counts, key_limit * sizeof(int32_t));
}

static sparsum_status fill_panel(builder *job, value_map map)
{
    ccd_panel *panel = job->panel;
    int64_t places = 0;
    const ccd_slice *slices = ccd_plan_slices(&job->host, panel, job->key_counts, &places);
    if (slices)
        upload_schedule(job->memory, &job->host, panel, slices);
    panel->indices = arena_take(job->memory, places, ccd_index_bytes(&panel->geometry));
    panel->residuals = take<float>(job->memory, places);
    return launch(job->context, {panel->thread_blocks, PLAIN_THREADS, 0},
                  panel->geometry.wide ? fill_slices<uint32_t> : fill_slices<uint16_t>, *job->source, *panel,
                  job->segments, map);
}

sparsum_status ccd_build_panel_cuda(arena *memory, const block *source, value_map map, ccd_panel *panel)
{
    sparsum_context *context = memory->context;
    ccd_geometry geometry = {};
    geometry.tile_size = (context->gpu->card.shared_bytes - BLOCK_STATIC_BYTES) / TILE_BYTES - 1;
    geometry.lanes = WARP;
    geometry.step = STEP;
    geometry.longest = LONGEST_SEGMENT;
    *panel = ccd_panel_for(source, geometry, SHORTEST_RUN);
    builder job = {context, source, panel, memory, arena_in(context, ON_GPU), arena_in(context, ON_HOST),
                   0,       NULL,   NULL,  NULL};
    sparsum_status status = UNTIL_FAILURE(count_segments(&job), sort_segments(&job), fill_panel(&job, map));
    arena_release(&job.scratch);
    arena_release(&job.host);
    return status;
}
