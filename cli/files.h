/* The files that a command line names, checked before any work. */
#ifndef SPARSUM_CLI_FILES_H
#define SPARSUM_CLI_FILES_H

#include "arguments.h"

/* Whether the path is "-". It may be NULL. */
bool is_standard(const char *path);

/* In any case. The path may be NULL. */
bool has_ending(const char *path, const char *ending);

/* Fails unless the outputs can be written and would destroy no input. */
sparsum_status check_files(struct session *run);

#endif
