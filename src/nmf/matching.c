#include "nmf/matching.h"

#include <math.h>
#include <string.h>

/* The Hungarian method (Kuhn, 1955): each line in turn takes the cheapest path to a free place. */
static void assign(const double *gains, int32_t count, int32_t *owners)
{
    double line_prices[MOST_STRIDE] = {0};
    double place_prices[MOST_STRIDE] = {0};
    memset(owners, -1, (size_t)count * sizeof *owners);
    for (int32_t line = 0; line < count; line++) {
        double costs[MOST_STRIDE];
        int32_t before[MOST_STRIDE] = {0};
        bool reached[MOST_STRIDE] = {false};
        for (int32_t at = 0; at < count; at++)
            costs[at] = INFINITY;
        int32_t place = count;
        for (owners[count] = line; owners[place] >= 0;) {
            int32_t from = place;
            int32_t owner = owners[from];
            reached[from] = true;
            for (int32_t at = 0; at < count; at++) {
                double cost = -gains[(int64_t)owner * count + at] - line_prices[owner] - place_prices[at];
                if (!reached[at] && cost < costs[at]) {
                    costs[at] = cost;
                    before[at] = from;
                }
                if (!reached[at] && (place == from || costs[at] < costs[place]))
                    place = at;
            }
            double least = costs[place];
            for (int32_t at = 0; at <= count; at++) {
                if (reached[at]) {
                    line_prices[owners[at]] += least;
                    place_prices[at] -= least;
                } else {
                    costs[at] -= least;
                }
            }
        }
        for (; place != count; place = before[place])
            owners[place] = owners[before[place]];
    }
}

void add_matched_cosines(const nmf_fit *fit, const float *first, const float *second, double *cosines)
{
    int64_t rank = fit->options.rank;
    double *gains = memset(fit->seen.grams[0], 0, (size_t)(rank * rank) * sizeof *gains);
    double squares[2][MOST_STRIDE] = {0};
    for (int32_t column = 0; column < fit->problem->table.share.own.columns;
         column++, first += fit->stride, second += fit->stride)
        for (int64_t line = 0; line < rank; line++) {
            squares[0][line] += (double)first[line] * first[line];
            squares[1][line] += (double)second[line] * second[line];
            for (int64_t at = 0; first[line] > 0 && at < rank; at++)
                gains[line * rank + at] += (double)first[line] * second[at];
        }
    for (int64_t at = 0; at < rank * rank; at++)
        gains[at] = gains[at] > 0 ? gains[at] / sqrt(squares[0][at / rank] * squares[1][at % rank]) : 0;
    int32_t owners[MOST_STRIDE];
    assign(gains, (int32_t)rank, owners);
    for (int64_t place = 0; place < rank; place++)
        cosines[owners[place]] += gains[owners[place] * rank + place];
}
