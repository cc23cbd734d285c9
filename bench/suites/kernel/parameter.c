#include "suites/kernel/parameter.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

/* ---- Givens ---- */

static given *add_value(given_list *list, given model, const void *value, uint32_t bytes)
{
    given *added = ARRAY_PUSH(list->items, list->count);
    *added = model;
    added->bytes = bytes;
    added->value = memory_zeroed(bytes, 1);
    if (value)
        memcpy(added->value, value, bytes);
    return added;
}

/* A plugin aligns each value to its size, so padding comes in pieces that are aligned already. */
static void add_padding(given_list *list, given model, uint64_t from, uint64_t to)
{
    model.is_padding = true;
    model.type = NULL;
    for (uint32_t bytes; from < to; from += bytes) {
        bytes = from % 4 == 0 && to - from >= 4 ? 4 : 1;
        add_value(list, model, NULL, bytes);
    }
}

/* Where the values so far end: with their last number, and with the padding that follows it. */
typedef struct block_end {
    uint64_t filled, reserved;
} block_end;

static void add_numbers(given_list *list, given model, const compound_layout *layout, bool padded,
                        block_end *end)
{
    const uint64_t start = size_round_up(end->reserved, layout->alignment);
    for (const placed_number *at = layout->numbers; at < layout->numbers + layout->count; at++) {
        model.type = at->number->type;
        const uint32_t bytes = model.type->block_bytes;
        /* The plugin's own alignment will do where that is all. */
        if (padded && size_round_up(end->filled, bytes) < start + at->offset)
            add_padding(list, model, end->filled, start + at->offset);
        add_value(list, model, at->number->value, bytes);
        end->filled = start + at->offset + bytes;
    }
    end->reserved = start + layout->bytes;
}

static void add_by_value(given_list *list, given model, const char *format, block_end *end)
{
    const argument *arg = model.arg;
    compound scalar = {.type = arg->type};
    memcpy(scalar.value, arg->value, sizeof scalar.value);
    const bool is_compound = arg->fill == FILL_COMPOUND;
    compound_layout layout = compound_lay_out(is_compound ? &arg->whole : &scalar, format);
    if (!is_compound || text_has_word("glsl spirv wgsl portable", format))
        add_numbers(list, model, &layout, text_has_word("glsl spirv", format), end);
    else
        compound_write(&layout, add_value(list, model, NULL, layout.bytes)->value);
    free(layout.numbers);
}

bool argument_is_variable(const argument *arg, const char *format)
{
    return arg->is_constant && text_has_word("cuda-c ptx", format);
}

given_list givens_of(const kernel_launch *launch, const launch_step *step, const char *format)
{
    given_list list = {0};
    block_end end = {0};
    for (size_t place = 0; place < step->arg_count; place++) {
        const argument *arg = &launch->args[step->args[place]];
        const given model = {arg, place, .type = arg->fill == FILL_COMPOUND ? NULL : arg->type};
        if (arg->role == ROLE_SCALAR)
            add_by_value(&list, model, format, &end);
        else if (!argument_is_variable(arg, format))
            *ARRAY_PUSH(list.items, list.count) = model;
    }
    return list;
}

void givens_clear(given_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].value);
    free(list->items);
    *list = (given_list){0};
}

/* ---- Checks ---- */

static uint32_t kind_of(const argument *arg)
{
    return arg->role == ROLE_SCALAR  ? GPURUN_PARAMETER_VALUE
           : arg->role == ROLE_LOCAL ? GPURUN_PARAMETER_LOCAL
                                     : GPURUN_PARAMETER_BUFFER;
}

static bool is_null_address(const gpurun_parameter *declared, const given *one)
{
    return declared->kind == GPURUN_PARAMETER_BUFFER && one->value && one->type &&
           one->type->kind != 'f' && one->bytes == declared->value_bytes &&
           element_get_bits(one->type, one->value) == 0;
}

static bool kind_fits(const gpurun_parameter *declared, const argument *arg, value_error *why)
{
    static const char *const kinds[] = {
        [GPURUN_PARAMETER_BUFFER] = "a buffer",
        [GPURUN_PARAMETER_VALUE] = "a value",
        [GPURUN_PARAMETER_LOCAL] = "local memory",
    };
    if (declared->kind == GPURUN_PARAMETER_OPAQUE)
        return value_refuse(
            why,
            "the kernel takes an image, a texture or a sampler in this place%s%.60s%s, and "
            "only buffers and values can be given",
            declared->type ? " (" : "", declared->type ? declared->type : "",
            declared->type ? ")" : "");
    if (!declared->kind || declared->kind > GPURUN_PARAMETER_OPAQUE ||
        declared->kind == kind_of(arg))
        return true;
    return value_refuse(why, "the kernel takes %s in this place, not %s", kinds[declared->kind],
                        kinds[kind_of(arg)]);
}

static bool is_same_number(const gpurun_parameter *declared, const element_type *type)
{
    return (declared->number == GPURUN_NUMBER_FLOAT) == (type->kind == 'f') &&
           declared->number_bytes == type->block_bytes;
}

/* Integer words carry what a language has no type for. */
static bool is_packed(const gpurun_parameter *declared, const element_type *type)
{
    if (declared->number == GPURUN_NUMBER_SIGNED)
        return declared->number_bytes == 4 && text_equal(type->name, "i8");
    return declared->number != GPURUN_NUMBER_FLOAT && type->block_bytes <= 2 &&
           (declared->number_bytes >= 4 || declared->number_bytes == type->block_bytes);
}

static bool refuse_number(const gpurun_parameter *declared, const given *one, value_error *why)
{
    const char letter = (char)(declared->number == GPURUN_NUMBER_FLOAT      ? 'f'
                               : declared->number == GPURUN_NUMBER_UNSIGNED ? 'u'
                                                                            : 'i');
    const unsigned bits = 8 * declared->number_bytes;
    if (declared->type)
        return value_refuse(why, "the kernel declares %.*s here, which is %c%u, not %s",
                            (int)strcspn(declared->type, "*"), declared->type, letter, bits,
                            one->type->name);
    const bool inferred = declared->flags & GPURUN_PARAMETER_INFERRED;
    return value_refuse(why, "the kernel %s %c%u here, not %s%s",
                        inferred ? "accesses" : "declares", letter, bits, one->type->name,
                        inferred ? "; give an array of structs as u8" : "");
}

static bool value_fits(const gpurun_parameter *declared, const given *one, value_error *why)
{
    const element_type *type = one->type;
    const uint32_t bytes = declared->value_bytes;
    const bool is_scalar = declared->number && (!bytes || bytes == declared->number_bytes);
    if (!is_scalar && bytes && bytes != type->block_bytes)
        return value_refuse(why,
                            "the kernel takes %u bytes here%s%.60s%s, and %s has %u; write a "
                            "vector as f32x4(...), and a struct as struct(...)",
                            bytes, declared->type ? " (" : "", declared->type ? declared->type : "",
                            declared->type ? ")" : "", type->name, type->block_bytes);
    /* A small vector may be given as the integer that has its bits, and a half may be too. */
    if (!declared->number || (!is_scalar && type->kind != 'f') ||
        (type->block_bytes == declared->number_bytes && is_packed(declared, type) &&
         type->kind == 'f'))
        return true;
    if (!is_same_number(declared, type))
        return refuse_number(declared, one, why);
    /* A count is as good signed as unsigned. */
    const bool top_bit = one->value[type->block_bytes - 1] >= 0x80;
    const bool changes = top_bit && declared->number == (type->kind == 'i' ? GPURUN_NUMBER_UNSIGNED
                                                                           : GPURUN_NUMBER_SIGNED);
    return !changes || refuse_number(declared, one, why);
}

static bool elements_fit(const gpurun_parameter *declared, const given *one)
{
    const element_type *type = one->type;
    /* Nothing is put in local memory, so only too little of it does harm. */
    if (one->arg->role == ROLE_LOCAL)
        return type->block_bytes == 1 || type->block_bytes >= declared->number_bytes;
    /* Vectors of bytes, such as pixels, are often kept as words. */
    const bool words_for_bytes =
        declared->number_bytes == 1 && type->kind == 'u' && type->block_bytes == 4;
    return is_same_number(declared, type) || is_packed(declared, type) || words_for_bytes ||
           (declared->flags & GPURUN_PARAMETER_INFERRED && type->block_bytes == 1);
}

/* Of a struct, only the size is known. A vector, or a buffer of one type, has a number too. */
static bool compound_fits(const gpurun_parameter *declared, const given *one, value_error *why)
{
    if (one->value && declared->value_bytes && declared->value_bytes != one->bytes)
        return value_refuse(why, "the kernel takes %u bytes here%s%.60s%s, and this has %u",
                            declared->value_bytes, declared->type ? " (" : "",
                            declared->type ? declared->type : "", declared->type ? ")" : "",
                            one->bytes);
    if (!declared->number || declared->flags & GPURUN_PARAMETER_INFERRED)
        return true;
    compound_layout layout = compound_lay_out(&one->arg->whole, "opencl-c");
    bool fits = true;
    for (size_t i = 0; fits && i < layout.count; i++) {
        const given number = {one->arg, .type = layout.numbers[i].number->type};
        fits = is_same_number(declared, number.type) || refuse_number(declared, &number, why);
    }
    free(layout.numbers);
    return fits;
}

bool parameter_admits(const gpurun_parameter *declared, const given *one, value_error *why)
{
    if (is_null_address(declared, one))
        return true;
    if (!kind_fits(declared, one->arg, why))
        return false;
    if (one->is_padding)
        return !declared->value_bytes ||
               value_refuse(why, "the kernel has a member where this has padding: give the "
                                 "numbers as scalars, or add the member");
    if (!one->type)
        return compound_fits(declared, one, why);
    if (one->value)
        return value_fits(declared, one, why);
    return !declared->kind || !declared->number || elements_fit(declared, one) ||
           refuse_number(declared, one, why);
}

/* ---- A struct in a block ---- */

static bool members_fit(const gpurun_parameter *declared, const compound_layout *layout,
                        value_error *why)
{
    if (declared->member_count != layout->count)
        return value_refuse(why,
                            "the kernel's block holds %u numbers, and this has %zu: give each "
                            "member, and no padding",
                            declared->member_count, layout->count);
    for (size_t i = 0; i < layout->count; i++) {
        const gpurun_member *member = &declared->members[i];
        const compound *number = layout->numbers[i].number;
        const gpurun_parameter scalar = {.number = member->number,
                                         .number_bytes = member->number_bytes,
                                         .value_bytes = member->number_bytes};
        unsigned char value[sizeof number->value];
        memcpy(value, number->value, sizeof value);
        value_error cause;
        if (!value_fits(&scalar, &(given){.type = number->type, .value = value}, &cause))
            return value_refuse(why, "at its number %zu, %.300s", i + 1, cause.text);
    }
    return true;
}

/* Only the kernel knows its layout: std140, a matrix's rows, or offsets of its own. */
static bool place_members(const gpurun_parameter *declared, argument *arg, value_error *why)
{
    compound_layout layout = compound_lay_out(&arg->whole, "opencl-c");
    if (!members_fit(declared, &layout, why)) {
        free(layout.numbers);
        return false;
    }
    uint64_t bytes = arg->count;
    for (size_t i = 0; i < layout.count; i++) {
        const gpurun_member *member = &declared->members[i];
        layout.numbers[i].offset = member->offset;
        bytes = size_max(bytes, size_round_up((uint64_t)member->offset + member->number_bytes, 16));
    }
    unsigned char *placed = memory_zeroed(bytes, 1);
    compound_write(&layout, placed);
    bool apart = true;
    for (const placed_number *at = layout.numbers; at < layout.numbers + layout.count; at++)
        apart &= !memcmp(placed + at->offset, at->number->value, at->number->type->block_bytes);
    free(layout.numbers);
    const bool same = !arg->placed || (bytes == arg->count && !memcmp(placed, arg->placed, bytes));
    free(arg->placed);
    arg->placed = placed;
    arg->count = bytes;
    if (!apart)
        return value_refuse(why, "members of the kernel's block overlap: an array's length was "
                                 "specialized, which moves nothing after it");
    return same || value_refuse(why, "an earlier step lays this struct out differently: give each "
                                     "step an argument of its own");
}

static bool has_members(const gpurun_parameter *declared, const argument *arg)
{
    return declared->size >= sizeof *declared && declared->member_count &&
           arg->fill == FILL_COMPOUND && arg->role == ROLE_IN;
}

static gpurun_status check(void *context, uint32_t index, const gpurun_parameter *declared,
                           gpurun_error *error)
{
    const given_list *list = context;
    value_error why;
    if (index >= list->count)
        return GPURUN_OK;
    const given *one = &list->items[index];
    if (has_members(declared, one->arg) ? place_members(declared, (argument *)one->arg, &why)
                                        : parameter_admits(declared, one, &why))
        return GPURUN_OK;
    snprintf(error->text, error->capacity, "argument %zu%s%s: %s", one->place + 1,
             one->arg->own_name ? "" : ", arg.", one->arg->own_name ? "" : one->arg->name,
             why.text);
    return GPURUN_INVALID;
}

gpurun_parameter_check parameter_check_of(given_list *list)
{
    return (gpurun_parameter_check){list, check};
}
