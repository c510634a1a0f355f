#include "neighbors/duplicates.h"

enum { THREAD_VECTORS = 1 << 15 };

typedef struct copies {
    uint64_t hash;
    int32_t count;
    int32_t last_kept;
} copies;

typedef struct census {
    const search_request *request;
    const vector_facts *facts;
    int32_t vectors;
    copies *table;
    uint64_t mask;
} census;

static bool worth_a_look(const census *all, int32_t vector)
{
    const vector_facts *facts = &all->facts[vector];
    return facts->work >= LEAST_DUPLICATE_WORK && facts->work > (int64_t)all->request->k * facts->length;
}

static copies *copies_of(const census *all, int32_t vector)
{
    uint64_t hash = all->facts[vector].hash;
    uint64_t at = hash & all->mask;
    while (all->table[at].count && all->table[at].hash != hash)
        at = (at + 1) & all->mask;
    all->table[at].hash = hash;
    return &all->table[at];
}

/* Returns the work of the vectors that can go. */
static double count_copies(const census *all)
{
    double saved = 0;
    for (int32_t vector = 0; vector < all->vectors; vector++)
        if (worth_a_look(all, vector)) {
            copies *group = copies_of(all, vector);
            if (group->count++ <= all->request->k)
                group->last_kept = vector;
            else
                saved += (double)all->facts[vector].work;
        }
    return saved;
}

static bool has_entry(const csr *matrix, int32_t row, int32_t column, float value)
{
    int64_t at = csr_find(matrix, row, column);
    return at >= 0 && matrix->values[at] == value;
}

/* Copies the entries of the vectors that stay. False if equal hashes turn out to hide a difference. */
static bool copy_rest(const census *all, const int32_t *duplicates, csr *rest)
{
    const csr *matrix = all->request->matrix;
    bool of_rows = all->request->of == SPARSUM_ROWS;
    for (int32_t row = 0; row < matrix->rows; row++) {
        for (int64_t at = matrix->offsets[row]; at < matrix->offsets[row + 1]; at++) {
            int32_t column = matrix->indices[at];
            int32_t vector = of_rows ? row : column;
            int32_t original = duplicates[vector];
            if (original != vector && (all->facts[original].length != all->facts[vector].length ||
                                       !has_entry(matrix, of_rows ? original : row,
                                                  of_rows ? column : original, matrix->values[at])))
                return false;
            if (vector <= original) {
                rest->indices[rest->entries] = column;
                rest->values[rest->entries++] = matrix->values[at];
            }
        }
        rest->offsets[row + 1] = rest->entries;
    }
    return true;
}

static int32_t *remove_copies(arena *memory, const census *all, csr *rest)
{
    int32_t *found = arena_take(memory, all->vectors, sizeof *found);
    if (!found)
        return NULL;
    int64_t entries = 0;
    for (int32_t vector = 0; vector < all->vectors; vector++) {
        const copies *group = worth_a_look(all, vector) ? copies_of(all, vector) : NULL;
        found[vector] = group && group->count - 1 > all->request->k ? group->last_kept : vector;
        entries += vector <= found[vector] ? all->facts[vector].length : 0;
    }
    *rest = (csr){.rows = all->request->matrix->rows, .columns = all->request->matrix->columns};
    rest->offsets = arena_take(memory, (int64_t)rest->rows + 1, sizeof *rest->offsets);
    rest->indices = arena_take(memory, entries, sizeof *rest->indices);
    rest->values = arena_take(memory, entries, sizeof *rest->values);
    if (!rest->values || !copy_rest(all, found, rest))
        return NULL;
    for (int32_t vector = 0; vector < all->vectors; vector++)
        found[vector] = (int32_t)smaller(found[vector], vector);
    return found;
}

int32_t *duplicates_remove(arena *memory, const search_request *request, const vector_facts *facts, csr *rest)
{
    census all = {.request = request, .facts = facts, .vectors = csr_size(request->matrix, request->of)};
    int64_t looked_at = 0;
    int64_t work = 0;
    PARALLEL_FOR(context_threads(memory->context, all.vectors, THREAD_VECTORS), reduction(+ : looked_at, work))
    for (int32_t vector = 0; vector < all.vectors; vector++) {
        looked_at += worth_a_look(&all, vector);
        work += facts[vector].work;
    }
    if (looked_at == 0)
        return NULL;
    arena scratch = arena_in(memory->context, ON_HOST);
    all.mask = (1ULL << bits_for(looked_at + looked_at / 2 + 1)) - 1;
    all.table = arena_take(&scratch, (int64_t)all.mask + 1, sizeof *all.table);
    int32_t *duplicates =
        all.table && count_copies(&all) > (double)work / 8 ? remove_copies(memory, &all, rest) : NULL;
    arena_release(&scratch);
    return duplicates;
}
