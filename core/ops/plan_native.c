#include "ops/plan_native.h"

#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_FLOATS = 16, /* groups that wrote to one cache line would fight over it */
    MATVEC_ROWS = 8,  /* that the kernel takes at once */
    ROW_COST = 32,    /* of starting and summing a row, in elements */
    GRAIN_BYTES = 64 << 10,
    NAIVE_GRAIN_PRODUCTS = 1024,
    /* Below this many grains one thread may win; above, several surely do. */
    MAYBE_ALONE_GRAINS = 64,
    /* From this many grains a thread, smaller groups let a fast core help a slow one. */
    BALANCED_GRAINS = 16,
    BALANCED_GROUPS = 4,
    /* Under this a result surely stays in some cache. */
    MIN_BYPASS_BYTES = 1 << 20,
};

static void add_choice(native_choices *choices, uint64_t groups)
{
    for (size_t i = 0; i < choices->count; i++)
        if (choices->groups[i] == groups)
            return;
    choices->groups[choices->count++] = groups;
}

native_choices native_group_choices(const device_traits *traits, uint64_t grains)
{
    uint64_t threads = size_max(traits->compute_units, 1);
    native_choices choices = {0};
    add_choice(&choices, size_min(size_max(grains / 2, 1), threads));
    if (grains >= 2)
        add_choice(&choices, size_min(grains, threads));
    if (grains < MAYBE_ALONE_GRAINS) {
        add_choice(&choices, size_min(size_max(grains / 4, 1), threads));
        add_choice(&choices, 1);
    } else if (threads > 1 && grains / threads >= BALANCED_GRAINS) {
        add_choice(&choices, threads * BALANCED_GROUPS);
    }
    return choices;
}

bool native_is_planned(const recipe_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return true;
    return false;
}

recipe_step *native_add_step(recipe *plan, const native_launch *launch)
{
    recipe_step *step = recipe_add_step(plan, catalog_find(launch->kernel));
    memcpy(step->groups, launch->groups, sizeof step->groups);
    size_t buffers = strspn(step->kernel->signature, "b");
    for (size_t i = 0; step->kernel->signature[i]; i++)
        step->args[i] = i < buffers ? recipe_operand(launch->operands[i])
                                    : recipe_value(launch->values[i - buffers]);
    return step;
}

void native_sum_parts(recipe *plan, recipe_step *step, uint64_t parts, uint64_t elements)
{
    if (parts == 1)
        return;
    native_launch sum = {.kernel = "native_sum_parts",
                         .operands = {0, step->args[2].operand},
                         .values = {elements, parts}};
    plan->workspace_bytes = parts * elements * sizeof(float);
    step->args[2] = recipe_workspace(0, plan->workspace_bytes);
    native_add_step(plan, &sum)->args[0] = step->args[2];
}

/* `total` things in groups of `each`. */
typedef struct cut {
    uint64_t each, groups;
} cut;

static cut cut_into(uint64_t total, uint64_t groups, uint64_t multiple)
{
    uint64_t each = size_div_up(total, groups);
    if (each > multiple)
        each = size_round_up(each, multiple);
    return (cut){each, size_div_up(total, each)};
}

/* A recipe named for its groups; NULL if another choice came to the same. */
static recipe *add_launch(recipe_list *out, const native_launch *launch, const char *suffix)
{
    char name[sizeof out->items->name];
    snprintf(name, sizeof name, "g%" PRIu64 "%s", launch->groups[0], suffix);
    if (native_is_planned(out, name))
        return NULL;
    recipe *plan = recipe_add(out, "%s", name);
    native_add_step(plan, launch);
    return plan;
}

/* One recipe, so no trial: a large product takes seconds a run. */
static void plan_naive_gemm(const device_traits *traits, const op_problem *problem,
                            recipe_list *out)
{
    uint64_t grains = problem->m * problem->n * problem->k / NAIVE_GRAIN_PRODUCTS;
    cut rows = cut_into(problem->m, native_group_choices(traits, grains).groups[0], 1);
    native_launch launch = {.kernel = "native_gemm_naive",
                            .groups = {rows.groups},
                            .operands = {0, 1, 2},
                            .values = {problem->m, problem->n, problem->k, rows.each}};
    add_launch(out, &launch, "");
}

static void plan_matvec(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    bool naive = problem->variant == VARIANT_NAIVE;
    uint64_t grains = naive ? problem->m * problem->k / NAIVE_GRAIN_PRODUCTS
                            : problem->m * (problem->k + ROW_COST) * sizeof(float) / GRAIN_BYTES;
    native_choices choices = native_group_choices(traits, grains);
    for (size_t i = 0; i < choices.count; i++) {
        cut rows = cut_into(problem->m, choices.groups[i], MATVEC_ROWS);
        native_launch launch = {.kernel = naive ? "native_matvec_naive" : "native_matvec",
                                .groups = {rows.groups},
                                .operands = {0, 1, 2, 3},
                                .values = {problem->m, problem->k, rows.each}};
        add_launch(out, &launch, "");
    }
}

static void add_pass(const op_problem *problem, cut parts, bool bypass, recipe_list *out)
{
    static const char *const kernels[] = {[OP_COPY] = "native_copy",
                                          [OP_SCALE] = "native_scale",
                                          [OP_ADD] = "native_add",
                                          [OP_TRIAD] = "native_triad"};
    uint32_t result = problem->kind == OP_COPY || problem->kind == OP_SCALE ? 1 : 2;
    uint32_t scalar;
    memcpy(&scalar, &(float){OP_SCALAR}, sizeof scalar);
    native_launch launch = {.kernel = kernels[problem->kind],
                            .groups = {parts.groups},
                            .operands = {0, result - 1, result},
                            .values = {problem->n, parts.each, scalar, bypass}};
    add_launch(out, &launch, bypass ? "/bypass" : "");
}

static void add_dot(const op_problem *problem, cut parts, recipe_list *out)
{
    native_launch launch = {.kernel = "native_dot",
                            .groups = {parts.groups},
                            .operands = {0, 1, 2},
                            .values = {problem->n, parts.each}};
    recipe *plan = add_launch(out, &launch, "");
    if (plan)
        native_sum_parts(plan, plan->steps, parts.groups, 1);
}

static void plan_stream(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    uint64_t bytes = problem->n * sizeof(float);
    bool overflows_cache = 2 * bytes > size_max(traits->cache_bytes, MIN_BYPASS_BYTES);
    native_choices choices = native_group_choices(traits, 3 * bytes / GRAIN_BYTES);
    for (size_t i = 0; i < choices.count; i++) {
        cut parts = cut_into(problem->n, choices.groups[i], LINE_FLOATS);
        if (problem->kind == OP_DOT) {
            add_dot(problem, parts, out);
            continue;
        }
        add_pass(problem, parts, overflows_cache, out);
        if (bytes >= MIN_BYPASS_BYTES)
            add_pass(problem, parts, !overflows_cache, out);
    }
}

void plan_native(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    if (!text_has_word(traits->formats, "native"))
        return;
    op_variant variant = problem->variant;
    switch (problem->kind) {
    case OP_EMPTY:
        add_launch(out, &(native_launch){.kernel = "native_empty", .groups = {1}}, "");
        break;
    case OP_GEMM:
        if (variant == VARIANT_NAIVE)
            plan_naive_gemm(traits, problem, out);
        else if (variant == VARIANT_TILED || variant == VARIANT_TUNED)
            plan_native_gemm(traits, problem, out);
        break;
    case OP_GEMM_F16:
        break;
    case OP_MATVEC:
        if (variant == VARIANT_NAIVE || variant == VARIANT_TUNED)
            plan_matvec(traits, problem, out);
        break;
    default:
        plan_stream(traits, problem, out);
    }
}
