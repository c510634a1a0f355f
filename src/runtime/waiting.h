/* Waiting for a pipe, a socket or a terminal, in a way that cancelling the context ends. */
#pragma once

#include "runtime/context.h"

/* Returns when poll finds one of the `events`, or an error, on the descriptor. */
sparsum_status wait_until_ready(sparsum_context *context, int descriptor, short events);

/* For what cannot be polled: sleeps for a moment before the next try. */
sparsum_status wait_a_moment(sparsum_context *context);
