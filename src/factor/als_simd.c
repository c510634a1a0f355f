/* ALS on the CPU. The other side's block is packed so that an entry costs few cache lines. A row's Gram
 * matrix grows in register tiles, a run of entries at a time, while the next run is fetched. For a few rounds
 * of conjugate gradients it is cheaper not to form it (als_passes.h). */
#include "base/memory.h"
#include "factor/als_exact.h"
#include "factor/als_passes.h"

enum { TILE_LINES = LANES == 16 ? 8 : 4, TILE_VECTORS = 3, THREAD_WORK = 1 << 18 };

/* A packed row has the block's floats, then its variances in 16 bits, then the bias. A vector that is read
 * past one of those parts has lanes that mean nothing. */
typedef struct packed_side {
    char *rows;
    int64_t row_bytes, bias_place;
    floats *gram; /* of the shared Gram matrix: for each dimension, a line of its products with the block's,
 and then the block's diagonal */
} packed_side;

static packed_side lay_out(int64_t width, bool uncertain, bool bias)
{
    int64_t place = width * (uncertain ? 6 : 4);
    return (packed_side){.row_bytes = divide_up(place + (bias ? 4 : 0), CACHE_LINE) * CACHE_LINE,
                         .bias_place = place};
}

static void prepare(als_device *device, int64_t most_rows, int32_t width, int32_t stride, bool uncertain)
{
    arena *memory = &device->work.memory;
    packed_side packed = {
        .rows = arena_take(memory, most_rows + 1, (size_t)lay_out(width, uncertain, true).row_bytes),
        .gram = arena_take(memory, stride + 1, ALS_BLOCK * sizeof(float))};
    device->state = memory_copy(&packed, sizeof packed, memory->context->error);
}

static void weigh(als_device *device, const block *cells, float median, float *to)
{
    PARALLEL_FOR(context_threads(device->work.context, cells->entries, THREAD_WORK / 16))
    for (int32_t at = 0; at < cells->entries; at++)
        to[at] = als_weight(cells->values[at], median);
}

static int threads_for(const als_device *device, const als_step *step)
{
    return context_threads(device->work.context, (int64_t)step->own.cells.entries * step->width, THREAD_WORK);
}

/* One product over the dimensions of both ranges, with the row's vector negated in those that are removed. */
static void shift_row(const als_step *step, als_shift how, int64_t row)
{
    enum { AHEAD = 2 * QUAD_LANES };
    const block *cells = &step->own.cells;
    int64_t stride = step->own.vectors.stride;
    int32_t begin = how.added[0] & -LANES;
    int32_t end = (int32_t)divide_up(larger(how.added[1], how.removed[1]), LANES) * LANES;
    float own[MOST_STRIDE];
    for (int32_t at = begin; at < end; at++)
        own[at] = step->own.vectors.values[row * stride + at] *
                  (float)((at >= how.added[0] && at < how.added[1]) -
                          (at >= how.removed[0] && at < how.removed[1]));
    for (int64_t first = cells->offsets[row], last = cells->offsets[row + 1] - 1; first <= last;
         first += QUAD_LANES) {
        const float *others[QUAD_LANES];
        const float *later[QUAD_LANES];
        for (int next = 0; next < QUAD_LANES; next++) {
            others[next] = step->other.vectors.values + cells->indices[smaller(first + next, last)] * stride;
            later[next] = step->other.vectors.values +
                          cells->indices[smaller(first + next + AHEAD, cells->entries - 1)] * stride;
        }
        floats products[QUAD_LANES] = {0};
        for (int32_t at = begin; at < end; at += LANES)
#pragma GCC unroll 4
            for (int next = 0; next < QUAD_LANES; next++) {
                __builtin_prefetch(later[next] + at);
                products[next] += simd_load(others[next] + at) * simd_load(own + at);
            }
        float_quad sums = simd_sum_each(products);
        for (int64_t at = first; at <= smaller(first + QUAD_LANES - 1, last); at++)
            step->outside[at] = (how.fresh ? 0 : step->outside[at]) + sums[at - first];
    }
}

static void shift(als_device *device, const als_step *step, als_shift how)
{
    PARALLEL_FOR(threads_for(device, step), schedule(dynamic, 16))
    for (int64_t row = 0; row < step->own.cells.rows; row++) {
        unsigned mode = simd_flush_denormals();
        if (!context_cancelled(device->work.context))
            shift_row(step, how, row);
        simd_restore_mode(mode);
    }
}

static packed_side pack(const als_device *device, const als_step *step)
{
    const packed_side *room = device->state;
    packed_side packed = lay_out(step->width, step->uncertain, step->bias);
    int64_t stride = step->other.vectors.stride;
    packed.rows = room->rows;
    packed.gram = room->gram;
    if (device->packed)
        return packed;
    PARALLEL_FOR(context_threads(device->work.context, step->other.vectors.count * stride, THREAD_WORK))
    for (int64_t row = 0; row < step->other.vectors.count; row++) {
        char *to = packed.rows + row * packed.row_bytes;
        uint16_t variances[ALS_BLOCK];
        memcpy(to, step->other.vectors.values + row * stride + step->first,
               (size_t)step->width * sizeof(float));
        for (int32_t at = 0; step->uncertain && at < step->width; at++)
            variances[at] = als_short_variance(step->other.variances[row * stride + step->first + at]);
        if (step->uncertain)
            memcpy(to + step->width * sizeof(float), variances, (size_t)step->width * sizeof *variances);
        if (step->bias)
            memcpy(to + packed.bias_place, step->other.biases + row, sizeof(float));
    }
    for (int64_t line = 0; step->gram && line < stride; line++)
        for (int32_t at = 0; at < ALS_BLOCK; at++)
            packed.gram[line * VECTORS + at / LANES][at % LANES] =
                at < step->width ? (float)step->gram[line * stride + step->first + at] : 0;
    for (int32_t at = 0; step->gram && at < ALS_BLOCK; at++)
        packed.gram[stride * VECTORS + at / LANES][at % LANES] =
            at < step->width ? (float)step->gram[(step->first + at) * (stride + 1)] : 0;
    return packed;
}

typedef struct row_system {
    floats matrix[ALS_BLOCK][VECTORS];
    floats right[VECTORS], others[VECTORS], variances[VECTORS];
    floats squares[VECTORS]; /* the diagonal */
} row_system;

typedef struct entry_run {
    int32_t count;
    const float *rows[RUN];
    const char *later[RUN]; /* to be fetched */
    float weights[RUN], targets[RUN];
} entry_run;

ALWAYS_INLINE void add_tile(const entry_run *run, int64_t line, int64_t first, int vectors, bool weighted,
                            int64_t fetched, row_system *system)
{
    floats sums[TILE_LINES][TILE_VECTORS];
#pragma GCC unroll 24
    for (int at = 0; at < TILE_LINES * vectors; at++)
        sums[at / vectors][at % vectors] = (floats){0};
    for (int32_t entry = 0; entry < run->count; entry++) {
        const float *row = run->rows[entry] + first * LANES;
        const float *lines = run->rows[entry] + line;
        __asm__("" : "+r"(row), "+r"(lines)); /* or each load gets an index register of its own */
        floats values[TILE_VECTORS];
        __builtin_prefetch(run->later[entry] + fetched);
#pragma GCC unroll 3
        for (int at = 0; at < vectors; at++)
            values[at] = simd_load(row + (int64_t)at * LANES) * (weighted ? run->weights[entry] : 1);
#pragma GCC unroll 24
        for (int at = 0; at < TILE_LINES * vectors; at++)
            sums[at / vectors][at % vectors] += values[at % vectors] * lines[at / vectors];
    }
#pragma GCC unroll 24
    for (int at = 0; at < TILE_LINES * vectors; at++)
        system->matrix[line + at / vectors][first + at % vectors] += sums[at / vectors][at % vectors];
}

/* Implicit entries have weights, and no bias and no variances. */
typedef enum entry_kind { PLAIN, UNCERTAIN, WEIGHTED } entry_kind;

ALWAYS_INLINE void add_sums(const entry_run *run, int32_t first, int vectors, entry_kind kind, int32_t width,
                            const int64_t fetched[2], row_system *system)
{
    floats sums[4][TILE_VECTORS] = {0};
    for (int32_t entry = 0; entry < run->count; entry++) {
        __builtin_prefetch(run->later[entry] + fetched[0]);
        __builtin_prefetch(run->later[entry] + fetched[1]);
#pragma GCC unroll 3
        for (int at = 0; at < vectors; at++) {
            int64_t place = (int64_t)(first + at) * LANES;
            floats values = simd_load(run->rows[entry] + place);
            sums[0][at] += values * run->targets[entry];
            sums[3][at] += values * (kind == WEIGHTED ? values * run->weights[entry] : values);
            if (kind != WEIGHTED)
                sums[1][at] += values;
            if (kind == UNCERTAIN)
                sums[2][at] += simd_load_halves((const uint16_t *)(run->rows[entry] + width) + place);
        }
    }
#pragma GCC unroll 3
    for (int at = 0; at < vectors; at++) {
        system->right[first + at] += sums[0][at];
        system->others[first + at] += sums[1][at];
        system->variances[first + at] += sums[2][at];
        system->squares[first + at] += sums[3][at];
    }
}

/* Four are taken as two and two. */
static int tile_vectors(int64_t left)
{
    return left == TILE_VECTORS + 1 ? 2 : (int)smaller(left, TILE_VECTORS);
}

/* Only the vectors up to the diagonal. The cache lines of the next rows are fetched evenly over the work. */
ALWAYS_INLINE void add_tiles(const entry_run *run, int64_t width, int64_t row_bytes, bool weighted,
                             row_system *system)
{
    for (int64_t line = 0; line < width; line += TILE_LINES) {
        int64_t fetched = (uint32_t)(line * line * row_bytes) / (uint32_t)(width * width) & -CACHE_LINE;
        for (int64_t first = 0, count; first <= line / LANES; first += count) {
            count = tile_vectors(line / LANES + 1 - first);
            if (count == 3)
                add_tile(run, line, first, 3, weighted, fetched, system);
            else if (count == 2)
                add_tile(run, line, first, 2, weighted, fetched, system);
            else
                add_tile(run, line, first, 1, weighted, fetched, system);
        }
    }
}

ALWAYS_INLINE void add_all_sums(const entry_run *run, int32_t width, int64_t row_bytes, entry_kind kind,
                                row_system *system)
{
    int32_t vectors = (int32_t)divide_up(width, LANES);
    int64_t last = row_bytes - CACHE_LINE;
    int64_t next = 0;
    for (int32_t first = 0, count; first < vectors; first += count, next += 2LL * CACHE_LINE) {
        const int64_t fetched[2] = {smaller(next, last), smaller(next + CACHE_LINE, last)};
        count = tile_vectors(vectors - first);
        if (count == 3)
            add_sums(run, first, 3, kind, width, fetched, system);
        else if (count == 2)
            add_sums(run, first, 2, kind, width, fetched, system);
        else
            add_sums(run, first, 1, kind, width, fetched, system);
    }
}

static void add_run(const als_step *step, const entry_run *run, int64_t row_bytes, bool formed,
                    row_system *system)
{
    if (formed && step->gram)
        add_tiles(run, step->width, row_bytes, true, system);
    else if (formed)
        add_tiles(run, step->width, row_bytes, false, system);
    if (step->gram)
        add_all_sums(run, step->width, row_bytes, WEIGHTED, system);
    else if (step->uncertain)
        add_all_sums(run, step->width, row_bytes, UNCERTAIN, system);
    else
        add_all_sums(run, step->width, row_bytes, PLAIN, system);
}

ALWAYS_INLINE void find_terms(const als_step *step, int64_t first, const float *biases, float root_unit,
                              entry_run *run, row_sums *sums)
{
    static const float NOTHING_OUTSIDE[RUN] = {0};
    const float *values = step->own.cells.values + first;
    const float *outside = step->outside ? step->outside + first : NOTHING_OUTSIDE;
    float targets = 0;
    float errors = 0;
#pragma omp simd reduction(+ : targets, errors)
    for (int32_t at = 0; at < run->count; at++) {
        entry_terms terms = als_terms(step, values[at], biases[at], outside[at], root_unit);
        run->weights[at] = terms.weight;
        targets += run->targets[at] = terms.target;
        errors += terms.error;
    }
    sums->targets += targets;
    sums->errors += errors;
}

static void add_entries(const als_step *given, const packed_side *packed, int64_t row, bool formed,
                        row_system *system, row_sums *sums)
{
    const als_step step = *given;
    const block *cells = &step.own.cells;
    float root_unit = (float)(1 / sqrt(step.unit));
    for (int64_t first = cells->offsets[row], end = cells->offsets[row + 1]; first < end; first += RUN) {
        entry_run run;
        float biases[RUN];
        run.count = (int32_t)smaller(RUN, end - first);
        for (int32_t at = 0; at < run.count; at++) {
            const char *other = packed->rows + cells->indices[first + at] * packed->row_bytes;
            run.rows[at] = (const float *)other;
            run.later[at] = packed->rows +
                            cells->indices[smaller(first + at + RUN, cells->entries - 1)] * packed->row_bytes;
            biases[at] = step.bias ? *(const float *)(other + packed->bias_place) : 0;
        }
        if (step.gram) /* in each copy the compiler knows the case, and can use vectors */
            find_terms(&step, first, biases, root_unit, &run, sums);
        else
            find_terms(&(als_step){.own = step.own, .values = step.values, .outside = step.outside}, first,
                       biases, root_unit, &run, sums);
        add_run(&step, &run, packed->row_bytes, formed, system);
    }
}

static float dot(const floats *a, const floats *b, int32_t vectors)
{
    floats sum = {0};
    for (int32_t at = 0; at < vectors; at++)
        sum += a[at] * b[at];
    return simd_sum(sum);
}

/* Adds `share` times the sum of lines times their numbers. */
static void add_lines(const floats *lines, const float *numbers, int32_t count, int32_t vectors, float share,
                      floats *to)
{
    for (int32_t vector = 0; vector < vectors; vector++) {
        floats sums[OCTET] = {0};
        for (int32_t line = 0; line < count; line += OCTET)
#pragma GCC unroll 8
            for (int at = 0; at < OCTET; at++)
                sums[at] += lines[(line + at) * VECTORS + vector] * numbers[line + at];
        to[vector] += share * (((sums[0] + sums[1]) + (sums[2] + sums[3])) +
                               ((sums[4] + sums[5]) + (sums[6] + sums[7])));
    }
}

typedef struct row_solver {
    int32_t width, vectors;
    const floats *matrix;       /* the row's, or else the shared Gram matrix, or NULL */
    const row_entries *entries; /* NULL if the matrix has them */
    float share;
    integers last; /* the lanes of the last vector that count */
    floats added[VECTORS], rates[VECTORS];
    floats solution[VECTORS], residual[VECTORS];
} row_solver;

static void apply(const row_system *system, const row_solver *solver, const floats *vector, floats *to)
{
    float explained = dot(system->others, vector, solver->vectors) * solver->share;
    for (int32_t at = 0; at < solver->vectors; at++)
        to[at] = solver->added[at] * vector[at] - system->others[at] * explained;
    if (solver->matrix)
        add_lines(solver->matrix, (const float *)vector, solver->width, solver->vectors, 1, to);
    if (solver->entries)
        pass_over(solver->entries, solver->width, vector, to);
    to[solver->vectors - 1] = simd_where(solver->last, to[solver->vectors - 1]);
}

/* Conjugate gradients, with the diagonal as preconditioner. */
static void descend(const row_system *system, row_solver *solver, int32_t rounds)
{
    int32_t vectors = solver->vectors;
    floats direction[VECTORS] = {0};
    floats image[VECTORS] = {0};
    apply(system, solver, solver->solution, image);
    for (int32_t at = 0; at < vectors; at++) {
        solver->residual[at] = system->right[at] - image[at];
        image[at] = system->right[at] * solver->rates[at];
    }
    float enough = ALS_SETTLED * dot(image, system->right, vectors);
    float before = INFINITY;
    for (int32_t round = 0; round < rounds; round++) {
        for (int32_t at = 0; at < vectors; at++)
            image[at] = solver->residual[at] * solver->rates[at];
        float left = dot(image, solver->residual, vectors);
        if (left <= enough)
            return;
        for (int32_t at = 0; at < vectors; at++)
            direction[at] = image[at] + direction[at] * (left / before);
        apply(system, solver, direction, image);
        float curvature = dot(direction, image, vectors);
        if (curvature <= 0)
            return;
        for (int32_t at = 0; at < vectors; at++) {
            solver->solution[at] += direction[at] * (left / curvature);
            solver->residual[at] -= image[at] * (left / curvature);
        }
        before = left;
    }
}

static void start_system(const als_step *step, const packed_side *packed, const float *own, bool formed,
                         row_system *system)
{
    size_t bytes = formed ? (size_t)step->width * sizeof *system->matrix : 0;
    int32_t vectors = (int32_t)divide_up(step->width, LANES);
    int32_t after = step->first + step->width;
    memset(system->right, 0, sizeof *system - sizeof system->matrix);
    if (!step->gram) {
        memset(system->matrix, 0, bytes);
        return;
    }
    memcpy(system->matrix, packed->gram + (int64_t)step->first * VECTORS, bytes);
    memcpy(system->squares, packed->gram + (int64_t)step->own.vectors.stride * VECTORS,
           sizeof system->squares);
    add_lines(packed->gram, own, step->first, vectors, -1, system->right);
    add_lines(packed->gram + (int64_t)after * VECTORS, own + after, step->own.vectors.stride - after, vectors,
              -1, system->right);
}

/* Fills in the upper triangle, four lines at a time. */
static void mirror(row_system *system, int32_t width)
{
    memset(system->matrix + width, 0, (size_t)(-width & (LANES - 1)) * sizeof *system->matrix);
    for (int32_t line = 0; line < width; line += 4)
        for (int32_t vector = line / LANES + 1; vector * LANES < width; vector++) {
            floats quads[4];
            simd_load_columns((const float *)system->matrix[(int64_t)vector * LANES] + line, ALS_BLOCK, LANES,
                              quads);
            for (int lane = 0; lane < 4; lane++)
                system->matrix[line + lane][vector] = quads[lane];
        }
}

static void solve_row(const als_step *step, const packed_side *packed, int64_t row)
{
    row_system system;
    row_sums sums = {.entries = step->own.cells.offsets[row + 1] - step->own.cells.offsets[row]};
    int64_t start = row * step->own.vectors.stride;
    size_t bytes = (size_t)step->width * sizeof(float);
    bool passes = !step->rough && passes_pay(step, sums.entries);
    bool formed = !step->rough && !passes;
    start_system(step, packed, step->own.vectors.values + start, formed, &system);
    add_entries(step, packed, row, formed, &system, &sums);
    if (formed)
        mirror(&system, step->width);
    row_entries entries;
    if (passes)
        list_entries(step, packed->rows, packed->row_bytes, row, &entries);
    const floats *shared = step->gram ? packed->gram + (int64_t)step->first * VECTORS : NULL;

    row_solver solver = {.width = step->width,
                         .vectors = (int32_t)divide_up(step->width, LANES),
                         .matrix = formed ? system.matrix[0] : shared,
                         .entries = passes ? &entries : NULL,
                         .share = (float)als_bias_share(step, sums.entries)};
    floats *seen = system.squares;
    floats variances[VECTORS];
    memcpy(solver.solution, step->own.vectors.values + start + step->first, bytes);
    memcpy(solver.added, step->penalties + step->first, bytes);
    for (int32_t at = 0; at < solver.vectors; at++) {
        integers numbers;
        for (int lane = 0; lane < LANES; lane++)
            numbers[lane] = at * LANES + lane;
        solver.last = numbers < step->width;
        seen[at] = simd_where(solver.last, seen[at]);
        floats others = system.others[at] =
            simd_where(step->bias ? solver.last : (integers){0}, system.others[at]);
        system.right[at] =
            simd_where(solver.last, system.right[at]) - others * (float)(sums.targets * solver.share);
        system.variances[at] = simd_where(solver.last, system.variances[at]);
        solver.added[at] += (float)(step->per_entry * sums.entries) + system.variances[at];
        floats diagonal = seen[at] + solver.added[at];
        floats reduced = diagonal - others * others * solver.share;
        solver.rates[at] = simd_where(reduced > 0, 1 / reduced);
        variances[at] =
            simd_where((diagonal > 0) & (numbers < step->rank - step->first), (float)step->noise / diagonal);
        seen[at] += system.variances[at];
    }
    for (int32_t at = 0; at < solver.vectors && step->rough; at++)
        solver.solution[at] = system.right[at] / (float)(step->per_entry * sums.entries);
    if (!step->rough)
        descend(&system, &solver, step->rounds);

    memcpy(step->own.vectors.values + start + step->first, solver.solution, bytes);
    if (step->own.variances)
        memcpy(step->own.variances + start + step->first, variances, bytes);
    sums.posterior_variance = dot(variances, seen, solver.vectors);
    for (int32_t at = 0; at < solver.vectors; at++) {
        system.right[at] += solver.residual[at] + solver.added[at] * solver.solution[at];
        system.variances[at] *= solver.solution[at];
    }
    sums.others = dot(solver.solution, system.others, solver.vectors);
    sums.explained = dot(solver.solution, system.right, solver.vectors);
    sums.posterior_variance += dot(solver.solution, system.variances, solver.vectors);
    sums.squares = dot(solver.solution, solver.solution, solver.vectors);
    als_finish_row(step, row, &sums);
}

static void solve(als_device *device, const als_step *step)
{
    const block *cells = &step->own.cells;
    packed_side packed = pack(device, step);
    PARALLEL_FOR(threads_for(device, step), schedule(dynamic, 16))
    for (int64_t row = 0; row < cells->rows; row++) {
        if (context_cancelled(device->work.context))
            continue;
        unsigned mode = simd_flush_denormals();
        if (cells->offsets[row] == cells->offsets[row + 1])
            for (int32_t at = 0; at < step->width; at++)
                als_clear(step, row, at);
        else if (step->precision == ALS_DOUBLE)
            SIMD_NAME(als_solve_exactly)(step, row);
        else
            solve_row(step, &packed, row);
        simd_restore_mode(mode);
    }
}

const als_steps SIMD_NAME(als_steps) = {prepare, weigh, shift, solve};
