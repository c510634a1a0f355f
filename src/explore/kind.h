/* What kind of table it is. Where that is in doubt, it is one whose rows are kept off the page. */
#pragma once

#include "runtime/context.h"
#include "table/table.h"

sparsum_kind kind_of_table(sparsum_context *context, sparsum_table *table);
