/* A picture as text, which becomes a result of one cell. */
#pragma once

#include <stdio.h>

#include "runtime/context.h"

/* `put` writes the text. */
void markup_result(sparsum_context *context, const char *column, void (*put)(FILE *out, void *data),
                   void *data, sparsum_result **result);

/* A user's text as XML in UTF-8, shortened. Graphviz also reads a backslash as an escape. */
void markup_put_name(FILE *out, sparsum_text name, bool for_graphviz);
