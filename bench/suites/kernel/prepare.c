/* A user's kernel as an experiment. */
#include "suites/kernel/kernel.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/parameter.h"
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
    for (size_t i = 0; i < user->desc.constant_count; i++)
        free((void *)user->constants[i].value);
    free(user->constants);
    launch_clear(&user->launch);
    kernel_source_clear(&user->source);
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

static bool verify(experiment *exp, fault *why)
{
    return kernel_check_untouched(exp, why) && kernel_check_outputs(exp, why);
}

/* The costly part is done once for a case; all that measure it later follow the decision. */
static bool vet(experiment *exp, fault *why)
{
    const json_t *decided =
        exp->decided ? exp->decided : json_object_get(exp->attachment, "decided");
    bool restored = json_text_is(decided, "inputs", "restored");
    if (!decided && !(kernel_try_launches(exp, why) && kernel_consumes_input(exp, &restored, why)))
        return false;
    if (restored) {
        exp->restores_each = true;
        restore_outputs(exp->state);
        exp->row.method = METHOD_RESTORED;
        json_set_text(exp->row.chosen, "inputs", "restored");
        row_note(&exp->row, "restored",
                 "its time depends on what the last launch left, so each is timed alone, on "
                 "restored buffers");
    }
    return !restored || kernel_restore(exp, why);
}

static bool load_source(experiment *exp, kernel_source *source, fault *why)
{
    const char *backend = exp->device->backend->name;
    char own_key[128];
    snprintf(own_key, sizeof own_key, "source.%s", backend);
    const char *key = json_object_get(exp->params, own_key) ? own_key : "source";
    if (!json_object_get(exp->params, key))
        return fault_skip(why, "no_source", "the section has no source, and no %s", own_key);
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

static void describe_source(const experiment *exp, user_kernel *user)
{
    user->constants = memory_zeroed(json_object_size(exp->params), sizeof *user->constants);
    user->parameters = parameter_check_of(&user->launch);
    user->desc = (gpurun_kernel_desc){
        .format = user->source.format,
        .code = user->source.code,
        .code_bytes = user->source.bytes,
        .entry = user->source.entry,
        .source_name = user->source.path,
        .constants = user->constants,
        .parameters = user->source.checked ? NULL : &user->parameters,
    };
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)exp->params, key, value) {
        const char *name = ascii_prefix(key, "define.");
        if (name)
            user->constants[user->desc.constant_count++] = (gpurun_pair){name, json_as_text(value)};
    }
    /* A driver's cache may not notice that a header has changed. */
    if (user->source.headers)
        user->constants[user->desc.constant_count++] =
            (gpurun_pair){"GPURUN_HEADERS", text_format("h%" PRIx64, user->source.headers)};
}

/* Its buffers are bound later, since compiling may show that they need not be made. */
static bool add_launch(experiment *exp, user_kernel *user, fault *why)
{
    const kernel_launch *launch = &user->launch;
    describe_source(exp, user);
    program_step step = {.source = &user->desc, .shared_bytes = (uint32_t)launch->shared_bytes};
    /* A portable kernel counts its threads in 32 bits. */
    bool portable = text_equal(user->source.format, "portable");
    for (int axis = 0; axis < 3; axis++) {
        uint64_t most = size_min(exp->device->traits.max_groups[axis], UINT32_MAX);
        if (!device_within(launch->groups[axis], most, "groups along an axis", why) ||
            !device_within(launch->groups[axis] * launch->group[axis],
                           portable ? UINT32_MAX : UINT64_MAX, "threads along an axis", why))
            return false;
        step.groups[axis] = launch->groups[axis];
        user->desc.group[axis] = (uint32_t)launch->group[axis];
    }
    program_step *added = program_add_step(&exp->program, step);
    for (size_t i = 0; i < launch->arg_count; i++) {
        const argument *arg = &launch->args[i];
        if (arg->role == ROLE_SCALAR)
            program_add_arg(added, arg_value(arg->value, arg->type->block_bytes));
        else if (arg->role == ROLE_LOCAL)
            program_add_arg(added, (step_arg){STEP_ARG_LOCAL, .bytes = argument_bytes(arg)});
        else
            program_add_arg(added, arg_buffer(NULL));
    }
    return true;
}

static bool create_buffers(experiment *exp, user_kernel *user, fault *why)
{
    bool bind_margins = !kernel_source_measures_buffers(&user->source);
    bool has_expectation = false, in_place = false;
    uint64_t bytes = 0;
    user->buffers = memory_zeroed(user->launch.arg_count, sizeof *user->buffers);
    for (size_t i = 0; i < user->launch.arg_count; i++) {
        const argument *arg = &user->launch.args[i];
        if (!argument_is_buffer(arg))
            continue;
        user_buffer *buffer = &user->buffers[user->buffer_count++];
        if (!user_buffer_create(exp, arg, i, buffer, why))
            return false;
        exp->program.steps[0].args[i] = user_buffer_binding(exp, buffer, bind_margins);
        in_place |= arg->role == ROLE_INOUT;
        has_expectation |= arg->expected.type != NULL;
        bytes += argument_bytes(arg);
    }
    if (in_place)
        restore_outputs(user);
    if (json_object_get(exp->params, "bytes"))
        experiment_note_cache(exp, bytes);
    free(exp->row.check);
    exp->row.check = text_copy(has_expectation ? "file" : "none");
    return true;
}

bool kernel_prepare(experiment *exp, fault *why)
{
    user_kernel *user = experiment_state(exp, sizeof *user);
    exp->release = release;
    exp->vet = vet;
    exp->verify = verify;
    const char *folder = json_get_text(exp->attachment, "folder");
    if (!load_source(exp, &user->source, why))
        return false;
    launch_error error;
    if (!launch_read(exp->params, folder, &user->launch, &error))
        return fault_fail(why, "input", "%s: %s", error.key, error.cause.text);
    return add_launch(exp, user, why) && program_compile(exp->device, &exp->program, NULL, why) &&
           create_buffers(exp, user, why);
}
