/* A dense matrix, or a part or the transpose of one, on either device. */
#pragma once

#include <stdbool.h>

#include "base/portable.h"

static const int64_t NO_BAND = (int64_t)1 << 33;

typedef struct dense_view {
    float *values;
    int32_t rows, columns;
    int64_t row_step, column_step;
    /* The band: a number counts as 0 unless its column less its row lies between these. */
    int64_t lowest, highest;
} dense_view;

/* Stored row by row. */
SHARED_INLINE dense_view view_of(const float *values, int64_t rows, int64_t columns)
{
    dense_view whole = {(float *)values, (int32_t)rows, (int32_t)columns, columns, 1, -NO_BAND, NO_BAND};
    return whole;
}

SHARED_INLINE float *view_at(const dense_view *view, int64_t row, int64_t column)
{
    return view->values + row * view->row_step + column * view->column_step;
}

/* 0 outside the matrix or its band. */
SHARED_INLINE float view_get(const dense_view *view, int64_t row, int64_t column)
{
    bool inside = row < view->rows && column < view->columns && column - row >= view->lowest &&
                  column - row <= view->highest;
    return inside ? *view_at(view, row, column) : 0;
}

SHARED_INLINE dense_view view_part(dense_view view, int64_t row, int64_t column, int64_t rows,
                                   int64_t columns)
{
    dense_view part = {view_at(&view, row, column),
                       (int32_t)rows,
                       (int32_t)columns,
                       view.row_step,
                       view.column_step,
                       view.lowest + row - column,
                       view.highest + row - column};
    return part;
}

SHARED_INLINE dense_view view_transposed(dense_view view)
{
    dense_view turned = {view.values,   view.columns,  view.rows,   view.column_step,
                         view.row_step, -view.highest, -view.lowest};
    return turned;
}

/* Each triangle includes the diagonal. */
SHARED_INLINE dense_view view_lower(dense_view view)
{
    view.highest = 0;
    return view;
}

SHARED_INLINE dense_view view_upper(dense_view view)
{
    view.lowest = 0;
    return view;
}
