/* The machine's cards, and the choice of one. Asking about a card opens no context on it. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>

#include "base/portable.h"
#include "base/system.h"
#include "runtime/architectures.h"
#include "runtime/gpu.h"

enum { OLDEST_ARCHITECTURE = 75 };

int gpu_count(void)
{
    int count = 0;
    return gpu_check(cudaGetDeviceCount(&count), "starting", NULL) == SPARSUM_OK ? count : 0;
}

sparsum_status gpu_describe(int number, gpu_card *card, sparsum_error *error)
{
    struct cudaDeviceProp properties;
    int mode = cudaComputeModeDefault;
    sparsum_status status = UNTIL_FAILURE(
        gpu_check(cudaGetDeviceProperties(&properties, number), "starting", error),
        gpu_check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, number), "starting", error));
    if (status != SPARSUM_OK)
        return status;
    int capability = 10 * properties.major + properties.minor;
    if (capability < OLDEST_ARCHITECTURE)
        return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: %s is older than compute capability 7.5",
                    properties.name);
    if (!architectures_cover(BUILT_FOR, capability))
        return fail(error, SPARSUM_DEVICE_FAILED,
                    "no usable GPU: this build has no code for %s; build it with -DSPARSUM_ARCHITECTURES=%d",
                    properties.name, capability);
    if (mode == cudaComputeModeProhibited)
        return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: the compute mode of %s prohibits its use",
                    properties.name);
    snprintf(card->name, sizeof card->name, "%s", properties.name);
    card->multiprocessors = properties.multiProcessorCount;
    card->shared_bytes = (int)properties.sharedMemPerBlockOptin;
    card->total_bytes = properties.totalGlobalMem;
    memcpy(card->uuid, properties.uuid.bytes, sizeof card->uuid);
    return SPARSUM_OK;
}

/* A driver runs any program of its own major version of CUDA, or an earlier one. */
static sparsum_status refuse_driver(sparsum_error *error)
{
    enum { MAJOR = CUDART_VERSION / 1000, FIRST_DRIVER = MAJOR == 11 ? 450 : MAJOR == 12 ? 525 : 580 };
    int found = 0;
    if (cudaDriverGetVersion(&found) != cudaSuccess || found == 0)
        return fail(error, SPARSUM_DEVICE_FAILED,
                    "no usable GPU: there is no NVIDIA driver; this build needs version %d or later",
                    FIRST_DRIVER);
    return fail(error, SPARSUM_DEVICE_FAILED,
                "no usable GPU: the NVIDIA driver is for CUDA %d.%d; this build needs one for CUDA %d, "
                "version %d or later",
                found / 1000, found % 1000 / 10, MAJOR, FIRST_DRIVER);
}

static sparsum_status count_cards(int *count, sparsum_error *error)
{
    cudaError_t code = cudaGetDeviceCount(count);
    cudaGetLastError();
    if (code == cudaErrorInitializationError && system_forked())
        return fail(error, SPARSUM_DEVICE_FAILED, GPU_FORKED);
    if (code == cudaErrorInsufficientDriver)
        return refuse_driver(error);
    if (code != cudaSuccess)
        return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: %s", cudaGetErrorString(code));
    return SPARSUM_OK;
}

/* The usable card at this place, counting round and round; or else the first card, which can say why not. */
static int usable_card(int place, int count)
{
    int usable[MOST_GPUS] = {0};
    int found = 0;
    for (int number = 0; number < count && found <= place && found < MOST_GPUS; number++) {
        gpu_card card;
        if (gpu_describe(number, &card, NULL) == SPARSUM_OK)
            usable[found++] = number;
    }
    return usable[found ? place % found : 0];
}

sparsum_status gpu_pick(sparsum_context *context, gpu_card *card)
{
    int count = 0;
    phase before = context_enter(context, PHASE_START); /* the driver starts at its first call */
    sparsum_status status = count_cards(&count, context->error);
    if (status == SPARSUM_OK && context->any_gpu)
        context->gpu_number = usable_card(context->gpu_number, count);
    context_enter(context, before);
    if (status != SPARSUM_OK)
        return status;
    context->any_gpu = false;
    if (context->gpu_number >= count)
        return fail(context->error, SPARSUM_DEVICE_FAILED,
                    "no usable GPU: there is no cuda:%d, as `sparsum devices` shows", context->gpu_number);
    status = gpu_describe(context->gpu_number, card, context->error);
    card->shared_bytes = (int)smaller(card->shared_bytes, context->shared_bytes);
    return status;
}
