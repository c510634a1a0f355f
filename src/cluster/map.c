/* The groups are laid out first, and each vertex starts near its group. From random places, a group would
 * often end in pieces. */
#include "cluster/map.h"

#include "base/random.h"
#include "layout/layout.h"
#include <math.h>

/* The root mean square of the groups' starts, from their middle. */
static const double SPREAD = 8;

static void lay_out(arena *scratch, const listed_graph *graph, float *places)
{
    csr adjacent = graph_adjacency(scratch, graph);
    if (context_ok(scratch->context))
        layout_run(scratch->context, &adjacent, places);
}

static float scatter(const sparsum_context *context, int64_t at)
{
    return 2 * random_uniform(~context->seed, (uint64_t)at) - 1;
}

/* Returns the root mean square that is left. */
static double center(float *places, int64_t count)
{
    double squares = 0;
    for (float *axis = places; axis < places + 2 * count; axis += count) {
        double mean = 0;
        for (int64_t at = 0; at < count; at++)
            mean += axis[at] / (double)count;
        for (int64_t at = 0; at < count; at++) {
            axis[at] = (float)(axis[at] - mean);
            squares += (double)axis[at] * axis[at];
        }
    }
    return sqrt(squares / (double)count);
}

void draw_map(sparsum_context *context, const listed_graph *whole, const listed_graph *local,
              labelling groups, float *places)
{
    arena scratch = arena_in(context, ON_HOST);
    listed_graph coarse = graph_of_groups(&scratch, whole, groups);
    float *centres = arena_take(&scratch, 2LL * groups.groups, sizeof *centres);
    for (int64_t at = 0; centres && at < 2LL * groups.groups; at++)
        centres[at] = scatter(context, -1 - at);
    lay_out(&scratch, &coarse, centres);
    double spread = centres && context_ok(context) ? center(centres, groups.groups) : 0;
    double scale = spread > 0 ? SPREAD / spread : 0;
    double radius = SPREAD / 2 / sqrt(groups.groups);
    for (int64_t axis = 0; centres && context_ok(context) && axis < 2; axis++)
        for (int64_t row = 0, at = axis * groups.rows; row < groups.rows; row++, at++)
            places[at] = (float)(scale * centres[axis * groups.groups + groups.labels[row]] +
                                 radius * scatter(context, at));
    arena_release(&scratch);
    lay_out(&scratch, local, places);
    if (context_ok(context))
        center(places, groups.rows);
    arena_release(&scratch);
}
