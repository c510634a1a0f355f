/* The next contents of a regular file, which take its place only once they are whole. Each call that fails
 * sets errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>

typedef struct draft {
    char target[PATH_MAX];    /* no symbolic link */
    char name[PATH_MAX + 64]; /* empty while the draft has none */
    bool replacing;           /* the target was there when the draft was opened */
    bool elsewhere;           /* than the target's folder, which takes no new file */
} draft;

/* Returns the descriptor to write to, or -1. `target` must be filled. */
int draft_open(draft *file);

/* Whether the target is still missing, or still there and writable, as it was then. */
bool draft_still_fits(const draft *file);

/* Each closes the descriptor. `durable` has the bytes on the disk before the old ones go, where the file
 * system can promise that. */
bool draft_publish(draft *file, int descriptor, bool durable);
void draft_discard(draft *file, int descriptor);
