/* Householder reflections make the matrix tridiagonal, and QR steps with Wilkinson's shift diagonal (Golub
 * and Van Loan, section 8.3). All work runs along lines. */
#include "kernels/eigen.h"

#include <string.h>

static double dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t at = 0; at < count; at++)
        sum += a[at] * b[at];
    return sum;
}

static void add_multiple(double *to, const double *from, double share, int64_t count)
{
    for (int64_t at = 0; at < count; at++)
        to[at] += share * from[at];
}

/* Clears the line beyond its first number after the diagonal, and returns that number. */
static double reflect(double *matrix, int64_t size, int64_t stride, int64_t line, double *axes)
{
    int64_t count = size - line - 1;
    double *mirror = matrix + line * (stride + 1) + 1;
    double *rest = mirror + stride;
    double kept = -copysign(sqrt(dot(mirror, mirror, count)), mirror[0]);
    mirror[0] -= kept;
    double half = dot(mirror, mirror, count) / 2;
    if (half < DBL_MIN)
        return kept;
    double image[MOST_STRIDE];
    for (int64_t at = 0; at < count; at++)
        image[at] = dot(rest + at * stride, mirror, count) / half;
    add_multiple(image, mirror, -dot(image, mirror, count) / (2 * half), count);
    for (int64_t at = 0; at < count; at++) {
        add_multiple(rest + at * stride, image, -mirror[at], count);
        add_multiple(rest + at * stride, mirror, -image[at], count);
    }
    memset(image, 0, sizeof image);
    for (int64_t at = 0; at < count; at++)
        add_multiple(image, axes + (line + 1 + at) * stride, mirror[at] / half, size);
    for (int64_t at = 0; at < count; at++)
        add_multiple(axes + (line + 1 + at) * stride, image, -mirror[at], size);
    return kept;
}

/* One step on the part from `first` to `last`: rotations chase a bulge down the diagonal. */
static void chase(double *values, double *beside, int64_t first, int64_t last, double *axes, int64_t size,
                  int64_t stride)
{
    double gap = (values[last - 1] - values[last]) / 2;
    double lead = values[first] - values[last] +
                  beside[last - 1] * beside[last - 1] / (gap + copysign(hypot(gap, beside[last - 1]), gap));
    double bulge = beside[first];
    for (int64_t at = first; at < last; at++) {
        double length = hypot(lead, bulge);
        double cosine = length > 0 ? lead / length : 1;
        double sine = length > 0 ? bulge / length : 0;
        double moved = sine * (values[at + 1] - values[at]) + 2 * cosine * beside[at];
        if (at > first)
            beside[at - 1] = length;
        values[at] += sine * moved;
        values[at + 1] -= sine * moved;
        lead = beside[at] = cosine * moved - beside[at];
        if (at + 1 < last) {
            bulge = sine * beside[at + 1];
            beside[at + 1] *= cosine;
        }
        for (double *own = axes + at * stride, *end = own + size; own < end; own++) {
            double old = own[0];
            own[0] = cosine * old + sine * own[stride];
            own[stride] = cosine * own[stride] - sine * old;
        }
    }
}

void eigen_solve(workspace *work, double *matrix, int32_t size, int64_t stride, double *values, double *axes)
{
    double beside[MOST_STRIDE] = {0};
    double negligible = 0;
    for (int64_t at = 0; at < size * stride; at++)
        axes[at] = at % (stride + 1) == 0;
    for (int64_t line = 0; line < size && context_goes_on(work->context, "starting", -1); line++) {
        values[line] = matrix[line * (stride + 1)];
        beside[line] = line + 1 < size ? reflect(matrix, size, stride, line, axes) : 0;
        negligible = fmax(negligible, DBL_EPSILON * (fabs(values[line]) + fabs(beside[line])));
    }
    /* An eigenvalue takes two or three steps. */
    for (int64_t last = size - 1, steps = 0;
         last > 0 && steps < 30LL * size && context_goes_on(work->context, "starting", -1); steps++) {
        int64_t first = last;
        while (first > 0 && fabs(beside[first - 1]) > negligible)
            first--;
        if (first == last)
            last--;
        else
            chase(values, beside, first, last, axes, size, stride);
    }
}
