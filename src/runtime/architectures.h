/* Which cards run the code that nvcc has made. */
#pragma once

#include <stdbool.h>

/* `built_for` has the words of CMake's CUDA_ARCHITECTURES, as in "75-real 80-real 90". `capability` is ten
 * times the card's, as in 86. */
bool architectures_cover(const char *built_for, int capability);
