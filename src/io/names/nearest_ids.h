/* For a message about an unknown id. */
#pragma once

#include "base/error.h"
#include "table/ids/ids.h"

/* Up to three, quoted: those that the fewest edits make contain the text, in any case. */
phrase nearest_ids(const sparsum_ids *ids, sparsum_text wanted);
