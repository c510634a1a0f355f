#include "io/names/nearest_ids.h"

#include <ctype.h>
#include <stdio.h>

#include "base/top_list.h"

enum { LISTED = 3, LONGEST = 64 };

/* Levenshtein's distance to the nearest stretch of the id (Sellers, 1980). */
static int64_t edits_to_find(sparsum_text wanted, sparsum_text id)
{
    int64_t length = smaller((int64_t)wanted.length, LONGEST);
    int64_t edits[LONGEST + 1] = {0};
    for (int64_t at = 0; at <= length; at++)
        edits[at] = at;
    int64_t least = length;
    for (size_t place = 0; place < id.length; place++) {
        for (int64_t at = 1, diagonal = 0; at <= length; at++) {
            int64_t changed = diagonal + (tolower((unsigned char)wanted.data[at - 1]) !=
                                          tolower((unsigned char)id.data[place]));
            diagonal = edits[at];
            edits[at] = smaller(changed, smaller(edits[at], edits[at - 1]) + 1);
        }
        least = smaller(least, edits[length]);
    }
    return least;
}

phrase nearest_ids(const sparsum_ids *ids, sparsum_text wanted)
{
    uint64_t best[LISTED] = {0};
    sparsum_id_buffer buffer;
    for (int32_t at = 0; at < ids->count; at++) {
        sparsum_text id = sparsum_ids_get(ids, at, &buffer);
        top_offer(
            best, LISTED,
            top_key(-(float)(edits_to_find(wanted, id) * SPARSUM_MAX_ID_BYTES + (int64_t)id.length), at));
    }
    top_sort(best, LISTED);
    phrase list = {"none"};
    for (int at = 0, used = 0; at < LISTED && best[at] && used < (int)sizeof list.text; at++)
        used += snprintf(list.text + used, sizeof list.text - (size_t)used, "%s%s", at ? ", " : "",
                         phrase_quoted(sparsum_ids_get(ids, top_index(best[at]), &buffer)).text);
    return list;
}
