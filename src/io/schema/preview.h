/* The top of a table, kept for `explore` to show. */
#pragma once

#include "io/schema/filter.h"

/* From line `first` of the sample on. Of many fields, it keeps those with a role and the first others. */
void preview_fill(const field_list *fields, const schema *roles, const record_filter *filter,
                  const sample *lines, int32_t first, table_preview *preview);

/* Whether a field of that name holds people, whose ids a page leaves out. */
bool names_users(const meaning *meant);
