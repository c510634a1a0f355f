#include "explore/levels.h"

value_levels tally_levels(const records *all, int64_t step)
{
    value_levels found = {0};
    for (int64_t at = 0; all->values && at < all->count; at += step) {
        int level = 0;
        while (level < found.count && found.values[level] != all->values[at])
            level++;
        if (level == MOST_VALUES)
            return (value_levels){0};
        found.values[level] = all->values[at];
        found.uses[level]++;
        found.count += level == found.count;
    }
    return found;
}
