#include "fit/sharing.h"

#include "base/memory.h"
#include "dist/communicator.h"

/* The first two take most of the time. The linear model needs the neighbours that are nearly all of knn. */
static int32_t rank_of(method which, int32_t ranks)
{
    return which == KNN && ranks <= KNN ? 0 : (int32_t)smaller(which, ranks - 1);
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
