/* Checks what one launch left in the buffers. */
#include "suites/kernel/user_kernel.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "suites/kernel/kernel.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

bool kernel_check_untouched(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    for (size_t i = 0; i < user->buffer_count; i++)
        if (!user_buffer_check_untouched(exp, &user->buffers[i], why))
            return false;
    return true;
}

/* `earlier` stands in where there is no file, and may be NULL too. */
static comparison rule_for(const experiment *exp, const user_buffer *buffer,
                           const npy_array *earlier)
{
    const user_kernel *user = exp->state;
    const argument *arg = buffer->arg;
    bool has_file = arg->expected.type;
    const char *authority = arg->by_reference ? "the reference"
                            : has_file        ? "the expected file"
                                              : "an earlier launch";
    comparison rule =
        comparison_of(arg, has_file ? &arg->expected : earlier, authority, user->launch.tolerance);
    rule.zeroed = buffer->zeroed;
    return rule;
}

/* A copy that can't be written is missed by the supervisor, which then says so on the row. */
static void write_copy(const user_buffer *buffer, const char *path)
{
    const argument *arg = buffer->arg;
    fault ignored;
    /* The temporary folder may be in memory. */
    FILE *copy = host_has_room(argument_bytes(arg), &ignored) ? fopen(path, "wbe") : NULL;
    if (!copy)
        return;
    npy_write_header(copy, arg->type, arg->count);
    fwrite(buffer->answer, arg->type->block_bytes, arg->count, copy);
    if (ferror(copy) | fclose(copy))
        unlink(path);
}

/* The first worker leaves it for the supervisor to compare with other devices' and other rows'.
 * Later ones hold an integer output to it, since that has no rounding to excuse another digest. */
static bool share_answer(experiment *exp, const user_buffer *buffer, fault *why)
{
    const user_kernel *user = exp->state;
    const argument *arg = buffer->arg;
    if (!argument_needs_peer(arg) ||
        (exp->decided && (arg->type->kind == 'f' || argument_records(arg))))
        return true;
    char digest[17];
    snprintf(digest, sizeof digest, "%016" PRIx64,
             hash_bytes(HASH_START, buffer->answer, argument_bytes(arg)));
    char *key = kernel_digest_key(arg->name);
    const char *earlier = json_get_text(exp->decided, key);
    json_set_text(exp->row.chosen, key, digest);
    free(key);
    const char *copies = json_get_text(exp->attachment, "copies");
    if (copies && !exp->decided) {
        char *path = kernel_copy_path(copies, (size_t)(arg - user->launch.args));
        write_copy(buffer, path);
        free(path);
    }
    return !earlier || text_equal(earlier, digest) ||
           fault_wrong(why, "mismatch",
                       "%s came out differently in another process, from the same input: a race, "
                       "or a read of memory that was never set",
                       arg->name);
}

static bool check_first(experiment *exp, user_buffer *buffer, fault *why)
{
    buffer->answer = user_buffer_host_room(buffer, why);
    if (!buffer->answer ||
        !user_buffer_read(exp, buffer, 0, buffer->arg->count, buffer->answer, why))
        return false;
    comparison rule = rule_for(exp, buffer, NULL);
    return comparison_check_all(&rule, buffer->answer, why) && share_answer(exp, buffer, why);
}

/* Most launches repeat the first bit for bit, which is quick to see. */
static bool check_again(experiment *exp, const user_buffer *buffer, fault *why)
{
    const argument *arg = buffer->arg;
    uint64_t width = arg->type->block_bytes;
    const npy_array earlier = {.type = arg->type, .count = arg->count, .data = buffer->answer};
    comparison rule = {0};
    const uint64_t most = comparison_piece(arg);
    void *piece = memory_resize(NULL, size_min(arg->count, most), width);
    bool right = true;
    for (uint64_t first = 0; right && first < arg->count; first += most) {
        size_t count = size_min(arg->count - first, most);
        right = user_buffer_read(exp, buffer, first, count, piece, why);
        if (!right || memcmp(piece, buffer->answer + first * width, count * width) == 0)
            continue;
        if (!rule.arg)
            rule = rule_for(exp, buffer, &earlier);
        right = comparison_check(&rule, first, count, piece, why);
    }
    free(piece);
    return right;
}

bool kernel_check_outputs(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    for (size_t i = 0; i < user->buffer_count; i++) {
        user_buffer *buffer = &user->buffers[i];
        if (argument_is_output(buffer->arg) && !buffer->arg->unchecked &&
            !(buffer->answer ? check_again(exp, buffer, why) : check_first(exp, buffer, why)))
            return false;
    }
    return true;
}
