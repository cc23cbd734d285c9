#include "suites/operands.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/keys.h"
#include "suites/reference.h"

#include <inttypes.h>

#define SMALLEST_WORTH_SHRINKING 1e7 /* flops */

bool operands_plan(experiment *exp, const op_problem *problem, fault *why)
{
    if (!op_candidates(&exp->device->traits, problem, &exp->candidates, why))
        return false;
    if (matvec_is_packed(problem))
        row_note(
            &exp->row, "repacked",
            "W is repacked before its upload, which is not timed; rates count the format's bytes");
    if (matvec_is_packed(problem) && problem->type->format)
        json_set_text(exp->row.chosen, "activations", "i8");
    if (problem->variant != VARIANT_LIBRARY)
        return true;
    /* Only making the call tells whether the library is there. */
    program call = {0};
    program_append(&call, &exp->candidates.items[0].program,
                   (const program_buffer *[OP_MAX_OPERANDS]){0});
    bool found = program_compile(exp->device, &call, NULL, why);
    program_destroy(exp->device, &call);
    return found;
}

void operands_list_candidates(experiment *exp, op_problem problem)
{
    fault ignored;
    if (problem.variant != VARIANT_LIBRARY && !json_object_get(exp->params, "tile"))
        op_candidates(&exp->device->traits, &problem, &exp->candidates, &ignored);
}

program_buffer operands_buffer(const experiment *exp, const op_problem *problem, size_t operand)
{
    return (program_buffer){
        .name = problem->op->operands[operand].name,
        .type = op_operand_type(problem, operand),
        /* Whole words, since an API with bindings can't address less. */
        .bytes = size_round_up(op_operand_bytes(problem, operand), 4),
        .fill = fill_random,
        .stream = random_stream(exp->seed, operand),
        .output = operand + 1 == op_operand_count(problem->op),
    };
}

program_buffer operands_stored(const experiment *exp, operands *set, size_t operand)
{
    const op_problem *problem = &set->problem;
    program_buffer plain = operands_buffer(exp, problem, operand);
    if (operand != MATVEC_W || !matvec_is_packed(problem))
        return plain;
    set->weights = (matvec_weights){problem->type, problem->m, problem->k,
                                    matvec_tile_rows(&exp->device->traits), .stream = plain.stream};
    return matvec_packed_buffer(plain.name, &set->weights);
}

bool operands_load(experiment *exp, operands *set, fault *why)
{
    if (!device_has_room(exp->device, (uint64_t)op_bytes(&set->problem), set->memory, why))
        return false;
    for (size_t i = 0; i < op_operand_count(set->problem.op); i++) {
        if (set->buffers[i])
            continue;
        program_buffer buffer = operands_stored(exp, set, i);
        buffer.memory = set->memory;
        buffer.cold = set->cold && i == 0;
        if (buffer.output && set->bias_in_result) {
            buffer.stream = set->buffers[i - 1]->stream;
            buffer.restored = true;
        }
        set->buffers[i] = experiment_buffer(exp, buffer, why);
        if (!set->buffers[i])
            return false;
    }
    return true;
}

bool operands_append(experiment *exp, const operands *set, fault *why)
{
    const program *steps = experiment_choose(exp, set->pin, set->buffers, why);
    if (!steps)
        return false;
    program_append(&exp->program, steps, set->buffers);
    /* The trial has warmed the first copies, and the samples begin with them. */
    return !set->cold || buffer_replicate(exp->device, set->buffers[0], why);
}

bool operands_verify(experiment *exp, const operands *set, fault *why)
{
    size_t last = op_operand_count(set->problem.op) - 1;
    float_source sources[OP_MAX_OPERANDS];
    for (size_t i = 0; i < last; i++)
        sources[i] = source_of_input(set->buffers[i]);
    sources[last] = (float_source){.dev = exp->device, .held = set->buffers[last]->region};
    return reference_check(&set->problem, sources, exp->seed, why);
}

static bool verify(experiment *exp, fault *why)
{
    return operands_verify(exp, exp->state, why);
}

bool operands_experiment(experiment *exp, operands set, fault *why)
{
    operands *kept = experiment_state(exp, sizeof set);
    *kept = set;
    exp->verify = verify;
    if (!set.cold && !json_object_get(exp->row.chosen, "working_set"))
        json_set_count(exp->row.chosen, "working_set", (uint64_t)op_bytes(&set.problem));
    return operands_plan(exp, &set.problem, why) && operands_load(exp, kept, why) &&
           operands_append(exp, kept, why);
}

work_count operands_work(const op_problem *problem)
{
    return (work_count){1, op_flops(problem), op_bytes(problem)};
}

const element_type *operands_type(const json_t *params)
{
    const element_type *type = element_named(json_get_text(params, "type"));
    return type ? type : ELEMENT_F32;
}

void operands_settle_type(case_draft *draft, const char *reason)
{
    if (json_text_is(draft->params, "type", "f32"))
        json_object_del(draft->params, "type");
    else if (reason)
        draft_overrule(draft, "type", NULL, reason);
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
    char *text = NULL;
    for (unsigned i = 0; i < count; i++) {
        uint64_t side = sides[i] > longest / 4 ? sides[i] / 2 : sides[i];
        uint64_t block = i + 1 == count ? operands_type(params)->block_length : 1;
        text_append(&text, "%s%" PRIu64, i ? "x" : "", size_round_up(side, block));
    }
    json_set_text(params, "size", text);
    free(text);
    return true;
}

bool operands_shrink_count(json_t *params)
{
    uint64_t size = json_get_count(params, "size");
    if (size < 64)
        return false;
    json_set_count(params, "size", size / 8);
    return true;
}
