#include "ops/recipe.h"

#include "base/memory.h"

#include <assert.h>
#include <stdarg.h>

recipe *recipe_add(recipe_list *list, const char *name, ...)
{
    recipe *added = ARRAY_PUSH(list->items, list->count);
    va_list args;
    va_start(args, name);
    vsnprintf(added->name, sizeof added->name, name, args);
    va_end(args);
    return added;
}

recipe_step *recipe_add_step(recipe *plan, const kernel_row *kernel)
{
    assert(plan->step_count < RECIPE_MAX_STEPS);
    recipe_step *step = &plan->steps[plan->step_count++];
    step->kernel = kernel;
    return step;
}
