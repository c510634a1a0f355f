#include "dist/apart.h"

#include "base/system.h"
#include "dist/communicator.h"

/* Each meeting holds a rank up until the others come to their next check. */
static const double SECONDS_APART = 4;

/* Returns whether all are done. */
static bool meet(rank_place *place, bool done)
{
    int64_t all_done = done;
    comm_rejoin(place->context, place->ranks);
    comm_allreduce(place->context, ON_HOST, &all_done, 1, MIN_INT64);
    comm_leave(place->context);
    place->last_met = system_seconds();
    return all_done;
}

static void meet_when_due(void *data)
{
    rank_place *place = data;
    if (system_seconds() - place->last_met > SECONDS_APART)
        meet(place, false);
}

void apart_begin(sparsum_context *context, rank_place *place)
{
    *place = (rank_place){
        context, context->rank, context->ranks, context->helper_count, context->is_helper, system_seconds()};
    comm_leave(context);
    context->helper_count = 0;
    context->is_helper = false;
    context->on_check = meet_when_due;
    context->check_data = place;
}

void apart_end(rank_place *place)
{
    sparsum_context *context = place->context;
    context->on_check = NULL;
    while (!meet(place, true) && context_goes_on(context, "waiting for other ranks", -1))
        continue;
    comm_rejoin(context, place->ranks);
    context->helper_count = place->helper_count;
    context->is_helper = place->is_helper;
}
