#ifndef GPURUN_TESTS_SUPPORT_CANDIDATES_H
#define GPURUN_TESTS_SUPPORT_CANDIDATES_H

#include "operation.h"
#include "program/executor.h"

/* Runs it once on memory that the test holds. */
static inline bool run_on_spans(device *dev, const candidate *plan, const gpurun_span *spans,
                                size_t count, fault *why)
{
    program_buffer buffers[OP_MAX_OPERANDS] = {0};
    const program_buffer *operands[OP_MAX_OPERANDS] = {0};
    for (size_t i = 0; i < count; i++) {
        buffers[i].region.span = spans[i];
        operands[i] = &buffers[i];
    }
    program bound = {0};
    program_append(&bound, &plan->program, operands);
    bool ran = program_load(dev, &bound, NULL, why) && program_run(dev, &bound, why);
    program_destroy(dev, &bound);
    return ran;
}

#endif
