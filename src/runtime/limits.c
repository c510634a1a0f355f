#include "runtime/limits.h"

limits runtime_limits(void)
{
    return (limits){1 << 30, INT32_MAX, 0, 1 << 22};
}
