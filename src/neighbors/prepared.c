#include "neighbors/prepared.h"

#include <math.h>

enum { THREAD_FLOATS = 1 << 16, SAMPLED_VECTORS = 1 << 14 };

static int threads_for(const arena *host, const nearest_request *asked)
{
    return context_threads(host->context, (int64_t)asked->count * asked->width, THREAD_FLOATS);
}

static bool is_allowed(const nearest_request *asked, int64_t number)
{
    return !asked->allowed || asked->allowed[number];
}

/* The product's error follows the norms, which are least around the mean; that of a sample will do. */
static void find_means(const nearest_request *asked, double *means, prepared_vectors *made)
{
    int64_t width = asked->width;
    int64_t count = smaller(asked->count, SAMPLED_VECTORS);
    double *spreads = means + width;
    for (int64_t sample = 0; sample < count; sample++)
        for (int64_t at = 0; at < width; at++)
            means[at] += asked->vectors[sample * asked->count / count * width + at] * (1.0 / (double)count);
    for (int64_t sample = 0; sample < count; sample++)
        for (int64_t at = 0; at < width; at++)
            spreads[at] += fabs(asked->vectors[sample * asked->count / count * width + at] - means[at]);
    for (int32_t at = 0; at < width; at++)
        made->widest = spreads[at] > spreads[made->widest] ? at : made->widest;
}

/* The scale keeps the product from overflowing. */
static void move_to_origin(arena *host, const nearest_request *asked, prepared_vectors *made)
{
    int64_t width = asked->width;
    double *means = arena_take(host, 2 * width, sizeof *means);
    if (!means)
        return;
    find_means(asked, means, made);
    double farthest = 0;
    PARALLEL_FOR(threads_for(host, asked), reduction(max : farthest))
    for (int64_t number = 0; number < asked->count; number++)
        for (int64_t at = 0; at < width; at++) {
            double apart = fabs(asked->vectors[number * width + at] - means[at]);
            farthest = apart > farthest ? apart : farthest;
        }
    made->scale = farthest > 0 ? 0x1p14 / farthest : 1;
    PARALLEL_FOR(threads_for(host, asked))
    for (int64_t number = 0; number < asked->count; number++) {
        float *moved = made->side.vectors + number * width;
        double squares = 0;
        for (int64_t at = 0; at < width; at++) {
            moved[at] = (float)((asked->vectors[number * width + at] - means[at]) * made->scale);
            squares += (double)moved[at] * moved[at];
        }
        made->side.biases[number] = is_allowed(asked, number) ? (float)(-squares / 2) : -INFINITY;
    }
}

static void make_units(arena *host, const nearest_request *asked, prepared_vectors *made)
{
    int64_t width = asked->width;
    if (!(made->norms = arena_take(host, asked->count, sizeof *made->norms)))
        return;
    int negative = 0;
    PARALLEL_FOR(threads_for(host, asked), reduction(| : negative))
    for (int64_t number = 0; number < asked->count; number++) {
        const float *vector = asked->vectors + number * width;
        double squares = 0;
        for (int64_t at = 0; at < width; at++) {
            squares += (double)vector[at] * vector[at];
            negative |= vector[at] < 0;
        }
        made->norms[number] = squares > 0 ? sqrt(squares) : 1;
        double scale = 1 / made->norms[number];
        for (int64_t at = 0; at < width; at++)
            made->side.vectors[number * width + at] = (float)(vector[at] * scale);
        made->side.biases[number] = squares > 0 && is_allowed(asked, number) ? 0 : -INFINITY;
    }
    made->noise = negative ? 0x1p-22F : 0;
}

prepared_vectors prepare_vectors(arena *host, const nearest_request *asked)
{
    prepared_vectors made = {.side = {asked->count,
                                      arena_take(host, (int64_t)asked->count * asked->width, sizeof(float)),
                                      arena_take(host, asked->count, sizeof(float))}};
    if (asked->by_cosine)
        make_units(host, asked, &made);
    else
        move_to_origin(host, asked, &made);
    return made;
}
