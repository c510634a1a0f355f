/* The choice of instruction set. A file named *_simd.c is compiled once for each, and names what it
 * exports with SIMD_NAME (simd.h); its header declares all the copies with SIMD_DECLARE. */
#pragma once

#include "sparsum.h"

typedef enum instruction_set { ISA_BASELINE, ISA_AVX2, ISA_AVX512 } instruction_set;

/* The build has the first INSTRUCTION_SETS of them, and the compiler drops what names the others. */
#define SIMD_DECLARE(type, name) extern const type name##_baseline, name##_avx2, name##_avx512
#define SIMD_PICK(isa, name)                                                                                 \
    (INSTRUCTION_SETS > ISA_AVX512 && (isa) == ISA_AVX512 ? &name##_avx512                                   \
     : INSTRUCTION_SETS > ISA_AVX2 && (isa) == ISA_AVX2   ? &name##_avx2                                     \
                                                          : &name##_baseline)

/* The widest that this CPU runs, or the one that SPARSUM_ISA names. */
sparsum_status isa_choose(instruction_set *chosen, sparsum_error *error);
const char *isa_name(instruction_set isa);
