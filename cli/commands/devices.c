#include "session.h"

static sparsum_status run_devices(session *run)
{
    return UNTIL_FAILURE(sparsum_devices(run->context, &run->result, &run->error), session_write_result(run));
}

const command devices_command = {
    .name = "devices",
    .place = 430,
    .usage = "",
    .does = PRINTS,
    .summary = "list the CPU and the usable GPUs",
    .description =
        "Lists what --device can name: the CPU, with its instruction set and threads, and each usable\n"
        "NVIDIA GPU, with its multiprocessors. Memory is in bytes.",
    .example = "  sparsum devices",
    .run = run_devices};
