#include "kernels/algebra/cholesky.h"

#include "kernels/algebra/product.h"

/* With L the factor, the corner of Y is -Y11 L21' Y22. The two blocks off the diagonal take turns as scratch.
 */
// NOLINTNEXTLINE(misc-no-recursion): each level halves the size
void cholesky_invert(sparsum_context *context, memory_space space, dense_view square)
{
    if (!context_ok(context))
        return;
    if (IS_GPU(space) && square.rows <= CHOLESKY_BLOCK) {
        cholesky_invert_block_cuda(context, square);
        return;
    }
    if (square.rows <= CHOLESKY_BLOCK) {
        float lines[CHOLESKY_BLOCK][CHOLESKY_BLOCK + 1] = {0};
        float shares[CHOLESKY_BLOCK];
        cholesky_invert_block(square, lines, shares, 0, 1);
        return;
    }
    int64_t half = divide_up(square.rows, 2LL * CHOLESKY_BLOCK) * CHOLESKY_BLOCK;
    int64_t rest = square.rows - half;
    dense_view first = view_part(square, 0, 0, half, half);
    dense_view second = view_part(square, half, half, rest, rest);
    dense_view above = view_part(square, 0, half, half, rest);
    dense_view below = view_part(square, half, 0, rest, half);
    cholesky_invert(context, space, first);
    product_dense(
        context, space,
        &(dense_product){above, view_transposed(view_upper(first)), view_transposed(below), 1, false});
    product_dense(context, space,
                  &(dense_product){view_lower(second), view_transposed(above), above, -1, true});
    cholesky_invert(context, space, second);
    product_dense(
        context, space,
        &(dense_product){below, view_transposed(view_upper(second)), view_transposed(above), 1, false});
    product_dense(context, space,
                  &(dense_product){above, view_upper(first), view_transposed(below), -1, false});
}
