/* One call as an application would make it. */
#include "suites/offload/offload.h"

#include "base/sizes.h"
#include "suites/payload.h"

#define NOT_A_NUMBER 0xffffffffU

typedef struct state {
    offload_call call;
    operands set;
    region on_host[OP_MAX_OPERANDS]; /* of those that are copied */
    bool weights_from_pool;          /* copied from the host's pool, not used in the device's */
} state;

/* The ways of calling for one shape are prepared one after another, and can share a trial. */
static struct {
    op_problem problem;
    uint32_t memory;
    bool cold;
    char tile[sizeof((recipe *)0)->name];
} last_trial;

static bool prepare_operands(experiment *exp, operands *set, fault *why)
{
    const op_problem *now = &set->problem;
    const op_problem *then = &last_trial.problem;
    if (!exp->hint && now->kind == then->kind && now->variant == then->variant &&
        now->m == then->m && now->n == then->n && now->k == then->k &&
        set->memory == last_trial.memory && (set->pool != NULL) == last_trial.cold)
        exp->hint = last_trial.tile;
    if (!operands_prepare(exp, set, why))
        return false;
    const char *tile = json_get_text(exp->row.chosen, "tile");
    if (tile) {
        last_trial.problem = *now;
        last_trial.memory = set->memory;
        last_trial.cold = set->pool != NULL;
        snprintf(last_trial.tile, sizeof last_trial.tile, "%s", tile);
    }
    return true;
}

static uint32_t host_memory(const experiment *exp)
{
    return json_text_is(exp->params, "memory", "pinned") ? GPURUN_MEMORY_PINNED : POOL_PAGEABLE;
}

static bool prepare_host_side(experiment *exp, state *own, size_t operand, fault *why)
{
    uint64_t bytes = op_operand_bytes(&own->call.problem, operand);
    bool output = operand + 1 == own->set.count;
    region *made = &own->on_host[operand];
    region_request pinned = {"a pinned array", bytes, GPURUN_MEMORY_PINNED, output};
    return (host_memory(exp) == POOL_PAGEABLE ? payload_pageable(exp, bytes, output, made, why)
                                              : experiment_region(exp, pinned, made, why)) &&
           (output ||
            region_randomize(exp, made, bytes, operands_stream(exp, operand), false, why));
}

/* The trial left the right inputs on the device, and they would hide an upload that did nothing. */
static bool prepare_copies(experiment *exp, state *own, fault *why)
{
    command_list spoiling = {0};
    bool ready = true;
    for (size_t i = 0; ready && i < own->set.count; i++) {
        if (!own->call.copied[i])
            continue;
        commands_fill(&spoiling, operands_span(&own->set, i, 0), NOT_A_NUMBER);
        ready = (own->weights_from_pool && i == own->call.weights) ||
                prepare_host_side(exp, own, i, why);
    }
    ready = ready && (!spoiling.count || device_run(exp->device, &spoiling, why));
    commands_clear(&spoiling);
    return ready;
}

static bool record(experiment *exp, uint64_t copy, command_list *commands, fault *why)
{
    (void)copy;
    state *own = exp->state;
    operands *set = &own->set;
    size_t result = set->count - 1;
    region on_device[OP_MAX_OPERANDS] = {{{0}, NULL}};
    gpurun_span spans[OP_MAX_OPERANDS] = {{0}};
    for (size_t i = 0; i < set->count; i++)
        on_device[i] = (region){operands_span(set, i, 0), NULL};
    if (set->pool)
        *(own->weights_from_pool ? &own->on_host[set->weights] : &on_device[set->weights]) =
            operands_next_weights(set);

    for (size_t i = 0; i < set->count; i++) {
        spans[i] = on_device[i].span;
        if (own->call.copied[i] && i != result)
            payload_move(commands, &own->on_host[i], &on_device[i]);
    }
    /* A library's gemv adds to y, so an application must put b there first. */
    if (op_accumulates(set->op))
        commands_copy(commands, spans[result - 1], spans[result]);
    if (!op_record(set->op, spans, commands, why))
        return false;
    if (own->call.copied[result])
        payload_move(commands, &on_device[result], &own->on_host[result]);
    return true;
}

/* Cold weights are taken just before each call, since other cases take theirs from the same pool.
 */
static bool measure_cold(experiment *exp, uint64_t copy, sample *out, fault *why)
{
    stopwatch watch = {0};
    bool ran = record(exp, copy, &watch.commands, why) &&
               stopwatch_ready(exp->device, &watch, (batch_options){.mode = exp->mode}, why) &&
               stopwatch_run(exp->device, &watch, exp->wait, out, why);
    stopwatch_clear(exp->device, &watch);
    return ran;
}

static bool verify(experiment *exp, fault *why)
{
    const state *own = exp->state;
    size_t result = own->set.count - 1;
    return operands_verify(exp, &own->set, own->call.copied[result] ? &own->on_host[result] : NULL,
                           why);
}

bool offload_prepare(experiment *exp, fault *why)
{
    state *own = experiment_state(exp, sizeof *own);
    const offload_call *call = &own->call;
    own->call = call_of(exp->params);
    operands *set = &own->set;
    *set = (operands){call->problem, call->shared ? GPURUN_MEMORY_SHARED : GPURUN_MEMORY_DEVICE,
                      .weights = call->weights};
    bool cold = call->has_weights && json_text_is(exp->params, "cache", "cold");
    own->weights_from_pool = cold && call->copied[call->weights];
    uint64_t stride = size_round_up(op_operand_bytes(&call->problem, call->weights), 4096);
    weight_pool *pool = NULL;
    if (!op_possible(exp->device, &call->problem, why) ||
        (cold && !pool_get(exp, own->weights_from_pool ? host_memory(exp) : set->memory, stride,
                           &pool, why)))
        return false;
    set->pool = own->weights_from_pool ? NULL : pool;
    if (!prepare_operands(exp, set, why) || !prepare_copies(exp, own, why))
        return false;
    set->pool = pool;
    set->stride = stride;

    exp->record = record;
    exp->measure = cold ? measure_cold : NULL;
    exp->verify = verify;
    exp->host_only = true;
    return true;
}
