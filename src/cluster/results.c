/* The members and the markers of groups, as results. */
#include <stdio.h>

#include "base/text.h"
#include "cluster/groups.h"
#include "runtime/result.h"

enum { BATCH_ROWS = 1 << 16, MOST_COLUMNS = MOST_LEVELS + 6 };

typedef struct member_rows {
    sparsum_groups *groups;
    int32_t done;
    int32_t width;
    const void
        *arrays[MOST_COLUMNS]; /* of a column with 4 bytes for each member; NULL for one of the batch */
    int32_t numbers[BATCH_ROWS];
    sparsum_text ids[BATCH_ROWS]; /* of a bipartite graph, whose two sides can have the same id */
    sparsum_id_buffer buffers[BATCH_ROWS];
    sparsum_text sides[BATCH_ROWS];
} member_rows;

static sparsum_groups *share(const sparsum_groups *groups)
{
    __atomic_add_fetch((int *)&groups->owners, 1, __ATOMIC_RELAXED);
    return (sparsum_groups *)groups;
}

/* The groups are the first field of the state. */
static void release(void *state)
{
    sparsum_groups_free(*(sparsum_groups **)state);
}

static sparsum_status next_members(void *state, sparsum_result *result, int64_t *rows)
{
    member_rows *job = state;
    const sparsum_groups *groups = job->groups;
    *rows = smaller(BATCH_ROWS, groups->main.rows - job->done);
    for (int32_t row = 0; row < *rows; row++) {
        int32_t member = job->numbers[row] = job->done + row;
        if (groups->second_ids) {
            bool column = member >= groups->ids->count;
            member -= column ? groups->ids->count : 0;
            job->ids[row] =
                sparsum_ids_get(column ? groups->second_ids : groups->ids, member, &job->buffers[row]);
            job->numbers[row] = column ? member : -1;
            job->sides[row] = text_of(column ? "column" : "row");
        }
    }
    for (int32_t at = 0; at < job->width; at++)
        if (job->arrays[at])
            result->columns[at].values = (const int32_t *)job->arrays[at] + job->done;
    job->done += (int32_t)*rows;
    result->fraction = (double)job->done / (double)larger(groups->main.rows, 1);
    return SPARSUM_OK;
}

static void add_array(member_rows *job, sparsum_result *result, const char *name, sparsum_type type,
                      const void *array)
{
    if (array && result_add_columns(result, &(sparsum_column){name, type, NULL, NULL, 1}, 1) == SPARSUM_OK) {
        job->width = result->width;
        job->arrays[job->width - 1] = array;
    }
}

static void add_member_columns(member_rows *job, sparsum_result *result)
{
    const sparsum_groups *groups = job->groups;
    result_add_columns(result,
                       groups->second_ids ? &(sparsum_column){"id", SPARSUM_TEXT, NULL, job->ids, 1}
                                          : &(sparsum_column){"id", SPARSUM_ID, groups->ids, job->numbers, 1},
                       1);
    add_array(job, result, groups->of_graph ? "community" : "cluster", SPARSUM_INT32, groups->main.labels);
    result_add_columns(result, &(sparsum_column){"side", SPARSUM_TEXT, NULL, job->sides, 1},
                       groups->second_ids != NULL);
    add_array(job, result, "confidence", SPARSUM_FLOAT32, groups->of_graph ? NULL : groups->confidences);
    for (int32_t level = 0; level < groups->summary.levels; level++) {
        char name[32];
        snprintf(name, sizeof name, "level_%d", level + 1);
        add_array(job, result, name, SPARSUM_INT32, groups->levels[level]);
    }
    add_array(job, result, "confidence", SPARSUM_FLOAT32, groups->of_graph ? groups->confidences : NULL);
    add_array(job, result, "x", SPARSUM_FLOAT32, groups->places);
    add_array(job, result, "y", SPARSUM_FLOAT32, groups->places ? groups->places + groups->main.rows : NULL);
    result->item_column = groups->members_are_items ? 0 : -1;
    result->items = groups->second_ids;
    result->item_numbers = groups->second_ids ? job->numbers : NULL;
}

sparsum_status sparsum_groups_members(sparsum_context *context, const sparsum_groups *groups,
                                      sparsum_result **result, sparsum_error *error)
{
    if (!context || !groups || !result)
        return fail_null(error);
    call own = call_begin(context, PHASE_IDLE, error);
    member_rows *job = result_new(context, next_members, release, sizeof *job, result);
    if (job) {
        job->groups = share(groups);
        add_member_columns(job, *result);
    }
    return result_finish(call_end(own), result);
}

typedef struct marker_rows {
    sparsum_groups *groups;
    bool done;
} marker_rows;

static sparsum_status next_markers(void *state, sparsum_result *result, int64_t *rows)
{
    marker_rows *job = state;
    *rows = job->done ? 0 : job->groups->marker_count;
    job->done = true;
    result->fraction = 1;
    return SPARSUM_OK;
}

sparsum_status sparsum_groups_markers(sparsum_context *context, const sparsum_groups *groups,
                                      sparsum_result **result, sparsum_error *error)
{
    if (!context || !groups || !result)
        return fail_null(error);
    call own = call_begin(context, PHASE_IDLE, error);
    if (groups->of_graph)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0, "a graph's communities have no markers");
    marker_rows *job = result_new(context, next_markers, release, sizeof *job, result);
    if (job) {
        job->groups = share(groups);
        const marker *first = groups->markers;
        const int64_t stride = sizeof(marker) / 4;
        const sparsum_column columns[] = {{"cluster", SPARSUM_INT32, NULL, &first->group, stride},
                                          {"rank", SPARSUM_INT32, NULL, &first->rank, stride},
                                          {"id", SPARSUM_ID, groups->items, &first->column, stride},
                                          {"inside", SPARSUM_FLOAT32, NULL, &first->inside, stride},
                                          {"outside", SPARSUM_FLOAT32, NULL, &first->outside, stride}};
        result_add_columns(*result, columns, COUNT_OF(columns));
        (*result)->item_column = groups->members_are_items ? -1 : 2;
    }
    return result_finish(call_end(own), result);
}
