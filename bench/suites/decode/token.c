/* One token's work. Eager has a launch for each operation; fused gives the norms, the sums and the
 * gate to the matvecs, and the rotation and the cache's update to attention. */
#include "suites/decode/decoder.h"

#include "argmax/argmax.h"
#include "attention/attention.h"
#include "base/clock.h"
#include "base/memory.h"
#include "empty/empty.h"
#include "planning.h"
#include "rms_norm/rms_norm.h"
#include "stream/stream.h"
#include "suites/decode/stages.h"
#include "swiglu/swiglu.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct token_plan {
    const decoder *run;
    const device_traits *traits;
    stage_list stages;
    bool ok;
    fault *why;
} token_plan;

/* A matvec's input, with the gain of a norm that it has yet to apply. */
typedef struct input {
    const program_buffer *x, *gain;
} input;

static candidate_list *add_stage(token_plan *plan, stage one)
{
    stage *added = ARRAY_PUSH(plan->stages.items, plan->stages.count);
    *added = one;
    return &added->candidates;
}

static input plain(const program_buffer *x)
{
    return (input){x, NULL};
}

static input normed(token_plan *plan, const program_buffer *x, const program_buffer *gain)
{
    const decoder *run = plan->run;
    if (run->fused)
        return (input){x, gain};
    rms_norm_plan(plan->traits, run->net.shape.hidden, (float)run->net.shape.epsilon,
                  add_stage(plan, (stage){"tile.norm", .operands = {x, gain, run->normed}}));
    return plain(run->normed);
}

/* `residual` may be NULL. */
static void project(token_plan *plan, const projection *by, input from,
                    const program_buffer *residual, const program_buffer *y)
{
    const decoder *run = plan->run;
    if (residual && !run->fused) {
        project(plan, by, from, NULL, run->scratch[0]);
        op_problem sum = op_on_arrays(&op_add, run->net.shape.hidden);
        stage add = {"tile.add", .operands = {residual, run->scratch[0], y}};
        plan->ok = plan->ok && op_candidates(plan->traits, &sum, add_stage(plan, add), plan->why);
        return;
    }
    for (const piece *part = by->pieces; plan->ok && part < by->pieces + by->count; part++) {
        matvec_layer layer = part->layer;
        layer.normed = from.gain != NULL;
        layer.epsilon = (float)run->net.shape.epsilon;
        layer.residual = residual != NULL;
        stage one = {.operands = {[MATVEC_W] = part->weights,
                                  [MATVEC_X] = from.x,
                                  [MATVEC_BIAS] = part->bias,
                                  [MATVEC_Y] = y,
                                  [MATVEC_NORM] = from.gain,
                                  [MATVEC_RESIDUAL] = residual}};
        snprintf(one.kind, sizeof one.kind, "tile.%s.%s%" PRIu64 "x%" PRIu64, layer.type->name,
                 layer.gated ? "2x" : "", layer.rows, layer.columns);
        plan->ok = matvec_layer_candidates(plan->traits, &layer, add_stage(plan, one), plan->why);
    }
}

static void attend(token_plan *plan, const decoder_layer *layer)
{
    const decoder *run = plan->run;
    const model_shape *shape = &run->net.shape;
    attention_problem problem = {shape->heads,  shape->kv_heads, shape->head_size,
                                 run->position, run->capacity,   shape->rotates_halves,
                                 run->fused};
    stage one = {
        "tile.attention", true,
        .operands = {layer->qkv, &run->turns, layer->keys, layer->values, run->scratch[0]}};
    if (!run->fused) {
        attention_plan_rotary(plan->traits, &problem, add_stage(plan, one));
        one.operands[ATTENTION_QKV] = run->scratch[0];
        attention_plan_store(plan->traits, &problem, add_stage(plan, one));
    }
    one.operands[ATTENTION_RESULT] = layer->attended;
    attention_plan(plan->traits, &problem, add_stage(plan, one));
}

static void gate(token_plan *plan, const decoder_layer *layer, input from)
{
    const program_buffer *const *scratch = plan->run->scratch;
    project(plan, &layer->gate, from, NULL, layer->up.count ? scratch[0] : layer->gated);
    if (!layer->up.count)
        return;
    project(plan, &layer->up, from, NULL, scratch[1]);
    stage one = {"tile.gate", .operands = {scratch[0], scratch[1], layer->gated}};
    swiglu_plan(plan->traits, plan->run->net.shape.inner, add_stage(plan, one));
}

static void plan_token(token_plan *plan)
{
    const decoder *run = plan->run;
    const program_buffer *x = run->layers[0].input;
    for (const decoder_layer *at = run->layers; at < run->layers + run->net.shape.layers; at++) {
        project(plan, &at->to_qkv, normed(plan, x, at->attention_gain), NULL, at->qkv);
        attend(plan, at);
        project(plan, &at->from_heads, plain(at->attended), x, at->middle);
        gate(plan, at, normed(plan, at->middle, at->feed_gain));
        project(plan, &at->down, plain(at->gated), at->middle, at->output);
        x = at->output;
    }
    project(plan, &run->to_logits, normed(plan, x, run->output_gain), NULL, run->logits);
    argmax_plan(plan->traits, run->net.shape.vocabulary,
                add_stage(plan, (stage){"tile.argmax", .operands = {run->logits, run->leaders}}));
}

/* The CPU's launches keep their groups, since waking its threads is their cost. */
static bool add_empty(const token_plan *plan, const program *in_place_of, program *steps)
{
    for (size_t i = 0; i < in_place_of->step_count; i++) {
        if (!plan_stand_in(plan->traits, plan->run->leaders, steps, plan->why))
            return false;
        for (int axis = 0; axis < 3 && plan_is_native(plan->traits); axis++)
            steps->steps[steps->step_count - 1].groups[axis] = in_place_of->steps[i].groups[axis];
    }
    return true;
}

static bool add_steps(decoder *run, bool attends, bool does_rest, program *steps, fault *why)
{
    token_plan plan = {run, &run->exp->device->traits, .ok = true, .why = why};
    plan_token(&plan);
    program_add_copy(steps, run->host_input, run->input);
    for (size_t i = 0; plan.ok && i < plan.stages.count; i++) {
        const stage *one = &plan.stages.items[i];
        const candidate *choice;
        plan.ok = stages_choose(run->exp, &plan.stages, i, &choice, why);
        if (plan.ok && (one->attends ? attends : does_rest))
            program_append(steps, &choice->program, one->operands);
        else if (plan.ok)
            plan.ok = add_empty(&plan, &choice->program, steps);
    }
    program_add_copy(steps, run->leaders, run->host_leaders);
    stages_clear(&plan.stages);
    return plan.ok && program_load(run->exp->device, steps, NULL, why);
}

bool decoder_add_steps(decoder *run, program *steps, fault *why)
{
    return add_steps(run, true, true, steps, why);
}

bool decoder_add_hollow_steps(decoder *run, bool attends, program *steps, fault *why)
{
    return add_steps(run, attends, false, steps, why);
}

/* The embedding is looked up on the host, as in llama.cpp: its table then needs no device memory.
 */
bool decoder_step(decoder *run, const stopwatch *batch, sample *out, fault *why)
{
    const model_shape *shape = &run->net.shape;
    uint64_t start = clock_ns();
    float *embedded = run->host_input->region.host;
    run->taken = run->token;
    tensor_decode_row(&run->net.tensors[EMBEDDING], run->taken, run->row);
    for (uint64_t i = 0; i < shape->hidden; i++)
        embedded[i] = (float)run->row[i];
    memcpy((char *)embedded + run->input->bytes - run->turns.bytes, run->factors, run->turns.bytes);
    uint64_t embedding_ns = clock_ns() - start;
    sample times;
    if (!stopwatch_run(run->exp->device, batch, run->exp->wait, &times, why))
        return false;
    float place = argmax_pick(run->host_leaders->region.host, shape->vocabulary).place;
    /* Nonsense is left for the check to report. */
    run->token = place >= 0 && place < (float)shape->vocabulary ? (uint64_t)place : 0;
    *out = (sample){(double)(clock_ns() - start), (double)embedding_ns + times.submit_ns, NAN};
    return true;
}
