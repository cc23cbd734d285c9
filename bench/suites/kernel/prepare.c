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
    if (user->command.kernel)
        device_kernel_destroy(exp->device, user->command.kernel);
    for (size_t i = 0; i < user->buffer_count; i++)
        buffer_clear(&user->buffers[i]);
    free(user->buffers);
    free(user->args);
    launch_clear(&user->launch);
    kernel_source_clear(&user->source);
}

static bool record(experiment *exp, uint64_t copy, command_list *commands, fault *why)
{
    (void)copy;
    (void)why;
    const user_kernel *user = exp->state;
    commands_add(commands, user->command);
    return true;
}

bool kernel_restore(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    for (size_t i = 0; i < user->buffer_count; i++)
        if (argument_is_output(user->buffers[i].arg) &&
            !buffer_restore(exp, &user->buffers[i], why))
            return false;
    return true;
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
        exp->refresh = kernel_restore;
        exp->reset = NULL;
        exp->row.method = METHOD_RESTORED;
        json_set_text(exp->row.chosen, "inputs", "restored");
        row_note(&exp->row, "restored",
                 "its time depends on what the last launch left, so each is timed alone, on "
                 "restored buffers");
    }
    return true;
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

static bool shape_command(const experiment *exp, user_kernel *user, fault *why)
{
    const kernel_launch *launch = &user->launch;
    user->args = memory_zeroed(launch->arg_count, sizeof *user->args);
    for (size_t i = 0; i < launch->arg_count; i++) {
        const argument *arg = &launch->args[i];
        if (arg->role == ROLE_SCALAR)
            user->args[i] =
                (gpurun_arg){GPURUN_ARG_VALUE, arg->type->block_bytes, .value = arg->value};
        else if (arg->role == ROLE_LOCAL)
            user->args[i] = (gpurun_arg){GPURUN_ARG_LOCAL, .bytes = (uint32_t)argument_bytes(arg)};
    }
    user->command = (gpurun_command){
        .kind = GPURUN_COMMAND_LAUNCH,
        .arg_count = (uint32_t)launch->arg_count,
        .args = user->args,
        .shared_bytes = (uint32_t)launch->shared_bytes,
    };
    /* A portable kernel counts its threads in 32 bits. */
    bool portable = text_equal(user->source.format, "portable");
    for (int axis = 0; axis < 3; axis++) {
        uint64_t most = size_min(exp->device->traits.max_groups[axis], UINT32_MAX);
        if (!device_within(launch->groups[axis], most, "groups along an axis", why) ||
            !device_within(launch->groups[axis] * launch->group[axis],
                           portable ? UINT32_MAX : UINT64_MAX, "threads along an axis", why))
            return false;
        user->command.groups[axis] = (uint32_t)launch->groups[axis];
        user->command.group[axis] = (uint32_t)launch->group[axis];
    }
    return true;
}

bool kernel_compile(experiment *exp, uint32_t flags, gpurun_command *command, fault *why)
{
    user_kernel *user = exp->state;
    gpurun_pair *constants = memory_zeroed(json_object_size(exp->params), sizeof *constants);
    const gpurun_parameter_check parameters = parameter_check_of(&user->launch);
    gpurun_kernel_desc desc = {
        .flags = flags,
        .format = user->source.format,
        .code = user->source.code,
        .code_bytes = user->source.bytes,
        .entry = user->source.entry,
        .source_name = user->source.path,
        .constants = constants,
        .arg_count = command->arg_count,
        .args = command->args,
        .parameters = user->source.checked || flags ? NULL : &parameters,
    };
    memcpy(desc.group, command->group, sizeof desc.group);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)exp->params, key, value) {
        const char *name = ascii_prefix(key, "define.");
        if (name)
            constants[desc.constant_count++] = (gpurun_pair){name, json_as_text(value)};
    }
    /* A driver's cache may not notice that a header has changed. */
    if (user->source.headers)
        constants[desc.constant_count++] =
            (gpurun_pair){"GPURUN_HEADERS", text_format("h%" PRIx64, user->source.headers)};
    gpurun_kernel *kernel = NULL;
    bool compiled = device_kernel_create(exp->device, &desc, &kernel, why);
    command->kernel = compiled ? kernel : NULL;
    for (size_t i = 0; i < desc.constant_count; i++)
        free((void *)constants[i].value);
    free(constants);
    return compiled;
}

static bool create_buffers(experiment *exp, user_kernel *user, fault *why)
{
    bool bind_margins = !kernel_source_measures_buffers(&user->source);
    bool has_expectation = false;
    uint64_t bytes = 0;
    for (size_t i = 0; i < user->launch.arg_count; i++) {
        const argument *arg = &user->launch.args[i];
        if (!argument_is_buffer(arg))
            continue;
        kernel_buffer *buffer = ARRAY_PUSH(user->buffers, user->buffer_count);
        if (!buffer_create(exp, arg, i, buffer, why))
            return false;
        user->args[i].span = buffer_binding(exp, buffer, bind_margins);
        if (arg->role == ROLE_INOUT)
            exp->reset = kernel_restore;
        has_expectation |= arg->expected.type != NULL;
        bytes += argument_bytes(arg);
    }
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
    exp->record = record;
    exp->vet = vet;
    exp->verify = verify;
    const char *folder = json_get_text(exp->attachment, "folder");
    if (!load_source(exp, &user->source, why))
        return false;
    launch_error error;
    if (!launch_read(exp->params, folder, &user->launch, &error))
        return fault_fail(why, "input", "%s: %s", error.key, error.cause.text);
    return shape_command(exp, user, why) && kernel_compile(exp, 0, &user->command, why) &&
           create_buffers(exp, user, why);
}
