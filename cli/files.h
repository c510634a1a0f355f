/* The files that a command line names, checked before any work. */
#pragma once

#include "command.h"
#include "endings.h"

/* Whether the path is "-". It may be NULL. */
bool is_standard(const char *path);

/* Fails unless the outputs can be written and would destroy no input and no other output. */
sparsum_status check_files(struct session *run);
