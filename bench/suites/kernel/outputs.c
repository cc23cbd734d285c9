#include "suites/kernel/outputs.h"

#include "base/memory.h"
#include "base/text.h"
#include "suites/kernel/kernel.h"

#include <unistd.h>

char *kernel_copy_path(const char *copies, size_t index)
{
    return text_format("%s/output-%zu.npy", copies, index);
}

char *kernel_digest_key(const char *name)
{
    return text_format("digest.%s", name);
}

void outputs_close(npy_array *outputs, const kernel_launch *launch)
{
    for (size_t i = 0; outputs && i < launch->arg_count; i++)
        npy_close(&outputs[i]);
    free(outputs);
}

npy_array *outputs_collect(const char *copies, const kernel_launch *launch, bool complete)
{
    npy_array *outputs = memory_zeroed(launch->arg_count, sizeof *outputs);
    for (size_t i = 0; i < launch->arg_count; i++) {
        const argument *arg = &launch->args[i];
        char *path = kernel_copy_path(copies, i);
        value_error ignored;
        if (complete && argument_needs_peer(arg))
            complete = npy_open(path, &outputs[i], &ignored) && outputs[i].type == arg->type &&
                       outputs[i].count == arg->count;
        unlink(path);
        free(path);
    }
    if (complete)
        return outputs;
    outputs_close(outputs, launch);
    return NULL;
}

npy_array *outputs_measure(run *session, lane *one, const kernel_launch *launch)
{
    fault ignored;
    const char *copies = run_scratch(session, &ignored);
    const plan_case *item = one->item;
    plan_case own = *item;
    own.attachment = json_copy(item->attachment);
    json_set_text(own.attachment, "copies", copies);
    one->item = &own;
    run_measure(session, one, 1);
    one->item = item;
    json_decref(own.attachment);
    return copies ? outputs_collect(copies, launch, one->row.status == OUTCOME_OK) : NULL;
}
