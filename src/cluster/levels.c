/* Quick searches go up a ladder of resolutions, each with other random weights. A rung is stable if its
 * partition agrees with those beside it. Coarser levels then merge the judged groups, and finer ones split
 * them. */
#include "cluster/levels.h"
#include <math.h>

enum {
    RUNGS_AN_OCTAVE = 3,
    RUNGS_BELOW = 5 * RUNGS_AN_OCTAVE,
    RUNGS = RUNGS_BELOW + 3 * RUNGS_AN_OCTAVE + 1
};

static const double LEAST_STABILITY = 0.6;
static const double LEAST_FINER_STABILITY = 0.4;

/* The least ratio of two levels' numbers of groups. */
static const double LEAST_RATIO = 1.2;

typedef struct ladder {
    int32_t groups[RUNGS];
    double agreements[RUNGS]; /* with the rung below */
    bool chosen[RUNGS];
} ladder;

static double resolution_at(const judged_graph *judged, int rung)
{
    return judged->search.resolution * exp2((double)(rung - RUNGS_BELOW) / RUNGS_AN_OCTAVE);
}

static ladder climb(sparsum_context *context, const judged_graph *judged)
{
    ladder found = {0};
    arena turns[2] = {arena_in(context, ON_HOST), arena_in(context, ON_HOST)};
    labelling below = {0};
    for (int rung = 0; rung < RUNGS && context_ok(context); rung++) {
        arena_release(&turns[rung % 2]);
        labelling own = search_perturbed(&turns[rung % 2], judged, resolution_at(judged, rung), -1 - rung);
        found.groups[rung] = own.groups;
        found.agreements[rung] = rung > 0 ? agreement_of(context, below, own).ari : 0;
        /* The judged groups alone would make finer ones agree, so only what goes beyond that counts. */
        double given = rung > RUNGS_BELOW ? agreement_of(context, judged->groups, own).ari : 0;
        found.agreements[rung] = given < 1 ? (found.agreements[rung] - given) / (1 - given) : 0;
        below = own;
    }
    arena_release(&turns[0]);
    arena_release(&turns[1]);
    found.groups[RUNGS_BELOW] = judged->groups.groups;
    found.chosen[RUNGS_BELOW] = true;
    return found;
}

static bool stands_apart(const ladder *rungs, int rung)
{
    bool apart = rungs->groups[rung] > 1;
    for (int other = 0; other < RUNGS; other++)
        apart &= !rungs->chosen[other] ||
                 rungs->groups[larger(rung, other)] >= LEAST_RATIO * rungs->groups[smaller(rung, other)];
    return apart;
}

/* Of equally stable rungs, it takes the one that is nearest to the judged groups. */
static void choose_rung(ladder *rungs, int direction)
{
    int best = RUNGS_BELOW;
    double most = direction < 0 ? LEAST_STABILITY : LEAST_FINER_STABILITY;
    for (int rung = RUNGS_BELOW + direction; rung > 0 && rung < RUNGS - 1; rung += direction) {
        double stability = (rungs->agreements[rung] + rungs->agreements[rung + 1]) / 2;
        if (stability > most + 0.01 && stands_apart(rungs, rung)) {
            most = stability;
            best = rung;
        }
    }
    rungs->chosen[best] = true;
}

static labelling next_level(arena *host, const judged_graph *judged, labelling last, int rung)
{
    arena scratch = arena_in(host->context, ON_HOST);
    sparsum_communities_options options = judged->search;
    options.resolution = resolution_at(judged, rung);
    listed_graph graph = rung > RUNGS_BELOW ? graph_within_groups(&scratch, judged->graph, last)
                                            : graph_of_groups(&scratch, judged->graph, last);
    labelling found = graph_search(&scratch, &graph, &options, NULL);
    labelling next = {arena_take(host, last.rows, sizeof(int32_t)), last.rows, found.groups};
    for (int32_t row = 0; next.labels && row < last.rows; row++)
        next.labels[row] = found.labels[rung > RUNGS_BELOW ? row : last.labels[row]];
    number_by_size(host->context, next);
    arena_release(&scratch);
    return next;
}

nested_levels find_levels(arena *host, const judged_graph *judged)
{
    ladder rungs = climb(host->context, judged);
    labelling by_rung[RUNGS] = {[RUNGS_BELOW] = judged->groups};
    for (int direction = -1; direction <= 1; direction += 2) {
        for (int turn = 0; turn < LEVELS_A_SIDE; turn++)
            choose_rung(&rungs, direction);
        labelling last = judged->groups;
        for (int rung = RUNGS_BELOW + direction; rung >= 0 && rung < RUNGS; rung += direction) {
            labelling next =
                rungs.chosen[rung] && context_ok(host->context) ? next_level(host, judged, last, rung) : last;
            if (next.groups != last.groups && next.groups > 1)
                last = by_rung[rung] = next;
        }
    }
    nested_levels found = {0};
    for (int rung = 0; rung < RUNGS && context_ok(host->context); rung++)
        if (by_rung[rung].labels) {
            found.levels[found.count] = by_rung[rung];
            found.resolutions[found.count++] = resolution_at(judged, rung);
        }
    return found;
}
