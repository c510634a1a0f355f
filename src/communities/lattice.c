#include "communities/lattice.h"

#include <math.h>

#include "communities/shares.h"
#include "dist/communicator.h"

enum { LATTICE_DEGREE = 8 };

/* With more vertices left single, the pairs of the next levels would have ragged shapes. */
static const double PAIRED_SHARE = 0.99;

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

bool lattice_contract(clustering *job)
{
    if (job->levels[0].all_entries > (int64_t)LATTICE_DEGREE * job->levels[0].vertices)
        return false;
    for (; job->depth < MOST_LEVELS / 2 && find_pairs(job, &job->levels[job->depth - 1]); job->depth++) {
        graph_level *level = &job->levels[job->depth - 1];
        graph_work work = work_on(job, level);
        level[1] = level_contract(job, level, work, level_count_groups(job, &work));
        work = work_on(job, &level[1]);
        int64_t between = job->device->steps->sum(job->device, PASS_weigh_edge, &work, level[1].entries);
        comm_allreduce(job->context, ON_HOST, &between, 1, SUM_INT64);
        job->inside = job->total - between;
        job->scores[job->depth - 1] = level_objective(job, &level[1], job->inside);
        level_report(job, &level[1], 0, 1);
    }
    job->paired = job->depth - 1;
    return job->paired > 0;
}

/* Lets the first `count` single vertices move at once, but no hub. Returns the objective's gain, and undoes
 * the moves unless there is one and it is to `keep` them. */
static double move_first(clustering *job, const graph_level *level, int32_t count, bool keep)
{
    graph_work work = work_on(job, level);
    work.batches = 1;
    work.pairing = work.from_singles = true;
    run(job, PASS_wake, &work, level->vertices);
    work.pairing = false;
    clear(job, work.active + count, level->vertices - count, 1);
    copy_labels(job, work.before, level->labels, level->vertices);
    int64_t inside = share_sweep(job->device, &work, job->device->steps->sweep(job->device, &work)).inside;
    double gain = level_objective(job, level, job->inside + inside) - job->scores[job->paired - 1];
    if (keep && gain > 0)
        job->inside += inside;
    else
        run(job, PASS_undo_sweep, &work, level->vertices);
    return gain;
}

/* Half of the vertices lose by moving at once mostly where they crowd into one community. Their gain is then
 * a parabola in their number, which a second try shows. */
bool lattice_fill_hub(clustering *job)
{
    const graph_level *level = &job->levels[job->paired];
    int32_t quarter = level->vertices / 4;
    double of_half = move_first(job, level, 2 * quarter, false);
    double bend = of_half < 0 ? 2 * move_first(job, level, quarter, false) - of_half : 0;
    double best = bend > 0 ? quarter * (1 + of_half / (2 * bend)) : 0;
    return best >= 1 && move_first(job, level, (int32_t)lround(best), true) > 0;
}
