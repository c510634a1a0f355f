/* In a CSV result, text that a spreadsheet would run as a formula gets a leading apostrophe. Reading such a
 * result takes it off again. */
#pragma once

#include "base/text.h"

/* Also for a formula that has apostrophes already, so that no two texts are written alike. */
bool needs_apostrophe(sparsum_text text);

static inline sparsum_text without_apostrophe(sparsum_text text)
{
    return text.length > 1 && text.data[0] == '\'' && needs_apostrophe(text)
               ? (sparsum_text){text.data + 1, text.length - 1}
               : text;
}

/* Whether this line, which has a line end, is the header of a result as CSV. */
bool is_own_csv_header(const char *line);
