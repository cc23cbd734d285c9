#include "ops/plan_native.h"

#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_FLOATS = 16, /* groups that wrote to one cache line would fight over it */
    GRAIN_BYTES = 64 << 10,
    NAIVE_GRAIN_PRODUCTS = 1024,
    /* Below this many grains one thread may win; above, several surely do. */
    MAYBE_ALONE_GRAINS = 64,
    /* From this many grains a thread, smaller groups let a fast core help a slow one. */
    BALANCED_GRAINS = 64,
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

recipe_step *native_add_step(recipe *plan, const char *kernel, const recipe_arg *buffers,
                             const uint64_t *values)
{
    recipe_step *step = recipe_add_step(plan, catalog_find(kernel));
    const char *signature = step->kernel->signature;
    for (size_t i = 0; signature[i]; i++)
        step->args[i] = signature[i] == 'b' ? *buffers++ : recipe_value(*values++);
    return step;
}

void native_sum_parts(recipe *plan, recipe_step *step, uint64_t parts, uint64_t elements)
{
    if (parts == 1)
        return;
    plan->workspace_bytes = parts * elements * sizeof(float);
    const recipe_arg buffers[] = {recipe_workspace(0, plan->workspace_bytes), step->args[2]};
    step->args[2] = buffers[0];
    native_add_step(plan, "native_sum_parts", buffers, (const uint64_t[]){elements, parts});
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

/* NULL if another choice came to the same cut. */
static recipe *add_cut(recipe_list *out, cut parts, const char *suffix)
{
    char name[sizeof out->items->name];
    snprintf(name, sizeof name, "g%" PRIu64 "%s", parts.groups, suffix);
    return native_is_planned(out, name) ? NULL : recipe_add(out, "%s", name);
}

static void plan_naive_gemm(const device_traits *traits, const op_problem *problem,
                            recipe_list *out)
{
    const recipe_arg buffers[] = {recipe_operand(0), recipe_operand(1), recipe_operand(2)};
    uint64_t grains = problem->m * problem->n * problem->k / NAIVE_GRAIN_PRODUCTS;
    /* No trial: a large one takes seconds a run. */
    cut rows = cut_into(problem->m, native_group_choices(traits, grains).groups[0], 1);
    const uint64_t values[] = {problem->m, problem->n, problem->k, rows.each};
    recipe *plan = add_cut(out, rows, "");
    if (plan)
        native_add_step(plan, "native_gemm_naive", buffers, values)->groups[0] = rows.groups;
}

static void plan_matvec(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    const recipe_arg buffers[] = {recipe_operand(0), recipe_operand(1), recipe_operand(2),
                                  recipe_operand(3)};
    bool naive = problem->variant == VARIANT_NAIVE;
    /* A short row costs about as much as one of two more cache lines. */
    uint64_t grains = naive ? problem->m * problem->k / NAIVE_GRAIN_PRODUCTS
                            : problem->m * (problem->k / LINE_FLOATS + 2) * 64 / GRAIN_BYTES;
    native_choices choices = native_group_choices(traits, grains);
    for (size_t i = 0; i < choices.count; i++) {
        cut rows = cut_into(problem->m, choices.groups[i], LINE_FLOATS / 2);
        const uint64_t values[] = {problem->m, problem->k, rows.each};
        recipe *plan = add_cut(out, rows, "");
        if (plan)
            native_add_step(plan, naive ? "native_matvec_naive" : "native_matvec", buffers, values)
                ->groups[0] = rows.groups;
    }
}

static void add_pass(const op_problem *problem, cut parts, bool bypass, recipe_list *out)
{
    static const char *const kernels[] = {[OP_COPY] = "native_copy",
                                          [OP_SCALE] = "native_scale",
                                          [OP_ADD] = "native_add",
                                          [OP_TRIAD] = "native_triad"};
    uint32_t result = problem->kind == OP_COPY || problem->kind == OP_SCALE ? 1 : 2;
    const recipe_arg buffers[] = {recipe_operand(0), recipe_operand(result - 1),
                                  recipe_operand(result)};
    uint32_t scalar;
    memcpy(&scalar, &(float){OP_SCALAR}, sizeof scalar);
    const uint64_t values[] = {problem->n, parts.each, scalar, bypass};
    recipe *plan = add_cut(out, parts, bypass ? "/bypass" : "");
    if (plan)
        native_add_step(plan, kernels[problem->kind], buffers, values)->groups[0] = parts.groups;
}

static void add_dot(const op_problem *problem, cut parts, recipe_list *out)
{
    const recipe_arg buffers[] = {recipe_operand(0), recipe_operand(1), recipe_operand(2)};
    recipe *plan = add_cut(out, parts, "");
    if (!plan)
        return;
    recipe_step *step =
        native_add_step(plan, "native_dot", buffers, (const uint64_t[]){problem->n, parts.each});
    step->groups[0] = parts.groups;
    native_sum_parts(plan, step, parts.groups, 1);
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
        recipe_add_step(recipe_add(out, "g1"), catalog_find("native_empty"));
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
