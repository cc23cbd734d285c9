#include "suites/kernel/buffer.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "suites/kernel/source.h"

#include <inttypes.h>
#include <string.h>

#define LEAST_MARGIN_BYTES (64 * KIB)
#define MOST_MARGIN_BYTES (4 * MIB)
#define BINDING_ALIGNMENT 4096

typedef enum part { PART_BEFORE, PART_DATA, PART_AFTER } part;

static uint64_t part_count(const user_buffer *buffer, part which)
{
    return which == PART_DATA ? buffer->arg->count : buffer->margin;
}

/* In elements from the start of the whole. */
static uint64_t part_start(const user_buffer *buffer, part which)
{
    return which == PART_BEFORE ? 0
                                : buffer->margin + (which == PART_AFTER ? buffer->arg->count : 0);
}

/* Floats lie in (-limit, limit), and integers in [0, limit), or anywhere if it is NULL. */
static void make_random(const element_type *type, uint64_t stream, const void *limit,
                        uint64_t first, size_t count, unsigned char *out)
{
    if (type->kind != 'f') {
        uint64_t bound = limit ? element_get_bits(type, limit) : UINT64_MAX;
        for (size_t i = 0; i < count; i++)
            element_set_bits(type, out + i * type->block_bytes,
                             random_bits(stream, first + i) % bound);
        return;
    }
    double scale = limit ? element_get(type, limit) : 1;
    if (scale == 1 && type == ELEMENT_F32) {
        random_floats(stream, first, count, (void *)out);
        return;
    }
    float *floats = memory_resize(NULL, count, sizeof *floats);
    random_floats(stream, first, count, floats);
    for (size_t i = 0; i < count; i++)
        element_set_real(type, out + i * type->block_bytes, scale * floats[i]);
    free(floats);
}

static void make_input(const user_buffer *buffer, uint64_t first, size_t count, unsigned char *out)
{
    const argument *arg = buffer->arg;
    if (arg->fill == FILL_FILE) {
        npy_read(&arg->file, first, count, out);
    } else if (arg->fill == FILL_COMPOUND) {
        memcpy(out, buffer->compound + first, count);
    } else if (arg->fill == FILL_RANDOM) {
        make_random(arg->type, buffer->stream, arg->value, first, count, out);
    } else {
        for (uint64_t i = first; i < first + count; i++, out += arg->type->block_bytes) {
            if (arg->fill == FILL_VALUE)
                memcpy(out, arg->value, arg->type->block_bytes);
            else if (arg->type->kind == 'f')
                element_set_real(arg->type, out, (double)i);
            else
                element_set_bits(arg->type, out, i);
        }
    }
}

/* Any sum changes a signalling NaN, and no clamp, mask or product leaves all of these alone. */
static uint64_t margin_bits(const element_type *type, unsigned extreme)
{
    uint64_t sign = UINT64_C(1) << (8 * type->block_bytes - 1);
    unsigned fraction_bits = type->block_bytes == 2 ? 10 : type->block_bytes == 4 ? 23 : 52;
    uint64_t infinity = (sign - 1) >> fraction_bits << fraction_bits;
    const uint64_t reals[MARGIN_EXTREMES] = {0, sign | (infinity - 1), infinity - 1, infinity + 1};
    const uint64_t integers[MARGIN_EXTREMES] = {0, sign, sign - 1, UINT64_MAX};
    return (type->kind == 'f' ? reals : integers)[extreme];
}

static void make_margin(const user_buffer *buffer, uint64_t first, size_t count, unsigned char *out)
{
    const element_type *type = buffer->arg->type;
    if (buffer->margin_fill == MARGIN_NOISE) {
        make_random(type, buffer->noise, NULL, first, count, out);
        return;
    }
    element_set_bits(type, out, margin_bits(type, buffer->margin_fill));
    for (size_t made = 1; made < count; made *= 2)
        memcpy(out + made * type->block_bytes, out,
               size_min(made, count - made) * type->block_bytes);
}

/* What the elements hold before a launch. */
static void make_data(const user_buffer *buffer, uint64_t first, size_t count, unsigned char *out)
{
    uint64_t width = buffer->arg->type->block_bytes;
    if (buffer->arg->role == ROLE_OUT)
        memset(out, buffer->zeroed ? 0 : POISON_BYTE, count * width);
    else
        make_input(buffer, first, count, out);
}

static void fill_parts(const program_buffer *whole, uint64_t first, size_t count, void *out)
{
    const user_buffer *buffer = whole->context;
    for (part which = PART_BEFORE; which <= PART_AFTER; which++) {
        uint64_t start = size_max(first, part_start(buffer, which));
        uint64_t end =
            size_min(first + count, part_start(buffer, which) + part_count(buffer, which));
        unsigned char *at = (unsigned char *)out + element_bytes(whole->type, start - first);
        if (start < end && which == PART_DATA)
            make_data(buffer, start - buffer->margin, end - start, at);
        else if (start < end)
            make_margin(buffer, start, end - start, at);
    }
}

static bool write_part(experiment *exp, const user_buffer *buffer, part which, fault *why)
{
    uint64_t width = buffer->arg->type->block_bytes;
    return buffer_fill(exp->device, buffer->whole, part_start(buffer, which) * width,
                       part_count(buffer, which) * width, why);
}

static unsigned char *make_compound(const argument *arg, const char *format)
{
    unsigned char *bytes = memory_zeroed(argument_bytes(arg), 1);
    if (arg->placed)
        return memcpy(bytes, arg->placed, argument_bytes(arg));
    compound_layout layout = compound_lay_out(&arg->whole, format);
    compound_write(&layout, bytes);
    free(layout.numbers);
    return bytes;
}

void *user_input_make(const experiment *exp, const argument *arg, size_t index, const char *format,
                      fault *why)
{
    if (arg->fill == FILL_COMPOUND)
        return make_compound(arg, format);
    const user_buffer input = {.arg = arg, .stream = random_stream(exp->seed, index)};
    unsigned char *bytes = user_buffer_host_room(&input, why);
    if (bytes)
        make_input(&input, 0, arg->count, bytes);
    return bytes;
}

bool user_buffer_create(experiment *exp, const argument *arg, size_t index, const char *format,
                        user_buffer *buffer, fault *why)
{
    uint64_t bytes = argument_bytes(arg);
    uint64_t margin_bytes = size_min(size_round_up(bytes, BINDING_ALIGNMENT), MOST_MARGIN_BYTES);
    margin_bytes = size_max(margin_bytes, LEAST_MARGIN_BYTES);
    const char *backend = exp->device->backend->name;
    *buffer = (user_buffer){
        .arg = arg,
        .margin = margin_bytes / arg->type->block_bytes,
        .stream = random_stream(exp->seed, index),
        .noise = random_stream(hash_bytes(HASH_START, backend, strlen(backend)), index),
        .margin_fill = MARGIN_NOISE,
        .compound = arg->fill == FILL_COMPOUND ? make_compound(arg, format) : NULL,
    };
    program_buffer whole = {arg->name,
                            arg->type,
                            bytes + 2 * margin_bytes,
                            .fill = fill_parts,
                            .context = buffer,
                            .output = arg->role == ROLE_OUT,
                            .margin = margin_bytes};
    if (!device_within(bytes, exp->device->traits.max_binding_bytes, "bytes in one binding", why))
        return false;
    buffer->whole = experiment_buffer(exp, whole, why);
    return buffer->whole &&
           (!whole.output || user_buffer_fill_margins(exp, buffer, MARGIN_NOISE, why));
}

static void fill_copy(const program_buffer *copies, uint64_t first, size_t count, void *out)
{
    make_data(copies->context, first, count, out);
}

bool user_buffer_add_copies(experiment *exp, user_buffer *buffer, uint64_t count, fault *why)
{
    const argument *arg = buffer->arg;
    const program_buffer copies = {arg->name,         arg->type,         argument_bytes(arg),
                                   .fill = fill_copy, .context = buffer, .cold = true,
                                   .copies = count};
    buffer->copies = experiment_buffer(exp, copies, why);
    return buffer->copies;
}

void user_buffer_clear(user_buffer *buffer)
{
    free(buffer->compound);
    free(buffer->start);
    free(buffer->answer);
}

bool user_buffer_fill_margins(experiment *exp, user_buffer *buffer, unsigned fill, fault *why)
{
    buffer->margin_fill = fill;
    return write_part(exp, buffer, PART_BEFORE, why) && write_part(exp, buffer, PART_AFTER, why);
}

step_arg user_buffer_binding(const experiment *exp, const user_buffer *buffer, bool margin)
{
    if (buffer->rotates)
        return arg_buffer(buffer->copies);
    uint64_t bytes = argument_bytes(buffer->arg) + (margin ? buffer->whole->margin : 0);
    return (step_arg){.buffer = buffer->whole,
                      .offset = buffer->whole->margin,
                      .bytes = size_min(bytes, exp->device->traits.max_binding_bytes)};
}

unsigned char *user_buffer_host_room(const user_buffer *buffer, fault *why)
{
    uint64_t bytes = argument_bytes(buffer->arg);
    return host_has_room(bytes, why) ? memory_resize(NULL, bytes, 1) : NULL;
}

bool user_buffer_restore(experiment *exp, user_buffer *buffer, fault *why)
{
    const argument *arg = buffer->arg;
    if (!buffer->start && !buffer->zeroed) {
        unsigned char *start = user_buffer_host_room(buffer, why);
        for (uint64_t first = 0; start && first < arg->count; first += PIECE_ELEMENTS)
            make_data(buffer, first, size_min(arg->count - first, PIECE_ELEMENTS),
                      start + element_bytes(arg->type, first));
        buffer->start = start;
    }
    program_buffer *live = buffer->rotates ? buffer->copies : buffer->whole;
    live->kept = buffer->zeroed ? NULL : buffer->start;
    return buffer_restore(exp->device, live, why);
}

static bool check_part(experiment *exp, const user_buffer *buffer, part which, fault *why)
{
    const argument *arg = buffer->arg;
    uint64_t width = arg->type->block_bytes;
    uint64_t at;
    if (buffer_check_part(exp->device, buffer->whole, part_start(buffer, which) * width,
                          part_count(buffer, which) * width, &at, why))
        return true;
    if (why->outcome != OUTCOME_WRONG)
        return false;
    int64_t index = (int64_t)(at / width) - (int64_t)buffer->margin;
    if (which == PART_DATA)
        return fault_wrong(why, "mismatch",
                           "the kernel changed %s[%" PRId64 "], an input; if it should, make the "
                           "buffer inout",
                           arg->name, index);
    return fault_wrong(why, "out_of_bounds",
                       "a write out of bounds, to %s[%" PRId64 "] of %" PRIu64 " elements",
                       arg->name, index, arg->count);
}

bool user_buffer_check_untouched(experiment *exp, const user_buffer *buffer, fault *why)
{
    if (buffer->rotates && buffer->arg->role == ROLE_IN &&
        !buffer_check(exp->device, buffer->copies, why))
        return false;
    return check_part(exp, buffer, PART_AFTER, why) && check_part(exp, buffer, PART_BEFORE, why) &&
           (buffer->arg->role != ROLE_IN || check_part(exp, buffer, PART_DATA, why));
}

bool user_buffer_read(experiment *exp, const user_buffer *buffer, uint64_t first, size_t count,
                      void *out, fault *why)
{
    uint64_t width = buffer->arg->type->block_bytes;
    const program_buffer *live = buffer->rotates ? buffer->copies : buffer->whole;
    region piece = region_part(live->region, live->margin + first * width, count * width);
    return region_read(exp->device, piece, out, why);
}
