#include "runner/experiment.h"

#include "base/memory.h"
#include "base/text.h"

experiment *experiment_create(device *dev, waker *clock, const json_t *request)
{
    experiment *exp = memory_zeroed(1, sizeof *exp);
    exp->device = dev;
    exp->waker = clock;
    exp->request = json_incref((json_t *)request);
    exp->params = json_object_get(request, "params");
    exp->attachment = json_object_get(request, "attachment");
    exp->hint = json_get_text(request, "hint");
    exp->decided = json_object_get(request, "decided");
    exp->seed = json_get_count(request, "seed");
    exp->mode =
        json_text_is(exp->params, "mode", "replay") ? GPURUN_MODE_REPLAY : GPURUN_MODE_DIRECT;
    exp->wait = json_text_is(exp->params, "wait", "block") ? GPURUN_WAIT_BLOCK : GPURUN_WAIT_SPIN;
    exp->units = 1;
    exp->row.check = text_copy("reference");
    exp->row.notes = json_array();
    exp->row.chosen = json_object();
    exp->row.metrics = json_object();
    return exp;
}

void experiment_destroy(experiment *exp)
{
    if (!exp)
        return;
    if (exp->release)
        exp->release(exp);
    program_destroy(exp->device, &exp->program);
    candidates_clear(&exp->candidates);
    json_decref(exp->request);
    row_clear(&exp->row);
    free(exp->state);
    free(exp);
}

void *experiment_state(experiment *exp, size_t bytes)
{
    free(exp->state);
    exp->state = memory_zeroed(1, bytes);
    return exp->state;
}

program_buffer *experiment_buffer(experiment *exp, program_buffer buffer, fault *why)
{
    /* The first worker's guards show a stray write best, and the others' a stray read. */
    buffer.wild_guards = exp->decided != NULL;
    program_buffer *added = program_add_buffer(&exp->program, buffer);
    return buffer_load(exp->device, added, exp->program.buffer_count - 1, why) ? added : NULL;
}

static void explain_missing_pin(const candidate_list *list, const char *pin, fault *why)
{
    fault_set(why, OUTCOME_SKIPPED, "no_such_tile",
              "the device has no tile '%s' for this size; it has: %s", pin, list->items[0].name);
    for (size_t i = 1; i < list->count; i++)
        fault_set(why, OUTCOME_SKIPPED, why->code, "%s, %s", why->text, list->items[i].name);
}

/* As when the driver is older than the kernel's compiler. Refusals are kept, so this is quick. */
static void note_refusal(experiment *exp)
{
    candidate *likeliest = exp->candidates.items;
    fault why;
    if (!likeliest->reserve && likeliest->program.steps[0].kernel &&
        !program_compile(exp->device, &likeliest->program, NULL, &why))
        row_note(&exp->row, "tile_refused", "the likeliest tile, %s, could not be tried: %s",
                 likeliest->name, why.text);
}

const program *experiment_choose(experiment *exp, const char *pin,
                                 const program_buffer *const *operands, fault *why)
{
    candidate *choice = candidates_find(&exp->candidates, pin ? pin : exp->hint);
    if (!choice && pin)
        explain_missing_pin(&exp->candidates, pin, why);
    if (!choice && !pin) {
        const bool hasty = json_is_true(json_object_get(exp->request, "untuned"));
        choice = tune(exp->device, &exp->candidates, (tuning){operands, exp->waker, .hasty = hasty},
                      why);
        note_refusal(exp);
    }
    if (!choice)
        return NULL;
    /* A library describes itself when its call is made. */
    const kernel_row *first = choice->program.steps[0].kernel;
    if (first) {
        if (!program_compile(exp->device, &choice->program, NULL, why))
            return NULL;
        json_set_text(exp->row.chosen, "tile", choice->name);
        device_describe_kernel(exp->device, first, exp->row.chosen);
    }
    return &choice->program;
}

bool experiment_time(experiment *exp, program_range range, sample *out, fault *why)
{
    batch_options options = {.mode = exp->mode, .flags = exp->batch_flags};
    return program_time(exp->device, &exp->program, range, options, exp->wait, out, why);
}

void experiment_note_cache(experiment *exp, uint64_t bytes)
{
    json_set_count(exp->row.chosen, "working_set", bytes);
    if (bytes <= device_largest_cache(&exp->device->traits))
        row_note(&exp->row, "in_cache", "the data may fit in cache, so this is not memory's speed");
}
