#include "suites/kernel/parameter.h"

#include "base/text.h"

#include <string.h>

static uint32_t kind_of(const argument *arg)
{
    return arg->role == ROLE_SCALAR  ? GPURUN_PARAMETER_VALUE
           : arg->role == ROLE_LOCAL ? GPURUN_PARAMETER_LOCAL
                                     : GPURUN_PARAMETER_BUFFER;
}

static bool is_null_address(const gpurun_parameter *declared, const argument *arg)
{
    return declared->kind == GPURUN_PARAMETER_BUFFER && arg->role == ROLE_SCALAR &&
           arg->type->kind != 'f' && arg->type->block_bytes == declared->value_bytes &&
           element_get_bits(arg->type, arg->value) == 0;
}

static bool kind_fits(const gpurun_parameter *declared, const argument *arg, value_error *why)
{
    static const char *const kinds[] = {
        [GPURUN_PARAMETER_BUFFER] = "a buffer",
        [GPURUN_PARAMETER_VALUE] = "a value",
        [GPURUN_PARAMETER_LOCAL] = "local memory",
    };
    if (declared->kind == GPURUN_PARAMETER_OPAQUE)
        return value_refuse(why,
                            "the kernel takes an image or a sampler in this place%s%.60s%s, and "
                            "only buffers and values can be given",
                            declared->type ? " (" : "", declared->type ? declared->type : "",
                            declared->type ? ")" : "");
    if (!declared->kind || declared->kind > GPURUN_PARAMETER_OPAQUE ||
        declared->kind == kind_of(arg))
        return true;
    return value_refuse(why, "the kernel takes %s in this place, not %s", kinds[declared->kind],
                        kinds[kind_of(arg)]);
}

static bool is_same_number(const gpurun_parameter *declared, const element_type *given)
{
    return (declared->number == GPURUN_NUMBER_FLOAT) == (given->kind == 'f') &&
           declared->number_bytes == given->block_bytes;
}

/* Integer words carry what a language has no type for. */
static bool is_packed(const gpurun_parameter *declared, const element_type *given)
{
    if (declared->number == GPURUN_NUMBER_SIGNED)
        return declared->number_bytes == 4 && text_equal(given->name, "i8");
    return declared->number != GPURUN_NUMBER_FLOAT && given->block_bytes <= 2 &&
           (declared->number_bytes >= 4 || declared->number_bytes == given->block_bytes);
}

static bool refuse_number(const gpurun_parameter *declared, const argument *arg, value_error *why)
{
    const char letter = (char)(declared->number == GPURUN_NUMBER_FLOAT      ? 'f'
                               : declared->number == GPURUN_NUMBER_UNSIGNED ? 'u'
                                                                            : 'i');
    const unsigned bits = 8 * declared->number_bytes;
    if (declared->type)
        return value_refuse(why, "the kernel declares %.*s here, which is %c%u, not %s",
                            (int)strcspn(declared->type, "*"), declared->type, letter, bits,
                            arg->type->name);
    const bool inferred = declared->flags & GPURUN_PARAMETER_INFERRED;
    return value_refuse(why, "the kernel %s %c%u here, not %s%s",
                        inferred ? "accesses" : "declares", letter, bits, arg->type->name,
                        inferred ? "; give an array of structs as u8" : "");
}

static bool value_fits(const gpurun_parameter *declared, const argument *arg, value_error *why)
{
    const element_type *given = arg->type;
    const uint32_t bytes = declared->value_bytes;
    const bool is_scalar = declared->number && (!bytes || bytes == declared->number_bytes);
    if (!is_scalar && bytes && bytes != given->block_bytes)
        return value_refuse(why, "the kernel takes %u bytes here%s%.60s%s, and %s has %u", bytes,
                            declared->type ? " (" : "", declared->type ? declared->type : "",
                            declared->type ? ")" : "", given->name, given->block_bytes);
    /* A small vector can be given only as the integer that has its bits, and a half may be too. */
    if (!declared->number || (!is_scalar && given->kind != 'f') ||
        (given->block_bytes == declared->number_bytes && is_packed(declared, given) &&
         given->kind == 'f'))
        return true;
    if (!is_same_number(declared, given))
        return refuse_number(declared, arg, why);
    /* A count is as good signed as unsigned. */
    const bool top_bit = arg->value[given->block_bytes - 1] >= 0x80;
    const bool changes = top_bit && declared->number == (given->kind == 'i' ? GPURUN_NUMBER_UNSIGNED
                                                                            : GPURUN_NUMBER_SIGNED);
    return !changes || refuse_number(declared, arg, why);
}

static bool elements_fit(const gpurun_parameter *declared, const argument *arg)
{
    const element_type *given = arg->type;
    /* Nothing is put in local memory, so only too little of it does harm. */
    if (arg->role == ROLE_LOCAL)
        return given->block_bytes == 1 || given->block_bytes >= declared->number_bytes;
    /* Vectors of bytes, such as pixels, are often kept as words. */
    const bool words_for_bytes =
        declared->number_bytes == 1 && given->kind == 'u' && given->block_bytes == 4;
    return is_same_number(declared, given) || is_packed(declared, given) || words_for_bytes ||
           (declared->flags & GPURUN_PARAMETER_INFERRED && given->block_bytes == 1);
}

bool parameter_admits(const gpurun_parameter *declared, const argument *arg, value_error *why)
{
    if (is_null_address(declared, arg))
        return true;
    if (!kind_fits(declared, arg, why))
        return false;
    if (arg->role == ROLE_SCALAR)
        return value_fits(declared, arg, why);
    return !declared->kind || !declared->number || elements_fit(declared, arg) ||
           refuse_number(declared, arg, why);
}

static gpurun_status check(void *context, uint32_t index, const gpurun_parameter *declared,
                           gpurun_error *error)
{
    const kernel_launch *launch = context;
    value_error why;
    if (index >= launch->arg_count || parameter_admits(declared, &launch->args[index], &why))
        return GPURUN_OK;
    snprintf(error->text, error->capacity, "argument %u, arg.%s: %s", index + 1,
             launch->args[index].name, why.text);
    return GPURUN_INVALID;
}

gpurun_parameter_check parameter_check_of(kernel_launch *launch)
{
    return (gpurun_parameter_check){launch, check};
}
