#include "explore/explorer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/top_list.h"

void add_command(explorer *job, json_t *section, const char *command, const char *options, ...)
{
    char own[3 * SPARSUM_MAX_ID_BYTES];
    va_list values;
    va_start(values, options);
    vsnprintf(own, sizeof own, options, values);
    va_end(values);
    if (!json_object_get(section, "commands"))
        page_put(&job->page, section, "commands", json_array());
    const char *source = job->options.source ? job->options.source : "DATA";
    page_append(&job->page, json_object_get(section, "commands"),
                page_format("sparsum %s %s%s%s", command, source, *own ? " " : "", own));
}

int32_t pick_highest(arena *host, const int32_t *scores, int32_t among, int32_t count, int32_t *top)
{
    uint64_t *keys = arena_take(host, count, sizeof *keys);
    for (int32_t at = 0; keys && count > 0 && at < among; at++)
        if (scores[at] > 0)
            top_offer(keys, count, top_key((float)scores[at], at));
    int32_t found = 0;
    if (keys)
        top_sort(keys, count);
    for (; keys && found < count && keys[found]; found++)
        top[found] = top_index(keys[found]);
    return found;
}

json_t *spread_of_sizes(explorer *job, const int32_t *sizes, int32_t count)
{
    int32_t bins[33] = {0};
    int32_t largest = 0;
    int used = 0;
    for (int32_t at = 0; at < count; at++) {
        int bin = sizes[at] <= 1 ? sizes[at] : 33 - __builtin_clz((uint32_t)sizes[at] - 1);
        bins[bin]++;
        used = (int)larger(used, bin + 1);
        largest = (int32_t)larger(largest, sizes[at]);
    }
    int32_t median = 0;
    for (int32_t above = largest; median < above;) {
        int32_t middle = median + (above - median) / 2;
        int64_t within = 0;
        for (int32_t at = 0; at < count; at++)
            within += sizes[at] <= middle;
        *(2 * within >= count ? &above : &median) = middle + (2 * within < count);
    }
    return json_pack("{s:o, s:i, s:i}", "bins", page_integers(&job->page, bins, used), "median", median,
                     "largest", largest);
}
