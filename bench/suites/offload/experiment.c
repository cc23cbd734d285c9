/* One call as an application would make it. */
#include "suites/offload/offload.h"

#include "matvec/matvec.h"

#include <stdio.h>

typedef struct state {
    offload_call call;
    operands on_device;
    operands seen; /* by the application: the host's side of those that are copied */
    weight_pool *pool;
    program_buffer cold_weights; /* a part of the pool */
} state;

/* The ways of calling for one shape are prepared one after another, and can share a trial. */
static struct {
    op_problem problem;
    uint32_t memory;
    bool cold;
    char tile[sizeof((candidate *)0)->name];
} last_trial;

static bool add_operation(experiment *exp, const state *own, fault *why)
{
    const operands *set = &own->on_device;
    const op_problem *now = &set->problem;
    const op_problem *then = &last_trial.problem;
    bool cold = set->buffers[own->call.weights] == &own->cold_weights;
    if (!exp->hint && now->op == then->op && now->variant == then->variant && now->m == then->m &&
        now->n == then->n && now->k == then->k && set->memory == last_trial.memory &&
        cold == last_trial.cold)
        exp->hint = last_trial.tile;
    if (!operands_append(exp, set, why))
        return false;
    const char *tile = json_get_text(exp->row.chosen, "tile");
    if (tile) {
        last_trial.problem = *now;
        last_trial.memory = set->memory;
        last_trial.cold = cold;
        snprintf(last_trial.tile, sizeof last_trial.tile, "%s", tile);
    }
    return true;
}

static uint32_t host_memory(const experiment *exp)
{
    return json_text_is(exp->params, "memory", "pinned") ? GPURUN_MEMORY_PINNED : MEMORY_PAGEABLE;
}

static bool prepare_buffers(experiment *exp, state *own, fault *why)
{
    const offload_call *call = &own->call;
    if (call->has_weights && json_text_is(exp->params, "cache", "cold")) {
        bool copied = call->copied[call->weights];
        own->cold_weights = operands_buffer(exp, &call->problem, call->weights);
        if (!pool_get(exp, copied ? host_memory(exp) : own->on_device.memory,
                      own->cold_weights.bytes, &own->pool, why))
            return false;
        (copied ? &own->seen : &own->on_device)->buffers[call->weights] = &own->cold_weights;
        if (!copied)
            pool_lend(own->pool, &own->cold_weights);
    }
    if (!operands_load(exp, &own->on_device, why))
        return false;
    for (size_t i = 0; i < op_operand_count(call->problem.op); i++) {
        program_buffer array = operands_buffer(exp, &call->problem, i);
        array.memory = host_memory(exp);
        if (!call->copied[i])
            own->seen.buffers[i] = own->on_device.buffers[i];
        else if (!own->seen.buffers[i])
            own->seen.buffers[i] = experiment_buffer(exp, array, why);
        if (!own->seen.buffers[i])
            return false;
    }
    return true;
}

static bool add_steps(experiment *exp, const state *own, fault *why)
{
    const program_buffer *const *on_device = own->on_device.buffers;
    const bool *copied = own->call.copied;
    size_t result = op_operand_count(own->call.problem.op) - 1;
    for (size_t i = 0; i < result; i++)
        if (copied[i])
            program_add_copy(&exp->program, own->seen.buffers[i], on_device[i]);
    if (matvec_accumulates(&own->call.problem))
        program_add_copy(&exp->program, on_device[result - 1], on_device[result]);
    if (!add_operation(exp, own, why))
        return false;
    if (copied[result])
        program_add_copy(&exp->program, on_device[result], own->seen.buffers[result]);
    /* The trial had the right inputs on the device, which would hide an upload that did nothing. */
    for (size_t i = 0; i <= result; i++)
        if (copied[i] && !buffer_poison(exp->device, on_device[i], why))
            return false;
    return true;
}

/* Cold weights are taken just before each call, since other cases take theirs from the same pool.
 */
static bool measure_cold(experiment *exp, sample *out, fault *why)
{
    state *own = exp->state;
    pool_take(own->pool, &own->cold_weights);
    return experiment_time(exp, (program_range){0}, out, why);
}

static bool verify(experiment *exp, fault *why)
{
    const state *own = exp->state;
    return operands_verify(exp, &own->seen, why);
}

bool offload_prepare(experiment *exp, fault *why)
{
    state *own = experiment_state(exp, sizeof *own);
    own->call = call_of(exp->params);
    own->on_device.problem = own->seen.problem = own->call.problem;
    own->on_device.memory = own->call.shared ? GPURUN_MEMORY_SHARED : GPURUN_MEMORY_DEVICE;
    if (!operands_plan(exp, &own->call.problem, why) || !prepare_buffers(exp, own, why))
        return false;
    exp->measure = own->pool ? measure_cold : NULL;
    exp->verify = verify;
    exp->host_only = true;
    return add_steps(exp, own, why);
}
