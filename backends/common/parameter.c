#include "common/parameter.h"

const parameter_scalar parameter_scalars[PARAMETER_SCALARS] = {
    {"float", GPURUN_NUMBER_FLOAT, 4},     {"double", GPURUN_NUMBER_FLOAT, 8},
    {"half", GPURUN_NUMBER_FLOAT, 2},      {"char", GPURUN_NUMBER_SIGNED, 1},
    {"uchar", GPURUN_NUMBER_UNSIGNED, 1},  {"short", GPURUN_NUMBER_SIGNED, 2},
    {"ushort", GPURUN_NUMBER_UNSIGNED, 2}, {"int", GPURUN_NUMBER_SIGNED, 4},
    {"uint", GPURUN_NUMBER_UNSIGNED, 4},   {"long", GPURUN_NUMBER_SIGNED, 8},
    {"ulong", GPURUN_NUMBER_UNSIGNED, 8},
};

bool parameter_wanted(const gpurun_kernel_desc *desc)
{
    return desc->size >= offsetof(gpurun_kernel_desc, parameters) + sizeof(void *) &&
           desc->parameters;
}

gpurun_status parameter_check(const gpurun_kernel_desc *desc, uint32_t index,
                              gpurun_parameter declared, gpurun_error *error)
{
    if (!parameter_wanted(desc) || index >= desc->arg_count)
        return GPURUN_OK;
    declared.size = sizeof declared;
    return desc->parameters->check(desc->parameters->context, index, &declared, error);
}

void parameter_set_scalar(gpurun_parameter *declared, uint32_t code)
{
    if (code == 0 || code > PARAMETER_SCALARS)
        return;
    declared->number = parameter_scalars[code - 1].number;
    declared->number_bytes = parameter_scalars[code - 1].bytes;
}
