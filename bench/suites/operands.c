#include "suites/operands.h"

#include "base/random.h"
#include "base/sizes.h"
#include "config/keys.h"
#include "suites/reference.h"

#include <inttypes.h>

#define SMALLEST_WORTH_SHRINKING 1e7 /* flops */

static const char *operand_name(const operands *set, size_t operand)
{
    static const char *const gemm[OP_MAX_OPERANDS] = {"A", "B", "C"};
    static const char *const matvec[] = {"W", "x", "b", "y"};
    op_kind kind = set->problem.kind;
    if (kind == OP_MATVEC)
        return matvec[operand];
    if (kind == OP_GEMM || kind == OP_GEMM_F16)
        return gemm[operand];
    return operand + 1 == set->count ? "c" : operand ? "b" : "a";
}

uint64_t operands_stream(const experiment *exp, size_t operand)
{
    return random_stream(exp->seed, operand);
}

gpurun_span operands_span(const operands *set, size_t operand, uint64_t copy)
{
    uint64_t offset = set->cold && operand == set->weights ? copy * set->stride : 0;
    return span_part(set->regions[operand].span, offset, op_operand_bytes(&set->problem, operand));
}

region operands_next_weights(operands *set)
{
    weight_pool *pool = set->pool;
    if (pool->cursor + set->stride > pool->all.span.bytes)
        pool->cursor = 0;
    set->pool_offset = pool->cursor;
    pool->cursor += set->stride;
    return (region){
        span_part(pool->all.span, set->pool_offset, op_operand_bytes(&set->problem, set->weights)),
        pool->all.host ? (char *)pool->all.host + set->pool_offset : NULL};
}

/* The trial gets the pool from the cursor on, and the samples begin past what it will have warmed.
 */
static void lend_pool(operands *set, op_request *request)
{
    const uint64_t trial_copies = 4096;
    weight_pool *pool = set->pool;
    uint64_t bytes = pool->all.span.bytes;
    request->stride = set->stride =
        size_round_up(op_operand_bytes(&set->problem, set->weights), 4096);
    if (pool->cursor > bytes / 2)
        pool->cursor = 0;
    set->regions[set->weights] = operands_next_weights(set);
    request->operands[set->weights] = set->regions[set->weights].span;
    request->copies = (bytes - set->pool_offset) / set->stride;
    pool->cursor += size_min(trial_copies, request->copies / 2) * set->stride;
}

static bool prepare_operand(experiment *exp, operands *set, size_t operand, fault *why)
{
    uint64_t bytes = op_operand_bytes(&set->problem, operand);
    bool copied = set->cold && operand == set->weights;
    region *made = &set->regions[operand];
    /* Whole words, since an API with bindings can't address less. */
    region_request request = {operand_name(set, operand), size_round_up(bytes, 4), set->memory,
                              .output = operand + 1 == set->count};
    if (copied) {
        exp->copies = experiment_cold_copies(exp, bytes, &set->stride);
        request.bytes = exp->copies * set->stride;
    }
    if (!experiment_region(exp, request, made, why))
        return false;
    return request.output || (region_randomize(exp, made, bytes, operands_stream(exp, operand),
                                               set->problem.kind == OP_GEMM_F16, why) &&
                              (!copied || region_replicate(exp, made, set->stride, why)));
}

bool operands_prepare(experiment *exp, operands *set, fault *why)
{
    set->count = op_operand_count(set->problem.kind);
    if (!op_possible(exp->device, &set->problem, why) ||
        !device_has_room(exp->device, (uint64_t)op_bytes(&set->problem), set->memory, why))
        return false;
    op_request request = {.problem = set->problem, .pin = set->pin, .weights = set->weights};
    for (size_t i = 0; i < set->count; i++) {
        if (set->pool && i == set->weights)
            continue;
        if (!prepare_operand(exp, set, i, why))
            return false;
        request.operands[i] = operands_span(set, i, 0);
    }
    request.copies = set->cold ? exp->copies : 1;
    request.stride = set->stride;
    if (set->pool)
        lend_pool(set, &request);
    if (!experiment_op(exp, request, &set->op, why))
        return false;
    /* The trial has warmed the first copies, and the samples begin with them. */
    return !set->cold || exp->copies == 1 ||
           region_replicate(exp, &set->regions[set->weights], set->stride, why);
}

bool operands_record(const operands *set, uint64_t copy, command_list *commands, fault *why)
{
    gpurun_span spans[OP_MAX_OPERANDS];
    for (size_t i = 0; i < set->count; i++)
        spans[i] = operands_span(set, i, copy);
    return op_record(set->op, spans, commands, why);
}

bool operands_reset(experiment *exp, const operands *set, fault *why)
{
    const size_t b = 2;
    const size_t y = 3;
    return region_randomize(exp, &set->regions[y], op_operand_bytes(&set->problem, y),
                            operands_stream(exp, b), false, why);
}

typedef struct held_result {
    experiment *exp;
    const region *values;
} held_result;

static bool read_result(const float_source *source, uint64_t first, size_t count, float *out,
                        fault *why)
{
    const held_result *result = source->context;
    return region_read(result->exp, result->values, first * sizeof *out, count * sizeof *out, out,
                       why);
}

bool operands_verify(experiment *exp, const operands *set, const region *result, fault *why)
{
    size_t last = set->count - 1;
    held_result held = {exp, result ? result : &set->regions[last]};
    float_source sources[OP_MAX_OPERANDS];
    for (size_t i = 0; i < last; i++)
        sources[i] = source_of_random(operands_stream(exp, i), set->problem.kind == OP_GEMM_F16);
    if (set->pool) {
        sources[set->weights].stream = set->pool->stream;
        sources[set->weights].skipped = set->pool_offset / sizeof(float);
    }
    sources[last] = (float_source){.read = read_result, .context = &held};
    return reference_check(&set->problem, sources, exp->seed, why);
}

static bool record_unit(experiment *exp, uint64_t copy, command_list *commands, fault *why)
{
    return operands_record(exp->state, copy, commands, why);
}

static bool reset_unit(experiment *exp, fault *why)
{
    return operands_reset(exp, exp->state, why);
}

static bool verify_unit(experiment *exp, fault *why)
{
    return operands_verify(exp, exp->state, NULL, why);
}

bool operands_experiment(experiment *exp, operands set, fault *why)
{
    operands *kept = experiment_state(exp, sizeof set);
    *kept = set;
    if (!operands_prepare(exp, kept, why))
        return false;
    exp->record = record_unit;
    exp->verify = verify_unit;
    if (op_accumulates(kept->op))
        exp->reset = reset_unit;
    return true;
}

work_count operands_work(const op_problem *problem)
{
    return (work_count){1, op_flops(problem), op_bytes(problem)};
}

op_variant operands_variant(const json_t *params)
{
    static const char *const names[] = {
        [VARIANT_NAIVE] = "naive",
        [VARIANT_TILED] = "tiled",
        [VARIANT_TENSOR] = "tensor",
        [VARIANT_LIBRARY] = "library",
    };
    for (op_variant variant = VARIANT_NAIVE; variant <= VARIANT_LIBRARY; variant++)
        if (json_text_is(params, "variant", names[variant]))
            return variant;
    return VARIANT_TUNED;
}

void operands_as_baseline(json_t *params)
{
    json_set_text(params, "variant", "tuned");
    json_object_del(params, "tile");
    if (json_object_get(params, "type"))
        json_set_text(params, "type", "f32");
}

bool operands_shrink(json_t *params)
{
    uint64_t sides[3];
    unsigned count = shape_read(json_get_text(params, "size"), sides);
    double flops = 2;
    uint64_t longest = 0;
    for (unsigned i = 0; i < count; i++) {
        flops *= (double)sides[i];
        longest = size_max(longest, sides[i]);
    }
    if (flops < SMALLEST_WORTH_SHRINKING)
        return false;
    /* Short sides stay, since they are what makes a skinny product slow. */
    char text[3 * 21];
    size_t length = 0;
    for (unsigned i = 0; i < count; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%" PRIu64, i ? "x" : "",
                                   sides[i] > longest / 4 ? sides[i] / 2 : sides[i]);
    json_set_text(params, "size", text);
    return true;
}
