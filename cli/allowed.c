#include "allowed.h"

#include <stdlib.h>
#include <string.h>

/* `listed` is scratch. */
static sparsum_status apply_list(session *run, const sparsum_ids *items, const char *path, bool wanted,
                                 bool *listed, bool *allowed)
{
    int64_t unknown[2] = {0, 0};
    int64_t count = 0;
    sparsum_status status = sparsum_read_id_list(run->context, path, items, listed, unknown, &run->error);
    if (status != SPARSUM_OK)
        return status;
    for (int32_t item = 0; item < sparsum_ids_count(items); item++) {
        count += listed[item];
        allowed[item] &= listed[item] == wanted;
    }
    say(run, "read %s: %s of the %s", path, phrase_count(count).text,
        run->model ? "model's items" : "table's ids");
    if (unknown[0] > 0)
        say(run, "note: the %s doesn't know the id on %s of its lines, first on line %s",
            run->model ? "model" : "table", phrase_count(unknown[0]).text, phrase_count(unknown[1]).text);
    return SPARSUM_OK;
}

sparsum_status read_allowed(session *run, const sparsum_ids *ids, bool **allowed)
{
    const arguments *given = &run->arguments;
    if (!given->only && !given->exclude)
        return SPARSUM_OK;
    size_t items = (size_t)sparsum_ids_count(ids);
    *allowed = malloc(2 * items * sizeof **allowed + 1);
    if (!*allowed)
        return memory_error(&run->error);
    memset(*allowed, true, items);
    return UNTIL_FAILURE(
        given->only ? apply_list(run, ids, given->only, true, *allowed + items, *allowed) : SPARSUM_OK,
        given->exclude ? apply_list(run, ids, given->exclude, false, *allowed + items, *allowed)
                       : SPARSUM_OK);
}
