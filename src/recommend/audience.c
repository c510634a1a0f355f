#include "recommend/audience.h"

static sparsum_status list_users(const sparsum_recommend_options *options, sparsum_ids **ids,
                                 sparsum_error *error)
{
    sparsum_status status = ids_new(ids, error);
    for (int32_t index = 0, number; index < options->user_count && status == SPARSUM_OK; index++)
        status = ids_add(*ids, options->users[index], &number, error);
    return status;
}

sparsum_status audience_gather(arena *memory, const sparsum_model *model, const factors *fitted,
                               const sparsum_recommend_options *options, audience *users,
                               sparsum_error *error)
{
    const factor_side *all = &fitted->sides[SPARSUM_ROWS];
    const csr *history = &model->history;
    if (!options->users) {
        *users = (audience){ids_share(model->ids[SPARSUM_ROWS]), *all, *history};
        return SPARSUM_OK;
    }
    sparsum_status status = list_users(options, &users->ids, error);
    if (status != SPARSUM_OK)
        return status;
    int32_t count = users->ids->count;
    int64_t rank = fitted->rank;
    csr *seen = &users->seen;
    *seen = (csr){.rows = count, .columns = history->columns};
    int32_t *rows = arena_take(memory, count, sizeof *rows, error);
    for (int32_t user = 0; user < count && rows; user++) {
        rows[user] = sparsum_ids_find(model->ids[SPARSUM_ROWS], ids_text(users->ids, user));
        seen->entries += rows[user] < 0 ? 0 : csr_row_length(history, rows[user]);
    }
    seen->offsets = arena_take(memory, (int64_t)count + 1, sizeof(int64_t), error);
    seen->indices = arena_take(memory, seen->entries, sizeof(int32_t), error);
    users->factors.count = count;
    users->factors.vectors = arena_take(memory, count * rank, sizeof(float), error);
    users->factors.biases = arena_take(memory, count, sizeof(float), error);
    if (!rows || memory->status != SPARSUM_OK)
        return memory->status;
    for (int32_t user = 0; user < count; user++) {
        int32_t row = rows[user];
        int64_t length = row < 0 ? 0 : csr_row_length(history, row);
        seen->offsets[user + 1] = seen->offsets[user] + length;
        if (row < 0)
            continue;
        memcpy(seen->indices + seen->offsets[user], history->indices + history->offsets[row],
               (size_t)length * sizeof(int32_t));
        memcpy(users->factors.vectors + user * rank, all->vectors + row * rank, (size_t)rank * sizeof(float));
        users->factors.biases[user] = all->biases[row];
    }
    return SPARSUM_OK;
}
