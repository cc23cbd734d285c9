/* A user's kernel as an experiment. */
#include "suites/kernel/kernel.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/scan.h"
#include "suites/kernel/buffer.h"
#include "suites/kernel/launch.h"
#include "suites/kernel/source.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

typedef struct user_kernel {
    kernel_source source;
    kernel_launch launch;
    gpurun_arg *args;
    kernel_buffer *buffers;
    size_t buffer_count;
    gpurun_command command;
} user_kernel;

static void release(experiment *exp)
{
    user_kernel *user = exp->state;
    if (user->command.kernel)
        device_kernel_destroy(exp->device, user->command.kernel);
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

static bool reset(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    for (size_t i = 0; i < user->buffer_count; i++)
        if (buffer_needs_restoring(&user->buffers[i]) &&
            !buffer_restore(exp, &user->buffers[i], why))
            return false;
    return true;
}

char *kernel_copy_path(const char *copies, size_t index)
{
    return text_format("%s-%zu.npy", copies, index);
}

static bool check_against(experiment *exp, const kernel_buffer *buffer, const npy_array *expected,
                          const char *authority, FILE *copy, fault *why)
{
    const user_kernel *user = exp->state;
    comparison rule = comparison_of(buffer->arg, expected, authority, user->launch.tolerance);
    return buffer_check_output(exp, buffer, &rule, copy, why);
}

/* The first run's output is left for the supervisor to compare, and later runs must match it. A
 * copy that can't be written is missed there, and the row is then unchecked. */
static bool check_for_peers(experiment *exp, const kernel_buffer *buffer, const char *path,
                            fault *why)
{
    npy_array earlier;
    value_error ignored;
    if (npy_open(path, &earlier, &ignored)) {
        bool same =
            check_against(exp, buffer, &earlier, "an earlier run on this device", NULL, why);
        npy_close(&earlier);
        return same;
    }
    /* The temporary folder may be in memory. */
    FILE *copy = host_has_room(argument_bytes(buffer->arg), why) ? fopen(path, "wbe") : NULL;
    if (copy)
        npy_write_header(copy, buffer->arg->type, buffer->arg->count);
    bool finite = check_against(exp, buffer, NULL, NULL, copy, why);
    if (copy && (ferror(copy) | fclose(copy)))
        unlink(path);
    return finite;
}

static bool check_output(experiment *exp, const kernel_buffer *buffer, fault *why)
{
    const user_kernel *user = exp->state;
    const argument *arg = buffer->arg;
    const char *copies = json_get_text(exp->attachment, "copies");
    if (arg->expected.type)
        return check_against(exp, buffer, &arg->expected, "the expected file", NULL, why);
    if (!argument_needs_peer(arg))
        return true;
    if (!copies)
        return check_against(exp, buffer, NULL, NULL, NULL, why);
    char *path = kernel_copy_path(copies, (size_t)(arg - user->launch.args));
    bool right = check_for_peers(exp, buffer, path, why);
    free(path);
    return right;
}

static bool verify(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    for (size_t i = 0; i < user->buffer_count; i++)
        if (!buffer_check_untouched(exp, &user->buffers[i], why))
            return false;
    for (size_t i = 0; i < user->buffer_count; i++)
        if (!check_output(exp, &user->buffers[i], why))
            return false;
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
    if (!kernel_source_read(exp->params, key, json_get_text(file, "path"), source, &cause))
        return fault_fail(why, "input", "%s", cause.text);
    if (kernel_source_hash(source) >> 1 != json_get_count(file, "hash"))
        return fault_fail(why, "input", "%s changed after the run began", source->path);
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
            user->args[i] = (gpurun_arg){GPURUN_ARG_VALUE, arg->type->bytes, .value = arg->value};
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

static bool compile(experiment *exp, user_kernel *user, fault *why)
{
    gpurun_pair *constants = memory_zeroed(json_object_size(exp->params), sizeof *constants);
    gpurun_kernel_desc desc = {
        .format = user->source.format,
        .code = user->source.code,
        .code_bytes = user->source.bytes,
        .entry = user->source.entry,
        .source_name = user->source.path,
        .constants = constants,
        .arg_count = user->command.arg_count,
        .args = user->args,
    };
    memcpy(desc.group, user->command.group, sizeof desc.group);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)exp->params, key, value) {
        const char *name = scan_prefix(key, "define.");
        if (name)
            constants[desc.constant_count++] = (gpurun_pair){name, json_as_text(value)};
    }
    /* A driver's cache may not notice that a header has changed. */
    if (user->source.headers)
        constants[desc.constant_count++] =
            (gpurun_pair){"GPURUN_HEADERS", text_format("h%" PRIx64, user->source.headers)};
    gpurun_kernel *kernel = NULL;
    bool compiled = device_kernel_create(exp->device, &desc, &kernel, why);
    user->command.kernel = compiled ? kernel : NULL;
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
        if (buffer_needs_restoring(buffer))
            exp->reset = reset;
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
    exp->verify = verify;
    const char *folder = json_get_text(exp->attachment, "folder");
    if (!load_source(exp, &user->source, why))
        return false;
    launch_error error;
    if (!launch_read(exp->params, folder, &user->launch, &error))
        return fault_fail(why, "input", "%s: %s", error.key, error.cause.text);
    return shape_command(exp, user, why) && compile(exp, user, why) &&
           create_buffers(exp, user, why);
}
