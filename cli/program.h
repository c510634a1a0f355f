/* The whole command, which sparsum and sparsum-mpi both are. */
#pragma once

#include "sparsum.h"

/* Returns the exit code. `links` is NULL for a process by itself; otherwise rank 0 speaks for all. */
int program_run(int argc, char **argv, const sparsum_collectives *links);
