/* What the processor is and can do. */
#ifndef GPURUN_CPU_PROCESSOR_H
#define GPURUN_CPU_PROCESSOR_H

#include "common/plugin.h"

/* Best first. */
typedef enum cpu_isa { ISA_AVX512, ISA_AVX2, ISA_NEON, ISA_SCALAR } cpu_isa;

const char *processor_isa_name(cpu_isa isa);
bool processor_has(cpu_isa isa);
cpu_isa processor_best_isa(void);
/* Whether this instruction set, on this processor, does arithmetic in half precision. */
bool processor_has_f16(cpu_isa isa);
uint64_t processor_memory_bytes(void);
/* Sets the name, the clock, the memory and the caches. */
void processor_describe(const gpurun_properties *properties);

#endif
