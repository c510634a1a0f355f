/* A cycle goes down and up through levels of contraction. On the way down it moves vertices (Blondel,
 * Guillaume, Lambiotte and Lefebvre, 2008), refines each community into connected parts (Traag, Waltman and
 * van Eck, 2019), and contracts those. On the way up, each level takes its labels from the one above and
 * moves its vertices again. The next cycle starts from that result.
 *
 * In a lattice or a chain, nearly every vertex is the best choice of its own best choice. While that holds,
 * the first cycle contracts those pairs, which is faster and leaves straighter borders.
 *
 * A sweep is kept only if it raises the objective, which is a function of the partition alone. So no
 * partition comes twice, and every search ends. */
#include "communities/clustering.h"

#include <math.h>

#include "base/random.h"
#include "communities/shares.h"

enum { MOST_SWEEPS = 100, LATTICE_DEGREE = 8 };

/* With more vertices left single, the pairs of the next levels would have ragged shapes. */
static const double PAIRED_SHARE = 0.99;
#include "dist/communicator.h"

static void run(const clustering *job, pass_number pass, const graph_work *work, int64_t count)
{
    job->device->steps->run(job->device, pass, work, count);
}

static void clear(const clustering *job, void *memory, int64_t count, size_t size)
{
    arena_clear(&job->device->memory, memory, count * (int64_t)size);
}

static void copy_labels(const clustering *job, int32_t *to, const int32_t *from, int32_t count)
{
    arena_copy(&job->device->memory, to, from, count * (int64_t)sizeof *to);
}

static size_t mass_bytes(const clustering *job)
{
    return (size_t)job->work.sides * sizeof(int64_t);
}

static graph_work work_on(const clustering *job, const graph_level *level)
{
    graph_work work = job->work;
    work.level = *level;
    work.groups = level->labels;
    /* The fewer the vertices, the more those of one batch crowd into the same communities. */
    work.batches = level->vertices > 1 << 17 ? 4 : 8;
    return work;
}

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

static double objective(const clustering *job, const graph_level *level, int64_t inside)
{
    return (double)inside -
           job->work.rate * sum_crosses(job, job->work.totals, level->vertices, job->most_cross);
}

/* With two sides, each has half of the total. */
static double modularity_cross(const clustering *job)
{
    return (double)job->total * (double)job->total / job->work.sides;
}

/* For the constant Potts model, this leaves the totals wrong. */
static double modularity_of(const clustering *job, const graph_level *level)
{
    if (job->total == 0)
        return 0;
    if (job->plan.potts)
        sum_by_group(job, work_on(job, level), level->strengths, job->work.totals, level->vertices);
    double most = modularity_cross(job);
    double expected = sum_crosses(job, job->work.totals, level->vertices, most) / most;
    return (double)job->inside / (double)job->total - (job->plan.potts ? 1 : job->plan.resolution) * expected;
}

static void sum_totals(const clustering *job, const graph_level *level)
{
    sum_by_group(job, work_on(job, level), level->masses, job->work.totals, level->vertices);
}

static double least_gain(const clustering *job)
{
    return job->plan.tolerance * (double)job->total;
}

/* A level with fewer edges is cheaper to sweep, so smaller gains are worth having there. */
static double gain_scale(const clustering *job, const graph_level *level)
{
    double share = ((double)level->all_entries + 1) / ((double)job->levels[0].all_entries + 1);
    return share * share;
}

static sweep_result sweep(clustering *job, graph_work *work)
{
    graph_device *device = job->device;
    work->salt = (uint32_t)random_mix(random_mix(job->context->seed) + job->sweeps++);
    context_progress(job->context, "clustering", job->progress);
    return share_sweep(device, work, device->steps->sweep(device, work));
}

/* Needs the totals, and keeps them. Returns the number of sweeps. */
static int32_t move_vertices(clustering *job, const graph_level *level, bool from_singles)
{
    graph_work work = work_on(job, level);
    work.from_singles = from_singles;
    work.claims = job->refined;
    run(job, PASS_wake, &work, level->vertices);
    double score = objective(job, level, job->inside);
    int32_t sweeps = 0;
    while (context_ok(job->context) && sweeps++ < MOST_SWEEPS) {
        copy_labels(job, work.before, level->labels, level->vertices);
        if (work.cautious)
            clear(job, work.starts, level->vertices, sizeof(int32_t));
        sweep_result done = sweep(job, &work);
        if (done.moved == 0)
            break;
        if (work.from_singles || work.cautious)
            run(job, PASS_wake, &work, level->vertices);
        double next = objective(job, level, job->inside + done.inside);
        if (next <= score) {
            /* Moves of one batch have spoilt each other, mostly by crowding into one community. */
            run(job, PASS_undo_sweep, &work, level->vertices);
            if (work.by_lot)
                break;
            work.by_lot = work.batches == MOST_BATCHES;
            work.batches *= work.cautious && !work.by_lot ? 2 : 1;
            work.cautious = true;
            continue;
        }
        job->inside += done.inside;
        work.from_singles = false;
        if (next - score < least_gain(job) * gain_scale(job, level))
            break;
        score = next;
    }
    return (int32_t)smaller(sweeps, MOST_SWEEPS);
}

/* Numbers the groups in `work.numbers`, and returns how many there are. */
static int32_t count_groups(const clustering *job, const graph_work *work)
{
    clear(job, work->numbers, (int64_t)work->level.vertices + 1, sizeof(int32_t));
    run(job, PASS_mark_group, work, work->level.vertices);
    return job->device->steps->scan(job->device, work->numbers, work->level.vertices);
}

/* Returns how many vertices joined another. Spoils the totals. */
static int64_t refine(clustering *job, const graph_level *level)
{
    graph_work work = work_on(job, level);
    work.groups = job->refined;
    work.within = level->labels;
    run(job, PASS_make_single, &work, level->vertices);
    run(job, PASS_wake, &work, level->vertices);
    return sweep(job, &work).moved;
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

/* Makes the next level from the groups in `work`, which count_groups has numbered. */
static graph_level contract(clustering *job, graph_level *level, graph_work work, int32_t groups)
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
    sum_totals(job, coarse);
    return *coarse;
}

static void report_level(clustering *job, const graph_level *level, int32_t cycle, int32_t sweeps)
{
    if (!job->on_level)
        return;
    sparsum_level told = {.cycle = cycle + 1,
                          .vertices = level->vertices,
                          .sweeps = sweeps,
                          .modularity = modularity_of(job, level)};
    if (job->plan.potts)
        sum_totals(job, level);
    context_enter(job->context, PHASE_COMPUTE);
    told.seconds = job->context->seconds[PHASE_COMPUTE] - job->compute_before;
    if (context_ok(job->context))
        job->on_level(job->level_data, &told);
}

/* Labels the pairs of single vertices that are each other's best choice, and says whether nearly all are in
 * one. Otherwise all stay single. */
static bool find_pairs(clustering *job, const graph_level *level)
{
    graph_work work = work_on(job, level);
    work.groups = job->refined;
    work.pairing = work.from_singles = true;
    work.batches = 1;
    run(job, PASS_make_single, &work, level->vertices);
    run(job, PASS_wake, &work, level->vertices);
    context_progress(job->context, "clustering", job->progress);
    job->device->steps->sweep(job->device, &work);
    int64_t paired = job->device->steps->sum(job->device, PASS_pair_up, &work, level->vertices);
    if ((double)paired > level->vertices * PAIRED_SHARE)
        return true;
    work.groups = level->labels;
    run(job, PASS_make_single, &work, level->vertices);
    return false;
}

/* Leaves `depth` at the first level that has not been paired. */
static void contract_pairs(clustering *job, int32_t cycle)
{
    for (; job->depth < MOST_LEVELS / 2 && find_pairs(job, &job->levels[job->depth - 1]); job->depth++) {
        graph_level *level = &job->levels[job->depth - 1];
        graph_work work = work_on(job, level);
        level[1] = contract(job, level, work, count_groups(job, &work));
        work = work_on(job, &level[1]);
        int64_t between = job->device->steps->sum(job->device, PASS_weigh_edge, &work, level[1].entries);
        comm_allreduce(job->context, ON_HOST, &between, 1, SUM_INT64);
        job->inside = job->total - between;
        job->scores[job->depth - 1] = objective(job, &level[1], job->inside);
        report_level(job, &level[1], cycle, 1);
    }
}

static void go_down(clustering *job, int32_t cycle, bool from_singles)
{
    job->depth = 1;
    if (cycle == 0 && job->plan.pairs &&
        job->levels[0].all_entries <= (int64_t)LATTICE_DEGREE * job->levels[0].vertices)
        contract_pairs(job, cycle);
    job->paired = job->depth - 1;
    for (; context_ok(job->context); job->depth++) {
        graph_level *level = &job->levels[job->depth - 1];
        /* The cycle before has just moved the finest vertices. */
        int32_t sweeps = job->depth > 1 || from_singles ? move_vertices(job, level, from_singles) : 0;
        report_level(job, level, cycle, sweeps);
        job->scores[job->depth - 1] = objective(job, level, job->inside);
        graph_work work = work_on(job, level);
        int32_t groups = count_groups(job, &work);
        if (groups == level->vertices || job->depth == MOST_LEVELS)
            break;
        /* A refinement that joins next to nothing would only add a level. */
        if (job->plan.refine) {
            bool useful = refine(job, level) * 8 > level->vertices - groups;
            work.groups = useful ? job->refined : level->labels;
            groups = count_groups(job, &work);
        }
        from_singles = work.groups == level->labels;
        level[1] = contract(job, level, work, groups);
    }
}

/* A coarse level's labels are also labels of the finer one, so its totals stay. A level is not swept again
 * if the coarser ones have changed next to nothing, or for a level of pairs if the one above has. */
static void go_up(clustering *job, int32_t cycle)
{
    for (int32_t depth = job->depth - 2; depth >= 0 && context_ok(job->context); depth--) {
        const graph_level *level = &job->levels[depth];
        graph_work work = work_on(job, level);
        work.coarse = level[1];
        run(job, PASS_inherit_label, &work, level->vertices);
        clear(job, work.totals + (int64_t)work.coarse.vertices * work.sides,
              level->vertices - work.coarse.vertices, mass_bytes(job));
        double score = objective(job, level, job->inside);
        bool changed = score - job->scores[depth] > least_gain(job) * fmin(gain_scale(job, level), 0.1);
        if (depth > 0 && depth < job->paired)
            job->scores[depth - 1] = score;
        report_level(job, level, cycle, changed ? move_vertices(job, level, false) : 0);
    }
}

/* Leaves in `work.before` the first vertex of each one's connected piece. */
static void join_labelled(const clustering *job, const graph_work *work)
{
    run(job, PASS_make_single, work, work->level.vertices);
    job->device->steps->join(job->device, work);
    share_pieces(job->device, work);
    run(job, PASS_find_root, work, work->level.vertices);
}

static void find_pieces(const clustering *job, const int32_t *within)
{
    graph_work work = work_on(job, &job->levels[0]);
    work.groups = job->refined;
    work.within = within;
    work.totals = NULL;
    join_labelled(job, &work);
}

/* No edge joins two pieces, so this can only lower the penalty. */
static void split_pieces(const clustering *job)
{
    const graph_level *finest = &job->levels[0];
    find_pieces(job, NULL);
    copy_labels(job, finest->labels, job->work.before, finest->vertices);
    sum_totals(job, finest);
}

static void run_cycle(clustering *job, int32_t cycle, bool from_singles)
{
    arena_release(&job->spilled);
    job->slab_used = 0;
    go_down(job, cycle, from_singles);
    go_up(job, cycle);
}

/* Returns the objective. */
static double run_from_singles(clustering *job, int32_t start, int32_t *cycles)
{
    const graph_level *finest = &job->levels[0];
    graph_work work = work_on(job, finest);
    run(job, PASS_make_single, &work, finest->vertices);
    job->inside = job->loops;
    double score = -INFINITY;
    for (int32_t cycle = 0, idle = 0;
         cycle < job->plan.cycles && idle <= job->plan.patience && context_ok(job->context); cycle++) {
        job->progress = (start + (double)cycle / job->plan.cycles) / job->plan.starts;
        run_cycle(job, (*cycles)++, cycle == 0);
        double next = objective(job, finest, job->inside);
        idle = next - score > least_gain(job) ? 0 : idle + 1;
        score = next;
        if (job->plan.stops_when_settled &&
            (job->paired || next - job->scores[job->depth - 1] < least_gain(job)))
            break;
    }
    split_pieces(job);
    return objective(job, finest, job->inside);
}

void clustering_run(clustering *job)
{
    const graph_level *finest = &job->levels[0];
    job->slab = arena_take(&job->device->memory, job->slab_bytes, 1);
    double best = -INFINITY;
    int64_t best_inside = 0;
    int32_t cycles = 0;
    for (int32_t start = 0; start < job->plan.starts && context_ok(job->context); start++) {
        double score = run_from_singles(job, start, &cycles);
        if (job->plan.starts > 1 && score > best) {
            best = score;
            best_inside = job->inside;
            copy_labels(job, job->best, finest->labels, finest->vertices);
        }
    }
    if (job->plan.starts > 1) {
        job->inside = best_inside;
        copy_labels(job, finest->labels, job->best, finest->vertices);
        sum_totals(job, finest);
        run_cycle(job, cycles, false); /* so that the levels are those of this partition */
        split_pieces(job);
    }
}

double clustering_modularity(clustering *job)
{
    return modularity_of(job, &job->levels[0]);
}

/* No community reaches beyond a component, so the coarsest level has them all. */
int32_t clustering_components(clustering *job)
{
    graph_work work = work_on(job, &job->levels[larger(job->depth - 1, 0)]);
    work.level.labels = work.members;
    work.groups = job->refined;
    work.totals = NULL;
    clear(job, work.level.labels, work.level.vertices, sizeof(int32_t));
    join_labelled(job, &work);
    work.groups = work.before;
    return count_groups(job, &work);
}

int32_t clustering_number(clustering *job, int32_t level)
{
    const graph_level *finest = &job->levels[0];
    graph_work work = work_on(job, finest);
    if (level > 0) {
        work.groups = work.members;
        copy_labels(job, work.groups, finest->parents, finest->vertices);
        for (int32_t above = 1; above < level; above++) {
            work.level.parents = job->levels[above].parents;
            run(job, PASS_climb, &work, finest->vertices);
        }
        find_pieces(job, work.groups);
        work.groups = work.before;
    }
    int32_t groups = count_groups(job, &work);
    work.level.parents = work.members;
    run(job, PASS_find_parent, &work, finest->vertices);
    clear(job, work.starts, groups, sizeof(int32_t));
    run(job, PASS_count_member, &work, finest->vertices);
    return groups;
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
