#include "table/records.h"

#include "base/memory.h"
#include "base/portable.h"
#include "runtime/context.h"

enum { SCANNED_TOGETHER = 1 << 12, THREAD_VALUES = 1 << 16, PAGE_BYTES = 4096 };

sparsum_status records_reserve(records *all, int64_t count, bool values, bool times, sparsum_error *error)
{
    for (int axis = 0; axis < 2; axis++)
        memory_reserve(&all->numbers[axis], count, sizeof(int32_t), error);
    if (values)
        memory_reserve(&all->values, count, sizeof(float), error);
    if (times)
        memory_reserve(&all->times, count, sizeof(double), error);
    return all->exact ? memory_reserve(&all->exact, count, sizeof *all->exact, error) : error->status;
}

void records_touch_pages(const records *all, int array, int64_t coming)
{
    void *const arrays[RECORD_ARRAYS] = {all->numbers[SPARSUM_ROWS], all->numbers[SPARSUM_COLUMNS],
                                         all->values, all->times};
    int64_t size = arrays[array] == all->times ? sizeof(double) : sizeof(int32_t);
    for (int64_t at = all->count * size; arrays[array] && at < (all->count + coming) * size; at += PAGE_BYTES)
        ((volatile char *)arrays[array])[at] = 0;
}

bool records_start_unordered(const records *all)
{
    const int32_t *rows = all->numbers[SPARSUM_ROWS];
    for (int64_t at = 1; at < smaller(all->count, THREAD_VALUES); at++)
        if (rows[at] < rows[at - 1])
            return true;
    return false;
}

sparsum_status records_keep_exact(records *all, sparsum_error *error)
{
    return memory_reserve(&all->exact, 1, sizeof *all->exact, error);
}

static void take_cells(records *to, const records *from)
{
    to->count = from->count;
    memcpy((void *)to->numbers, (const void *)from->numbers, sizeof to->numbers);
    to->values = from->values;
    to->times = from->times;
    to->exact = from->exact;
}

void records_swap_cells(records *first, records *second)
{
    records before = *first;
    take_cells(first, second);
    take_cells(second, &before);
}

sparsum_status records_renumber_rows(records *all, const int32_t *numbers, sparsum_error *error)
{
    uint64_t *kept = memory_new((all->count + all->dropped) / 64 + 1, sizeof *kept, error);
    if (!kept)
        return error->status;
    int64_t count = 0;
    for (int64_t at = 0, input_record = -1; at < all->count; at++) {
        input_record = records_next_kept(all, input_record);
        int32_t row = numbers[all->numbers[SPARSUM_ROWS][at]];
        if (row < 0)
            continue;
        kept[input_record / 64] |= 1ULL << input_record % 64;
        records_copy(all, at, all, count);
        all->numbers[SPARSUM_ROWS][count++] = row;
    }
    memory_free(all->kept);
    all->kept = kept;
    all->dropped += all->count - count;
    all->count = all->sifted = count;
    return SPARSUM_OK;
}

sparsum_status records_mark(records *all, line_mark mark, sparsum_error *error)
{
    if (records_input_line(all, mark.record) == mark.line)
        return SPARSUM_OK;
    if (memory_reserve(&all->marks, all->mark_count + 1, sizeof mark, error) == SPARSUM_OK)
        all->marks[all->mark_count++] = mark;
    return error->status;
}

int64_t records_first_outside(const sparsum_context *context, const records *all, float lowest, float highest)
{
    const float *values = all->values;
    int64_t count = values ? all->count : 0;
    int64_t first = count;
    PARALLEL_FOR(context_threads(context, count, THREAD_VALUES), reduction(min : first))
    for (int64_t begin = 0; begin < count; begin += SCANNED_TOGETHER) {
        int any = 0;
        for (int64_t at = begin, end = smaller(begin + SCANNED_TOGETHER, count); at < end; at++)
            any |= (values[at] < lowest) | (values[at] > highest);
        first = any ? smaller(first, begin) : first;
    }
    while (first < count && values[first] >= lowest && values[first] <= highest)
        first++;
    return first < count ? first : -1;
}

static int64_t original_of(const records *all, int64_t record)
{
    for (int64_t original = 0, mirror = all->mirrored_from; original < all->mirrored_from; original++)
        if (all->numbers[SPARSUM_ROWS][original] != all->numbers[SPARSUM_COLUMNS][original] &&
            mirror++ == record)
            return original;
    return record;
}

int64_t records_next_kept(const records *all, int64_t input_record)
{
    do
        input_record++;
    while (all->kept && !(all->kept[input_record / 64] >> input_record % 64 & 1));
    return input_record;
}

int64_t records_line(const records *all, int64_t record)
{
    int64_t original = original_of(all, record);
    int64_t input_record = all->kept ? -1 : original;
    for (int64_t at = 0; all->kept && at <= original; at++)
        input_record = records_next_kept(all, input_record);
    return records_input_line(all, input_record);
}

int64_t records_input_line(const records *all, int64_t input_record)
{
    for (int64_t index = all->mark_count - 1; index >= 0; index--)
        if (all->marks[index].record <= input_record)
            return all->marks[index].line + (input_record - all->marks[index].record);
    return 0;
}

void records_first_lines(const records *all, sparsum_axis axis, int32_t ids, int64_t *lines)
{
    memset(lines, 0, (size_t)ids * sizeof *lines);
    int64_t count = all->mirrored_from ? all->mirrored_from : all->count;
    for (int64_t at = 0, record = -1, next_mark = 0, found = 0; at < count && found < ids; at++) {
        record = records_next_kept(all, record);
        while (next_mark < all->mark_count && all->marks[next_mark].record <= record)
            next_mark++;
        int64_t *line = &lines[all->numbers[axis][at]];
        if (*line == 0 && next_mark > 0) {
            *line = all->marks[next_mark - 1].line + (record - all->marks[next_mark - 1].record);
            found++;
        }
    }
}

void records_release(records *all)
{
    memory_free(all->numbers[SPARSUM_ROWS]);
    memory_free(all->numbers[SPARSUM_COLUMNS]);
    memory_free(all->values);
    memory_free(all->times);
    memory_free(all->exact);
    memory_free(all->marks);
    memory_free(all->kept);
    *all = (records){0};
}
