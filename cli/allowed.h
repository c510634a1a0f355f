/* --only and --exclude. */
#pragma once

#include "session.h"

#define ALLOWED_OPTIONS(next, things)                                                                        \
    {OPTION(exclude), OPTION_FILE, .before = (next), .help = "never list these" things ": an id a line"},    \
    {                                                                                                        \
        OPTION(only), OPTION_FILE, .before = (next), .help = "list only these"                               \
    }

/* Whether each of the ids may be listed. It stays NULL without those options; free it in any case. */
sparsum_status read_allowed(session *run, const sparsum_ids *ids, bool **allowed);
