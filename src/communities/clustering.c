/* A cycle goes down and up through levels of contraction. On the way down it moves vertices (Blondel,
 * Guillaume, Lambiotte and Lefebvre, 2008), refines each community into connected parts (Traag, Waltman and
 * van Eck, 2019), and contracts those. On the way up, each level takes its labels from the one above and
 * moves its vertices again. The next cycle starts from that result.
 *
 * A sweep is kept only if it raises the objective, which is a function of the partition alone. So no
 * partition comes twice, and every search ends. */
#include "communities/clustering.h"

#include <math.h>

#include "base/random.h"
#include "communities/lattice.h"
#include "communities/shares.h"

enum { MOST_SWEEPS = 100 };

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
    double score = level_objective(job, level, job->inside);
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
        double next = level_objective(job, level, job->inside + done.inside);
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

static void go_down(clustering *job, int32_t cycle, bool from_singles)
{
    job->depth = 1;
    job->paired = 0;
    if (cycle == 0 && job->plan.pairs && lattice_contract(job))
        from_singles = !lattice_fill_hub(job);
    for (; context_ok(job->context); job->depth++) {
        graph_level *level = &job->levels[job->depth - 1];
        /* The cycle before has just moved the finest vertices. */
        int32_t sweeps = job->depth > 1 || from_singles ? move_vertices(job, level, from_singles) : 0;
        level_report(job, level, cycle, sweeps);
        job->scores[job->depth - 1] = level_objective(job, level, job->inside);
        graph_work work = work_on(job, level);
        int32_t groups = level_count_groups(job, &work);
        if (groups == level->vertices || job->depth == MOST_LEVELS)
            break;
        /* A refinement that joins next to nothing would only add a level. */
        if (job->plan.refine) {
            bool useful = refine(job, level) * 8 > level->vertices - groups;
            work.groups = useful ? job->refined : level->labels;
            groups = level_count_groups(job, &work);
        }
        from_singles = work.groups == level->labels;
        level[1] = level_contract(job, level, work, groups);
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
        double score = level_objective(job, level, job->inside);
        bool changed = score - job->scores[depth] > least_gain(job) * fmin(gain_scale(job, level), 0.1);
        if (depth > 0 && depth < job->paired)
            job->scores[depth - 1] = score;
        level_report(job, level, cycle, changed ? move_vertices(job, level, false) : 0);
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
    level_sum_totals(job, finest);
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
        double next = level_objective(job, finest, job->inside);
        idle = next - score > least_gain(job) ? 0 : idle + 1;
        score = next;
        if (job->plan.stops_when_settled &&
            (job->paired || next - job->scores[job->depth - 1] < least_gain(job)))
            break;
    }
    split_pieces(job);
    return level_objective(job, finest, job->inside);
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
        level_sum_totals(job, finest);
        run_cycle(job, cycles, false); /* so that the levels are those of this partition */
        split_pieces(job);
    }
}

double clustering_modularity(clustering *job)
{
    return level_modularity(job, &job->levels[0]);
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
    return level_count_groups(job, &work);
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
    int32_t groups = level_count_groups(job, &work);
    work.level.parents = work.members;
    run(job, PASS_find_parent, &work, finest->vertices);
    clear(job, work.starts, groups, sizeof(int32_t));
    run(job, PASS_count_member, &work, finest->vertices);
    return groups;
}
