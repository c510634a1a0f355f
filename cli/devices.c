#include "session.h"

static sparsum_status run_devices(session *run)
{
    sparsum_status status = sparsum_devices(run->context, &run->result, &run->error);
    return status == SPARSUM_OK ? session_write_result(run) : status;
}

const command DEVICES_COMMAND = {
    .name = "devices",
    .usage = "",
    .option_sets = FOR_RUNNING | FOR_PRINTING,
    .summary = "list the CPU and the usable GPUs",
    .description =
        "Lists what --device can name: the CPU, with its instruction set and threads, and each usable\n"
        "NVIDIA GPU, with its multiprocessors. Memory is in bytes.",
    .example = "  sparsum devices",
    .run = run_devices};
