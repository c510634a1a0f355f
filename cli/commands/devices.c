#include "session.h"

static sparsum_status run_devices(session *run)
{
    sparsum_status status =
        UNTIL_FAILURE(sparsum_devices(run->context, &run->result, &run->error), session_write_result(run));
    const char *reason = sparsum_context_usage(run->context)->device_reason;
    if (status == SPARSUM_OK && *reason)
        console_say(&run->console, "%s", reason);
    return status;
}

const command devices_command = {
    .name = "devices",
    .place = 430,
    .usage = "",
    .does = PRINTS,
    .summary = "list the CPU and the usable GPUs",
    .description =
        "Lists what --device can name: the CPU, with its instruction set and threads, and each usable\n"
        "NVIDIA GPU, with its multiprocessors. Memory is in bytes. Without one, it says why.",
    .example = "  sparsum devices",
    .run = run_devices};
