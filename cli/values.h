/* An option's value, as it is typed. */
#pragma once

#include "command.h"

/* Stores it at `to`, and returns an empty phrase; or else what was expected. */
phrase parse_value(const option_entry *entry, const char *text, void *to, arguments *parsed);

/* Its name in the help. */
phrase value_name(const option_entry *entry);
