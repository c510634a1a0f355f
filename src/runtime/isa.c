#include "runtime/isa.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/portable.h"
#include "base/text.h"

static instruction_set widest(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return ISA_BASELINE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return avx512 ? ISA_AVX512 : ISA_AVX2;
#else
    return ISA_BASELINE;
#endif
}

const char *isa_name(instruction_set isa)
{
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    return names[isa];
}

sparsum_status isa_choose(instruction_set *chosen, sparsum_error *error)
{
    *chosen = (instruction_set)smaller(widest(), INSTRUCTION_SETS - 1);
    const char *forced = getenv("SPARSUM_ISA");
    if (!forced || !*forced)
        return SPARSUM_OK;
    for (instruction_set isa = ISA_BASELINE; isa <= ISA_AVX512; isa++) {
        if (strcmp(forced, isa_name(isa)) != 0)
            continue;
        if (isa > *chosen)
            return fail(error, SPARSUM_DEVICE_FAILED, "SPARSUM_ISA asks for %s, but this CPU stops at %s",
                        forced, isa_name(*chosen));
        *chosen = isa;
        return SPARSUM_OK;
    }
    return fail(error, SPARSUM_BAD_ARGUMENT, "SPARSUM_ISA must be baseline, avx2 or avx512, not %s",
                phrase_quoted(text_of(forced)).text);
}
