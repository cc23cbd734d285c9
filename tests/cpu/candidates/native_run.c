#include "native_run.h"

#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

thread_pool *pool;
char isa_format[32];
char kernels_run[2048];
bool ran_pieces;

void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

guarded guard(size_t bytes, size_t copies)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), open = size_round_up(bytes, page);
    guarded made = {.length = (open + page) * copies, .stride = open + page};
    made.base = mmap(NULL, made.length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(made.base != MAP_FAILED, "mmap");
    for (size_t i = 0; i < copies; i++) {
        memset(made.base + i * made.stride, 0xff, open);
        require(mprotect(made.base + i * made.stride + open, page, PROT_NONE) == 0, "mprotect");
    }
    made.floats = (void *)(made.base + open - bytes);
    return made;
}

void release(guarded memory)
{
    munmap(memory.base, memory.length);
}

guarded random_input(size_t count)
{
    static uint32_t state = 1;
    guarded input = guard(count * sizeof(float), 1);
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        input.floats[i] = (float)(state >> 29) * 2 - 7; /* odd, so never 0 */
    }
    return input;
}

const gpurun_native_kernel *kernel_of(const kernel_row *row)
{
    const gpurun_native_kernel *plain = NULL;
    for (const kernel_image *image = row->images; image->format; image++) {
        if (strcmp(image->format, isa_format) == 0)
            return image->code;
        if (strcmp(image->format, "native") == 0)
            plain = image->code;
    }
    return plain;
}

void launch(const kernel_row *row, const uint64_t groups[3], void *const *args, size_t shared_bytes)
{
    guarded shared = guard(shared_bytes, THREADS);
    pool_job job = {kernel_of(row)->run,
                    {.size = sizeof job.range, .count = 1, .args = args, .shared = shared.floats},
                    shared.stride};
    for (int axis = 0; axis < 3; axis++) {
        job.range.groups[axis] = (uint32_t)size_max(groups[axis], 1);
        job.range.count *= job.range.groups[axis];
    }
    pool_run(pool, &job, GPURUN_WAIT_BLOCK);
    release(shared);
    size_t used = strlen(kernels_run);
    char word[64];
    snprintf(word, sizeof word, " %s ", row->name);
    if (!strstr(kernels_run, word))
        snprintf(kernels_run + used, sizeof kernels_run - used, "%s", word);
}

void run_candidate(candidate *plan, const guarded *operands)
{
    ran_pieces |= strstr(plan->name, "/p") && !strstr(plan->name, "/p1");
    guarded workspace = guard(plan->program.workspace.bytes, 1);
    for (size_t s = 0; s < plan->program.step_count; s++) {
        program_step *step = &plan->program.steps[s];
        void *args[16];
        for (size_t i = 0; i < step->arg_count; i++) {
            step_arg *arg = &step->args[i];
            args[i] = arg->kind == STEP_ARG_VALUE         ? (void *)&arg->value
                      : arg->operand == OPERAND_WORKSPACE ? (void *)workspace.floats
                                                          : (void *)operands[arg->operand].floats;
        }
        launch(step->kernel, step->groups, args, step->shared_bytes);
    }
    release(workspace);
}
