#include "runtime/waiting.h"

#include <errno.h>
#include <poll.h>

enum { MOMENT_MILLISECONDS = 20 };

sparsum_status wait_until_ready(sparsum_context *context, int descriptor, short events)
{
    for (;;) {
        int ready = poll(&(struct pollfd){.fd = descriptor, .events = events}, 1, MOMENT_MILLISECONDS);
        bool over = ready > 0 || (ready < 0 && errno != EINTR);
        sparsum_status status = context_check(context);
        if (over || status != SPARSUM_OK)
            return status;
    }
}

sparsum_status wait_a_moment(sparsum_context *context)
{
    poll(NULL, 0, MOMENT_MILLISECONDS);
    return context_check(context);
}
