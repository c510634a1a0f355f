#include "fit/sharing.h"

#include "base/memory.h"
#include "base/system.h"
#include "dist/communicator.h"

/* Each meeting holds a rank up until the others come to their next check. */
static const double SECONDS_APART = 4;

/* The first two take most of the time. The linear model needs the neighbours that are nearly all of knn. */
static int32_t rank_of(method which, int32_t ranks)
{
    return which == KNN && ranks <= KNN ? 0 : (int32_t)smaller(which, ranks - 1);
}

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

void sharing_leave(sparsum_context *context, rank_place *place)
{
    *place = (rank_place){
        context, context->rank, context->ranks, context->helper_count, context->is_helper, system_seconds()};
    comm_leave(context);
    context->helper_count = 0;
    context->is_helper = false;
    context->on_check = meet_when_due;
    context->check_data = place;
}

void sharing_rejoin(rank_place *place)
{
    sparsum_context *context = place->context;
    context->on_check = NULL;
    while (!meet(place, true) && context_goes_on(context, "waiting for other ranks", -1))
        continue;
    comm_rejoin(context, place->ranks);
    context->helper_count = place->helper_count;
    context->is_helper = place->is_helper;
}

bool sharing_has(const rank_place *place, method which)
{
    return rank_of(which, place->ranks) == place->rank;
}

void share_bytes(sparsum_context *context, method which, void *array, size_t bytes)
{
    comm_broadcast(context, rank_of(which, context->ranks), ON_HOST, array, bytes);
}

void share_array(sparsum_context *context, method which, void *pointer, int64_t count, size_t size)
{
    void *array;
    memcpy((void *)&array, pointer, sizeof array);
    bool exists = array != NULL;
    share_bytes(context, which, &exists, sizeof exists);
    if (!context_ok(context) || !exists)
        return;
    array = array ? array : memory_new(count, size, context->error);
    memcpy(pointer, (void *)&array, sizeof array);
    share_bytes(context, which, array, (size_t)count * size);
}

void share_weights(sparsum_context *context, method which, item_weights *weights, int32_t items)
{
    csr *sparse = &weights->sparse;
    int64_t shape[] = {sparse->rows, sparse->columns, sparse->entries, weights->rank, weights->split};
    share_bytes(context, which, shape, sizeof shape);
    if (!context_ok(context))
        return;
    sparse->rows = (int32_t)shape[0];
    sparse->columns = (int32_t)shape[1];
    sparse->entries = shape[2];
    weights->rank = (int32_t)shape[3];
    weights->split = (int32_t)shape[4];
    share_array(context, which, (void *)&sparse->offsets, sparse->rows + 1LL, sizeof(int64_t));
    share_array(context, which, (void *)&sparse->indices, sparse->entries, sizeof(int32_t));
    share_array(context, which, (void *)&sparse->values, sparse->entries, sizeof(float));
    share_array(context, which, (void *)&weights->vectors, (int64_t)items * weights->rank, sizeof(float));
    share_array(context, which, (void *)&weights->inputs, (int64_t)items * GROUPS, sizeof(float));
    share_array(context, which, (void *)&weights->strengths, weights->rank, sizeof(float));
}
