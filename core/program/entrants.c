#include "program/entrants.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "program/executor.h"

#include <string.h>

#define COMPILING_BUDGET_S 10.0 /* after which those compiled so far race alone, if they can */
#define HARMLESS_SPILLS 32      /* so few lie outside the loop, or hide behind its arithmetic */
#define MOST_RESERVES 8

uint32_t entrant_spills(gpurun_kernel_info info)
{
    uint32_t spills = (uint32_t)size_max(info.spills, info.private_bytes / sizeof(uint32_t));
    return spills > HARMLESS_SPILLS ? spills : 0;
}

/* A CPU's stack is no slower than its other memory. */
static uint32_t worst_spills(const device *dev, const program *prog)
{
    uint32_t worst = 0;
    for (size_t i = 0; dev->traits.is_gpu && i < prog->step_count; i++)
        if (prog->steps[i].compiled)
            worst = (uint32_t)size_max(
                worst, entrant_spills(device_kernel_info(dev, prog->steps[i].compiled)));
    return worst;
}

static bool same_kernel(const entrant *a, const entrant *b)
{
    return a->way->program.steps[0].kernel == b->way->program.steps[0].kernel;
}

static bool has_contest(const entrant_list *list)
{
    size_t clean = 0;
    for (size_t i = 0; i < list->count; i++)
        clean += !list->items[i].spills;
    return clean >= 2;
}

/* All are compiled before any runs, so that no pause falls between two timings. */
static entrant_list compile_kind(device *dev, candidate_list *candidates, bool reserves)
{
    entrant_list list = {0};
    double start = clock_seconds();
    for (candidate *one = candidates->items; one < candidates->items + candidates->count; one++) {
        double budget = has_contest(&list) ? COMPILING_BUDGET_S : 3 * COMPILING_BUDGET_S;
        if ((list.count > 1 && clock_seconds() - start > budget) ||
            (reserves && list.count == MOST_RESERVES))
            break;
        fault ignored;
        if (one->reserve == reserves && program_compile(dev, &one->program, NULL, &ignored))
            *ARRAY_PUSH(list.items, list.count) = (entrant){one, worst_spills(dev, &one->program)};
    }
    return list;
}

static void move_up(entrant *items, size_t from, size_t to)
{
    entrant moved = items[from];
    memmove(items + to + 1, items + to, (from - to) * sizeof *items);
    items[to] = moved;
}

entrant_list entrants_compile(device *dev, candidate_list *candidates)
{
    entrant_list list = compile_kind(dev, candidates, false);
    if (list.count == 0)
        list = compile_kind(dev, candidates, true);
    for (size_t i = 1; i < list.count; i++) {
        size_t place = i;
        while (place > 0 && list.items[place - 1].spills > list.items[i].spills)
            place--;
        move_up(list.items, i, place);
    }
    for (size_t i = 1; i < list.count; i++) {
        if (!same_kernel(&list.items[0], &list.items[i])) {
            move_up(list.items, i, 1);
            break;
        }
    }
    return list;
}

entrant_list entrants_in_order(device *dev, candidate_list *candidates)
{
    return compile_kind(dev, candidates, false);
}
