/* The list of devices. */
#include <stdio.h>

#include "base/portable.h"
#include "base/system.h"
#include "runtime/gpu.h"
#include "runtime/listing.h"

static void add_device(listing *devices, const char *device, const char *name, int processors,
                       uint64_t memory, uint64_t available)
{
    listing_add(devices, device);
    listing_add(devices, name);
    listing_add_integer(devices, processors);
    listing_add_integer(devices, (int64_t)memory);
    listing_add_integer(devices, (int64_t)available);
}

sparsum_status sparsum_devices(sparsum_context *context, sparsum_result **result, sparsum_error *error)
{
    static const char *const names[] = {"device", "name", "processors", "memory", "available"};
    if (!context || !result)
        return fail_null(error);
    *result = NULL;
    call own = call_begin(context, PHASE_IDLE, error);
    listing devices = {.context = context};
    add_device(&devices, "cpu", isa_name(context->isa), context->threads, system_total_memory(),
               system_available_memory());
    for (int number = 0, count = gpu_count(); number < count; number++) {
        gpu_card card;
        if (gpu_describe(number, &card, NULL) != SPARSUM_OK)
            continue;
        /* A card too full to start on has nothing available. */
        sparsum_context probe = {.gpu_number = number};
        uint64_t available = gpu_available_memory(context_renew(&probe));
        gpu_stop(&probe);
        char label[32];
        snprintf(label, sizeof label, "cuda:%d", number);
        add_device(&devices, label, card.name, card.multiprocessors, card.total_bytes, available);
    }
    sparsum_context probe = {.any_gpu = true};
    gpu_pick(context_renew(&probe), &(gpu_card){0});
    snprintf(context->device_reason, sizeof context->device_reason, "%.255s", probe.failure.message);
    listing_finish(&devices, names, COUNT_OF(names), result);
    return call_end(own);
}
