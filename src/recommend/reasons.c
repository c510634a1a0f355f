#include "recommend/reasons.h"

#include "base/memory.h"

enum { THREAD_ENTRIES = 1 << 8 };

void reasons_find(const ranking *ranked, const int64_t *first_rows, reasons *found)
{
    sparsum_context *context = ranked->use.context;
    const block *seen = &ranked->batch;
    int64_t rows = first_rows[seen->rows];
    reasons_release(found);
    found->keys = memory_new(rows * REASONS, sizeof *found->keys, context->error);
    int failed = 0;
    PARALLEL_FOR(context_threads(context, seen->entries, THREAD_ENTRIES),
                 schedule(dynamic) reduction(|
                                             : failed))
    for (int32_t user = 0; user < (found->keys ? seen->rows : 0); user++) {
        explaining own = {&ranked->users,
                          seen,
                          user,
                          ranking_list(ranked, user),
                          (int32_t)(first_rows[user + 1] - first_rows[user]),
                          found->keys + first_rows[user] * REASONS};
        if (own.list != ranked->popular && !context_cancelled(context))
            failed |= !ranked->use.steps->explain(&ranked->use, &own);
    }
    if (context_check(context) == SPARSUM_OK && failed)
        error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory while explaining the lists");
    for (int64_t row = 0; row < rows && context_ok(context); row++) {
        uint64_t *keys = found->keys + row * REASONS;
        int32_t items[REASONS];
        int32_t count = 0;
        for (top_sort(keys, REASONS); count < REASONS && keys[count]; count++)
            items[count] = top_index(keys[count]);
        sets_add(&found->sets, items, count, context->error);
    }
    found->column.sets = &found->sets;
}

void reasons_release(reasons *found)
{
    memory_free(found->keys);
    sets_release(&found->sets);
    *found = (reasons){.column.sets = &found->sets};
}
