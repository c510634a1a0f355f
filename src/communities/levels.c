#include "communities/levels.h"

#include <math.h>

#include "communities/shares.h"
#include "dist/communicator.h"

static void sum_by_group(const clustering *job, graph_work work, const int64_t *masses, int64_t *sums,
                         int32_t groups)
{
    work.summed = masses;
    work.sums = sums;
    clear(job, sums, groups, mass_bytes(job));
    run(job, PASS_add_mass, &work, work.level.vertices);
}

/* The sum of cross(total, total) over the groups, given the most that it can be. */
static double sum_crosses(const clustering *job, int64_t *totals, int32_t groups, double most)
{
    graph_work work = job->work;
    work.sums = totals;
    work.rate = ldexp(1, 60 - ilogb(most + 1));
    return (double)job->device->steps->sum(job->device, PASS_weigh_group, &work, groups) / work.rate;
}

double level_objective(const clustering *job, const graph_level *level, int64_t inside)
{
    return (double)inside -
           job->work.rate * sum_crosses(job, job->work.totals, level->vertices, job->most_cross);
}

/* With two sides, each has half of the total. */
static double modularity_cross(const clustering *job)
{
    return (double)job->total * (double)job->total / job->work.sides;
}

double level_modularity(const clustering *job, const graph_level *level)
{
    if (job->total == 0)
        return 0;
    if (job->plan.potts)
        sum_by_group(job, work_on(job, level), level->strengths, job->work.totals, level->vertices);
    double most = modularity_cross(job);
    double expected = sum_crosses(job, job->work.totals, level->vertices, most) / most;
    return (double)job->inside / (double)job->total - (job->plan.potts ? 1 : job->plan.resolution) * expected;
}

void level_sum_totals(const clustering *job, const graph_level *level)
{
    sum_by_group(job, work_on(job, level), level->masses, job->work.totals, level->vertices);
}

int32_t level_count_groups(const clustering *job, const graph_work *work)
{
    clear(job, work->numbers, (int64_t)work->level.vertices + 1, sizeof(int32_t));
    run(job, PASS_mark_group, work, work->level.vertices);
    return job->device->steps->scan(job->device, work->numbers, work->level.vertices);
}

static void *take(clustering *job, int64_t count, size_t size)
{
    int64_t bytes = divide_up(count * (int64_t)size, ALIGNMENT) * ALIGNMENT;
    if (job->slab_used + bytes > job->slab_bytes)
        return arena_take(&job->spilled, count, size);
    job->slab_used += bytes;
    return job->slab + job->slab_used - bytes;
}

/* What the slab has left for a level's edges. When it is short, it rather keeps the next levels' vertices. */
static int64_t room_for_edges(const clustering *job, const graph_level *level)
{
    int64_t kept =
        job->context->streaming ? coarse_vertex_bytes(level->vertices, job->work.sides, job->plan.potts) : 0;
    return larger(job->slab_bytes - job->slab_used - kept, 0) / (level->words * (int64_t)sizeof(int32_t));
}

static void take_edges(clustering *job, graph_level *level)
{
    size_t size = (size_t)level->words * sizeof(int32_t);
    level->edges = level->entries > room_for_edges(job, level)
                       ? arena_take(&job->spilled, level->entries, size)
                       : take(job, level->entries, size);
}

/* Copies rows and edges from the host, where it releases them. */
static void install(clustering *job, graph_level *level, graph_level *made)
{
    level->first = made->first;
    level->end = made->end;
    level->entries = made->entries;
    level->all_entries = made->all_entries;
    device_copy(job->device, level->rows, made->rows, level->vertices, sizeof(span));
    device_copy(job->device, level->edges, made->edges, level->entries * level->words, sizeof(int32_t));
    share_level_release(made);
}

/* The edges are written into the rest of the slab. If they don't fit, their number is known by then. */
static void contract_edges(clustering *job, graph_work *work)
{
    graph_device *device = job->device;
    graph_level *coarse = &work->coarse;
    int64_t slab_used = job->slab_used;
    int64_t room = coarse->entries = room_for_edges(job, coarse);
    coarse->edges = (int32_t *)(job->slab + slab_used);
    coarse->entries = coarse->all_entries = device->steps->contract(device, work);
    take_edges(job, coarse);
    if (coarse->entries > room)
        device->steps->contract(device, work);
    if (job->context->ranks == 1)
        return;
    graph_level whole = share_contracted(device, coarse);
    job->slab_used = slab_used;
    coarse->entries = whole.entries;
    take_edges(job, coarse);
    install(job, coarse, &whole);
}

graph_level level_contract(clustering *job, graph_level *level, graph_work work, int32_t groups)
{
    graph_level *coarse = &work.coarse;
    work.level.parents = level->parents = take(job, level->vertices, sizeof(int32_t));
    *coarse = (graph_level){.vertices = groups, .end = groups, .words = job->coarse_words};
    coarse->rows = take(job, groups, sizeof(span));
    coarse->labels = take(job, groups, sizeof(int32_t));
    coarse->masses = take(job, groups, mass_bytes(job));
    coarse->strengths = job->plan.potts ? take(job, groups, mass_bytes(job)) : coarse->masses;

    run(job, PASS_find_parent, &work, level->vertices);
    clear(job, work.starts, (int64_t)groups + 1, sizeof(int32_t));
    run(job, PASS_count_member, &work, level->vertices);
    job->device->steps->scan(job->device, work.starts, groups);
    run(job, PASS_place_member, &work, level->vertices);
    clear(job, work.numbers, level->vertices, sizeof(int32_t));
    run(job, PASS_elect_label, &work, groups);
    run(job, PASS_take_label, &work, groups);

    work.groups = level->parents;
    sum_by_group(job, work, level->masses, coarse->masses, groups);
    if (job->plan.potts)
        sum_by_group(job, work, level->strengths, coarse->strengths, groups);
    contract_edges(job, &work);
    level_sum_totals(job, coarse);
    return *coarse;
}

void level_report(clustering *job, const graph_level *level, int32_t cycle, int32_t sweeps)
{
    if (!job->on_level)
        return;
    sparsum_level told = {.cycle = cycle + 1,
                          .vertices = level->vertices,
                          .sweeps = sweeps,
                          .modularity = level_modularity(job, level)};
    if (job->plan.potts)
        level_sum_totals(job, level);
    context_enter(job->context, PHASE_COMPUTE);
    told.seconds = job->context->seconds[PHASE_COMPUTE] - job->compute_before;
    if (context_ok(job->context))
        job->on_level(job->level_data, &told);
}

static void choose_objective(clustering *job, const graph_source *source)
{
    double vertices = source->vertices;
    double rows = source->edges.first_target;
    if (job->plan.potts) {
        job->work.rate = job->plan.resolution * source->edges.scale;
        job->most_cross = rows > 0 ? 2 * rows * (vertices - rows) : source->sides * vertices * vertices;
    } else {
        job->work.rate = source->total ? job->plan.resolution * source->sides / (double)source->total : 0;
        job->most_cross = modularity_cross(job);
    }
}

/* One allocation, as each costs the GPU's driver a good part of a millisecond. */
static void take_finest(clustering *job, const graph_source *source, const footprint *sizes, int64_t entries)
{
    graph_device *device = job->device;
    int64_t vertices = source->vertices;
    int64_t edge_bytes = entries * source->words * (int64_t)sizeof(int32_t);
    job->slab_bytes = sizes->finest_vertices + (sizes->pins_finest ? 0 : edge_bytes);
    job->slab = arena_take(&device->memory, job->slab_bytes, 1);
    device->steps->start(device, source->vertices, source->entries, job->coarse_words);
    if (!context_ok(job->context))
        return;
    graph_level *finest = &job->levels[0];
    *finest = (graph_level){.vertices = source->vertices, .end = source->vertices, .words = source->words};
    finest->rows = take(job, vertices, sizeof(span));
    finest->edges = sizes->pins_finest ? arena_take(&job->pinned, edge_bytes, 1) : take(job, edge_bytes, 1);
    finest->strengths = take(job, vertices, mass_bytes(job));
    finest->masses = job->plan.potts ? take(job, vertices, mass_bytes(job)) : finest->strengths;
    job->work.totals = take(job, vertices, mass_bytes(job));
    job->work.active = take(job, vertices + ACTIVE_SLACK, 1);
    int32_t **lists[] = {&finest->labels,    &job->refined,     &job->best,        &job->work.before,
                         &job->work.numbers, &job->work.starts, &job->work.members};
    for (int index = 0; index < COUNT_OF(lists); index++)
        *lists[index] = take(job, vertices + 1, sizeof(int32_t));
    if (job->context->ranks > 1) {
        job->work.proposals = take(job, vertices, sizeof(proposal));
        job->work.proposal_count = take(job, 1, sizeof(int32_t));
        clear(job, job->work.proposal_count, 1, sizeof(int32_t));
    }
}

void clustering_start(clustering *job, const graph_source *source)
{
    graph_device *device = job->device;
    sparsum_context *context = job->context;
    graph_level *finest = &job->levels[0];
    footprint sizes = footprint_of(context, source, &job->plan);
    bool limited = device->memory.space == ON_GPU && (context->streaming || context->memory_limit);
    job->total = source->total;
    job->loops = source->loops;
    job->coarse_words = coarse_words_for(source);
    job->pinned = arena_pinned(context);
    job->spilled = limited ? arena_pinned(context) : arena_in(context, device->memory.space);
    job->work = (graph_work){.input = source->edges, .sides = source->sides};
    choose_objective(job, source);
    if (builds_on_host(context, source)) {
        graph_level made = share_build(device, source);
        take_finest(job, source, &sizes, made.entries);
        device_copy(device, finest->strengths, made.strengths, source->vertices, mass_bytes(job));
        install(job, finest, &made);
    } else {
        take_finest(job, source, &sizes, source->entries);
        graph_work work = work_on(job, finest);
        clear(job, finest->rows, source->vertices, sizeof(span));
        clear(job, finest->strengths, source->vertices, mass_bytes(job));
        finest->entries = finest->all_entries =
            context_ok(job->context) ? device->steps->build(device, &work) : 0;
    }
    graph_work work = work_on(job, finest);
    if (job->plan.potts)
        run(job, PASS_count_vertex, &work, source->vertices);
    job->slab_bytes = sizes.slab;
    job->slab = NULL;
}

void clustering_release(clustering *job)
{
    arena_release(&job->pinned);
    arena_release(&job->spilled);
}
