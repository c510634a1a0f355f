#include "recommend/ranking.h"

#include "base/top_list.h"
#include "model/new_rows.h"

enum { THREAD_ENTRIES = 1 << 18 };

static void gather_seen(server *use, const ranking_request *request, const csr *history, csr *seen)
{
    *seen = *history;
    if (!request->rows)
        return;
    *seen = (csr){.rows = request->users, .columns = history->columns};
    for (int32_t user = 0; user < request->users; user++)
        seen->entries += request->rows[user] < 0 ? 0 : csr_row_length(history, request->rows[user]);
    seen->offsets = arena_take(&use->host, (int64_t)request->users + 1, sizeof(int64_t));
    seen->indices = arena_take(&use->host, seen->entries, sizeof(int32_t));
    seen->values = history->values ? arena_take(&use->host, seen->entries, sizeof(float)) : NULL;
    int32_t users = context_ok(use->context) ? request->users : 0;
    for (int32_t user = 0; user < users; user++)
        seen->offsets[user + 1] =
            seen->offsets[user] +
            (request->rows[user] < 0 ? 0 : csr_row_length(history, request->rows[user]));
    PARALLEL_FOR(context_threads(use->context, seen->entries, THREAD_ENTRIES))
    for (int32_t user = 0; user < users; user++) {
        int32_t row = request->rows[user];
        int64_t length = csr_row_length(seen, user);
        if (length > 0)
            memcpy(seen->indices + seen->offsets[user], history->indices + history->offsets[row],
                   (size_t)length * sizeof(int32_t));
        if (length > 0 && seen->values)
            memcpy(seen->values + seen->offsets[user], history->values + history->offsets[row],
                   (size_t)length * sizeof(float));
    }
}

void list_popular(const ranking *job, const int32_t *entries, const float *trend, int32_t count,
                  uint64_t *list)
{
    for (int32_t item = 0; item < job->use.model->summary.columns; item++) {
        float score = trend ? trend[item] : (float)entries[item];
        if (score > 0 && (!job->users.allowed || job->users.allowed[item]))
            top_offer(list, count, top_key(score, item));
    }
    top_sort(list, count);
}

static bool has_empty_row(const csr *seen)
{
    int32_t row = 0;
    while (row < seen->rows && csr_row_length(seen, row) > 0)
        row++;
    return row < seen->rows;
}

sparsum_status ranking_open(sparsum_context *context, const sparsum_model *model,
                            const ranking_request *request, ranking *job)
{
    int32_t count = (int32_t)smaller(request->count, model->summary.columns);
    *job = (ranking){.users = {.rows = request->history ? NULL : request->rows,
                               .sources = request->rows,
                               .explains = request->explains,
                               .newcomers = request->history ? request->history->name : NULL,
                               .allowed = request->allowed,
                               .keep_seen = request->keep_seen,
                               .count = count,
                               .rank_by = request->rank_by}};
    server *use = &job->use;
    batch_limits limits = {0, 0};
    if (server_open(context, model, use) != SPARSUM_OK)
        return context_status(context);
    job->users.keep_seen |= use->keeps_seen && !request->is_basket;
    if (request->history && use->steps->read_history)
        use->steps->read_history(use, request->history, &job->history);
    else if (request->history)
        model_new_rows(context, model, request->history,
                       (new_values){.kind = use->predicts_ratings ? RATINGS : PURCHASES}, &job->history,
                       &(bool){false});
    if (context_ok(context))
        gather_seen(use, request, request->history ? &job->history : &model->history, &job->users.seen);
    if (!context_ok(context) || use->steps->start_ranking(use, &job->users, &limits) != SPARSUM_OK)
        return context_status(context);
    job->blocks =
        blocks_of(context, &job->users.seen, smaller(limits.users, RANKED_AT_ONCE / count), limits.entries);
    job->popular = arena_take(&use->host, count, sizeof(uint64_t));
    job->lists = arena_take(&use->host, (int64_t)job->blocks.most_rows * count, sizeof(uint64_t));
    if (job->lists && has_empty_row(&job->users.seen))
        list_popular(job, use->column_degrees, use->trend, count, job->popular);
    return context_status(context);
}

sparsum_status ranking_next(ranking *job)
{
    return UNTIL_FAILURE(blocks_next(&job->blocks, &job->batch, job->use.context->error),
                         job->use.steps->rank(&job->use, &job->users, &job->batch, job->lists),
                         context_progress(job->use.context, "recommending", ranking_share_done(job)));
}

void ranking_close(ranking *job)
{
    blocks_release(&job->blocks);
    server_close(&job->use);
    csr_release(&job->history);
}
