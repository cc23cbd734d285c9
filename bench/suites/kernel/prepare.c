/* A user's kernel as an experiment. */
#include "suites/kernel/kernel.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/steps.h"
#include "suites/kernel/user_kernel.h"

#include <inttypes.h>
#include <string.h>

/* Of a row whose every timed launch begins on the stated input. */
#define METHOD_RESTORED 2

static void release(experiment *exp)
{
    user_kernel *user = exp->state;
    for (size_t i = 0; i < user->buffer_count; i++)
        user_buffer_clear(&user->buffers[i]);
    free(user->buffers);
    for (size_t i = 0; user->steps && i < user->launch.step_count; i++) {
        user_step *step = &user->steps[i];
        for (size_t k = 0; k < step->desc.constant_count; k++)
            free((void *)step->constants[k].value);
        free(step->constants);
        for (size_t k = 0; k < step->desc.variable_count; k++)
            free((void *)step->variables[k].data);
        free(step->variables);
        givens_clear(&step->givens);
        kernel_source_clear(&step->source);
    }
    free(user->steps);
    launch_clear(&user->launch);
}

bool kernel_restore(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    for (size_t i = 0; i < user->buffer_count; i++)
        if (argument_is_output(user->buffers[i].arg) &&
            !user_buffer_restore(exp, &user->buffers[i], why))
            return false;
    return true;
}

static void restore_outputs(const user_kernel *user)
{
    for (size_t i = 0; i < user->buffer_count; i++)
        user->buffers[i].whole->restored = argument_is_output(user->buffers[i].arg);
}

static bool is_cold(const user_kernel *user)
{
    return user->buffer_count && user->buffers->copies;
}

/* Of cold data, the first copy gets one more run. */
static bool verify(experiment *exp, fault *why)
{
    return (!is_cold(exp->state) ||
            (kernel_restore(exp, why) && program_run(exp->device, &exp->program, why))) &&
           kernel_check_untouched(exp, why) && kernel_check_outputs(exp, why);
}

static void bind_buffers(experiment *exp, const user_kernel *user)
{
    for (size_t s = 0; s < user->launch.step_count; s++) {
        const user_step *step = &user->steps[s];
        const bool margin = !kernel_source_measures_buffers(&step->source);
        for (size_t i = 0; i < step->givens.count; i++)
            for (size_t k = 0; k < user->buffer_count; k++)
                if (user->buffers[k].arg == step->givens.items[i].arg)
                    exp->program.steps[s].args[i] =
                        user_buffer_binding(exp, &user->buffers[k], margin);
    }
}

static bool time_on_restored_buffers(experiment *exp, fault *why)
{
    if (is_cold(exp->state))
        return fault_skip(why, "unsupported",
                          "its time depends on what the last launch left, and buffers that have "
                          "just been restored are not cold: leave out cache = cold");
    exp->restores_each = true;
    restore_outputs(exp->state);
    exp->row.method = METHOD_RESTORED;
    json_set_text(exp->row.chosen, "inputs", "restored");
    row_note(&exp->row, "restored",
             "its time depends on what the last launch left, so each is timed alone, on "
             "restored buffers");
    return kernel_restore(exp, why);
}

/* The costly part is done once for a case; all that measure it later follow the decision. */
static bool vet(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    /* A reference's time is of no interest, and it may be long. */
    if (json_object_get(exp->attachment, "streams"))
        return kernel_check_first_launch(exp, why);
    const json_t *again = json_object_get(exp->attachment, "decided");
    const json_t *decided = exp->decided ? exp->decided : again;
    /* A search restores to be safe, and leaves it to its final to refuse what can't be cold. */
    bool restored = json_text_is(decided, "inputs", "restored") && !is_cold(user);
    if (!decided && !(kernel_try_launches(exp, why) && kernel_consumes_input(exp, &restored, why)))
        return false;
    if (restored && !time_on_restored_buffers(exp, why))
        return false;
    for (size_t i = 0; i < user->buffer_count; i++)
        user->buffers[i].rotates = is_cold(user);
    bind_buffers(exp, user);
    return !user->launch.steps->name || again || kernel_time_steps(exp, why);
}

static bool load_source(experiment *exp, const char *step, kernel_source *source, fault *why)
{
    const char *backend = exp->device->backend->name;
    const char *key = step_source_key(exp->params, step, backend);
    if (!key)
        return fault_skip(why, "no_source", "the section has no source, and no source.%s", backend);
    value_error cause;
    const json_t *file = json_object_get(json_object_get(exp->attachment, "files"), key);
    if (!kernel_source_read(exp->params, key, json_get_text(file, "path"),
                            json_get_text(file, "options"), source, &cause))
        return fault_fail(why, "input", "%s", cause.text);
    if (kernel_source_hash(source) >> 1 != json_get_count(file, "hash"))
        return fault_fail(why, "input", "%s changed after the run began", source->path);
    source->checked = json_is_true(json_object_get(file, "checked"));
    const char *formats = exp->device->traits.formats;
    if (!text_has_word(formats, source->format))
        return fault_skip(why, "unsupported", "%s is %s, and the device takes: %s", source->path,
                          source->format, formats ? formats : "");
    json_set_text(exp->row.chosen, "format", source->format);
    return true;
}

/* A define that no step can take goes to all, for the plugin to refuse. */
static bool is_for_others(const user_kernel *user, const user_step *step, const char *define)
{
    bool taken = false;
    for (size_t i = 0; i < user->launch.step_count; i++)
        taken |= kernel_source_may_take(&user->steps[i].source, define);
    return !kernel_source_may_take(&step->source, define) &&
           (taken || !text_equal(step->source.format, "spirv"));
}

static void describe_source(const experiment *exp, const user_kernel *user, user_step *step)
{
    step->constants = memory_zeroed(json_object_size(exp->params), sizeof *step->constants);
    step->parameters = parameter_check_of(&step->givens);
    const char *entry = user->launch.steps[step - user->steps].entry;
    step->desc = (gpurun_kernel_desc){
        .format = step->source.format,
        .code = step->source.code,
        .code_bytes = step->source.bytes,
        .entry = entry ? entry : step->source.entry,
        .source_name = step->source.path,
        .constants = step->constants,
        .parameters = step->source.checked ? NULL : &step->parameters,
    };
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)exp->params, key, value) {
        const char *name = ascii_prefix(key, "define.");
        if (name && !is_for_others(user, step, name))
            step->constants[step->desc.constant_count++] = (gpurun_pair){name, json_as_text(value)};
    }
    /* A driver's cache may not notice that a header has changed. */
    if (step->source.headers)
        step->constants[step->desc.constant_count++] =
            (gpurun_pair){"GPURUN_HEADERS", text_format("h%" PRIx64, step->source.headers)};
}

/* The number that decides its random contents. */
static size_t stream_of(const experiment *exp, const user_kernel *user, const argument *arg)
{
    const json_t *streams = json_object_get(exp->attachment, "streams");
    return streams ? json_get_count(streams, arg->name) : (size_t)(arg - user->launch.args);
}

static bool add_variables(const experiment *exp, const user_kernel *user, const launch_step *grid,
                          user_step *step, fault *why)
{
    const char *format = step->source.format;
    step->variables = memory_zeroed(grid->arg_count, sizeof *step->variables);
    step->desc.variables = step->variables;
    for (size_t i = 0; i < grid->arg_count; i++) {
        const argument *arg = &user->launch.args[grid->args[i]];
        if (!argument_is_variable(arg, format))
            continue;
        /* A struct's buffer has room to spare. */
        const compound_layout layout = compound_lay_out(&arg->whole, format);
        free(layout.numbers);
        const void *data = user_input_make(exp, arg, stream_of(exp, user, arg), format, why);
        if (!data)
            return false;
        step->desc.flags |= GPURUN_KERNEL_VARIABLES;
        step->variables[step->desc.variable_count++] = (gpurun_variable){
            arg->name, data, arg->fill == FILL_COMPOUND ? layout.bytes : argument_bytes(arg)};
    }
    return true;
}

/* Its buffers are bound later, since compiling may show that they need not be made. */
static bool add_step(experiment *exp, const user_kernel *user, size_t index, fault *why)
{
    const launch_step *grid = &user->launch.steps[index];
    user_step *own = &user->steps[index];
    own->givens = givens_of(&user->launch, grid, own->source.format);
    describe_source(exp, user, own);
    program_step step = {.source = &own->desc, .shared_bytes = (uint32_t)grid->shared_bytes};
    /* A portable kernel counts its threads in 32 bits. */
    bool portable = text_equal(own->source.format, "portable");
    for (int axis = 0; axis < 3; axis++) {
        uint64_t most = size_min(exp->device->traits.max_groups[axis], UINT32_MAX);
        if (!device_within(grid->groups[axis], most, "groups along an axis", why) ||
            !device_within(grid->groups[axis] * grid->group[axis],
                           portable ? UINT32_MAX : UINT64_MAX, "threads along an axis", why))
            return false;
        step.groups[axis] = grid->groups[axis];
        own->desc.group[axis] = (uint32_t)grid->group[axis];
    }
    program_step *added = program_add_step(&exp->program, step);
    for (size_t i = 0; i < own->givens.count; i++) {
        const given *one = &own->givens.items[i];
        if (one->value)
            program_add_arg(added, arg_value(one->value, one->bytes));
        else if (one->arg->role == ROLE_LOCAL)
            program_add_arg(added, (step_arg){STEP_ARG_LOCAL, .bytes = argument_bytes(one->arg)});
        else
            program_add_arg(added, arg_buffer(NULL));
    }
    return add_variables(exp, user, grid, own, why) &&
           program_compile(exp->device, &exp->program, NULL, why);
}

static bool blame_step(const launch_step *step, fault *why)
{
    const fault cause = *why;
    if (step->name)
        fault_set(why, cause.outcome, cause.code, "step.%s: %s", step->name, cause.text);
    return false;
}

static bool add_steps(experiment *exp, user_kernel *user, fault *why)
{
    const kernel_launch *launch = &user->launch;
    user->steps = memory_zeroed(launch->step_count, sizeof *user->steps);
    for (size_t i = 0; i < launch->step_count; i++)
        if (!load_source(exp, launch->steps[i].name, &user->steps[i].source, why))
            return blame_step(&launch->steps[i], why);
    for (size_t i = 0; i < launch->step_count; i++)
        if (!add_step(exp, user, i, why))
            return blame_step(&launch->steps[i], why);
    return true;
}

/* The language of the first step that takes it. */
static const char *format_for(const user_kernel *user, const argument *arg)
{
    for (const user_step *step = user->steps; step < user->steps + user->launch.step_count; step++)
        for (size_t i = 0; i < step->givens.count; i++)
            if (step->givens.items[i].arg == arg)
                return step->source.format;
    return user->steps->source.format;
}

/* All buffers go round together. Data that is large enough is cold by itself. */
static bool add_cold_copies(experiment *exp, const user_kernel *user, fault *why)
{
    uint64_t round = 0;
    for (size_t i = 0; i < user->buffer_count; i++)
        round = size_add(round, buffer_cold_stride(argument_bytes(user->buffers[i].arg)));
    const uint64_t copies = round ? size_div_up(buffer_cold_bytes(&exp->device->traits), round) : 1;
    for (size_t i = 0; copies > 1 && i < user->buffer_count; i++)
        if (!user_buffer_add_copies(exp, &user->buffers[i], copies, why))
            return false;
    return true;
}

static bool create_buffers(experiment *exp, user_kernel *user, fault *why)
{
    const char *check = "none";
    bool in_place = false;
    uint64_t bytes = 0;
    user->buffers = memory_zeroed(user->launch.arg_count, sizeof *user->buffers);
    for (size_t i = 0; i < user->launch.arg_count; i++) {
        const argument *arg = &user->launch.args[i];
        if (!argument_is_buffer(arg))
            continue;
        if (!user_buffer_create(exp, arg, stream_of(exp, user, arg), format_for(user, arg),
                                &user->buffers[user->buffer_count++], why))
            return false;
        in_place |= arg->role == ROLE_INOUT;
        if (arg->expected.type)
            check = arg->by_reference ? "reference" : "file";
        bytes += argument_bytes(arg);
    }
    bind_buffers(exp, user);
    if (in_place)
        restore_outputs(user);
    free(exp->row.check);
    exp->row.check = text_copy(check);
    if (json_text_is(exp->params, "cache", "cold"))
        return add_cold_copies(exp, user, why);
    if (json_object_get(exp->params, "bytes"))
        experiment_note_cache(exp, bytes);
    return true;
}

bool kernel_prepare(experiment *exp, fault *why)
{
    user_kernel *user = experiment_state(exp, sizeof *user);
    exp->release = release;
    exp->vet = vet;
    exp->verify = verify;
    exp->host_only = json_object_get(exp->attachment, "streams");
    launch_error error;
    if (!launch_read_case(exp->params, exp->attachment, &user->launch, &error))
        return fault_fail(why, "input", "%s: %s", error.key, error.cause.text);
    return add_steps(exp, user, why) && create_buffers(exp, user, why);
}
