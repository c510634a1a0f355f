#include "cluster/groups.h"

#include "base/memory.h"
#include "runtime/options.h"
#include "table/grouping.h"

sparsum_groups *groups_new(sparsum_context *context, int32_t members, bool confidence, bool map)
{
    sparsum_groups *made = memory_new(1, sizeof *made, context->error);
    if (!made)
        return NULL;
    made->owners = 1;
    made->summary = (sparsum_groups_summary){.members = members,
                                             .judged = confidence,
                                             .recipe = made->recipe,
                                             .level_groups = made->level_groups,
                                             .level_resolutions = made->level_resolutions};
    made->main = (labelling){memory_new(members, sizeof(int32_t), context->error), members, 0};
    made->confidences = confidence ? memory_new(members, sizeof(float), context->error) : NULL;
    made->places = map ? memory_new(2LL * members, sizeof(float), context->error) : NULL;
    return made;
}

int32_t *groups_add_level(sparsum_context *context, sparsum_groups *groups, int32_t count, double resolution)
{
    int32_t level = groups->summary.levels++;
    groups->level_groups[level] = count;
    groups->level_resolutions[level] = resolution;
    return groups->levels[level] = memory_new(groups->main.rows, sizeof(int32_t), context->error);
}

void groups_sum_up(sparsum_context *context, sparsum_groups *groups, const float *stabilities)
{
    labelling main = groups->main;
    int32_t *sizes = memory_new(main.groups, sizeof *sizes, context->error);
    float *of_groups = stabilities ? memory_new(main.groups, sizeof *of_groups, context->error) : NULL;
    groups->summary.count = main.groups;
    groups->summary.sizes = sizes;
    groups->summary.stabilities = of_groups;
    count_numbers(context, main.labels, main.rows, main.groups, sizes);
    for (int32_t row = 0; of_groups && row < main.rows; row++)
        groups->summary.stability += (of_groups[main.labels[row]] = stabilities[row]) / (double)main.rows;
}

sparsum_status groups_finish(sparsum_status status, sparsum_groups **groups)
{
    if (status != SPARSUM_OK) {
        sparsum_groups_free(*groups);
        *groups = NULL;
    }
    return status;
}

const sparsum_groups_summary *sparsum_groups_get_summary(const sparsum_groups *groups)
{
    return groups ? &groups->summary : NULL;
}

const sparsum_ids *sparsum_groups_ids(const sparsum_groups *groups)
{
    return groups ? groups->ids : NULL;
}

void sparsum_agreement_init(sparsum_agreement *scores, size_t size)
{
    sized_copy_out(scores, size, &(sparsum_agreement){.size = sizeof *scores}, sizeof *scores);
}

static sparsum_status score(arena *host, const sparsum_groups *groups, const int32_t *labels,
                            sparsum_agreement *scores)
{
    int32_t count = groups->ids->count;
    labelling own = {arena_take(host, count, sizeof(int32_t)), 0, groups->main.groups};
    labelling known = {arena_take(host, count, sizeof(int32_t)), 0, 0};
    for (int32_t row = 0; known.labels && row < count; row++) {
        if (labels[row] >= count)
            return fail(host->context->error, SPARSUM_BAD_ARGUMENT,
                        "a label's number must be below that of the members");
        if (labels[row] < 0)
            continue;
        own.labels[own.rows++] = groups->main.labels[row];
        known.labels[known.rows++] = labels[row];
        known.groups = (int32_t)larger(known.groups, labels[row] + 1);
    }
    if (known.rows == 0)
        return fail(host->context->error, SPARSUM_BAD_DATA, "no member has a label");
    agreement found = agreement_of(host->context, own, known);
    sized_copy_out(scores, scores->size,
                   &(sparsum_agreement){sizeof *scores, found.ari, found.nmi, known.rows}, sizeof *scores);
    return context_status(host->context);
}

sparsum_status sparsum_groups_score(sparsum_context *context, const sparsum_groups *groups,
                                    const int32_t *labels, sparsum_agreement *scores, sparsum_error *error)
{
    if (!context || !groups || !labels || !scores)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    arena host = arena_in(context, ON_HOST);
    score(&host, groups, labels, scores);
    arena_release(&host);
    return call_end(own);
}

void sparsum_groups_free(sparsum_groups *groups)
{
    if (!groups || __atomic_sub_fetch(&groups->owners, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    ids_free(groups->ids);
    ids_free(groups->second_ids);
    ids_free(groups->items);
    for (int32_t level = 0; level < groups->summary.levels; level++)
        memory_free(groups->levels[level]);
    const void *arrays[] = {groups->main.labels, groups->confidences,   groups->places,
                            groups->markers,     groups->summary.sizes, groups->summary.stabilities};
    for (int at = 0; at < COUNT_OF(arrays); at++)
        memory_free(arrays[at]);
    memory_free(groups);
}
