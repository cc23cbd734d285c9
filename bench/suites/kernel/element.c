#include "suites/kernel/element.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/ascii.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an integer's low bytes come first");

static const element_type types[] = {
    {"f16", "half", 'f', 2, 4e-3}, {"f32", "float", 'f', 4, 1e-4}, {"f64", "double", 'f', 8, 1e-10},
    {"i8", "char", 'i', 1, 0},     {"i16", "short", 'i', 2, 0},    {"i32", "int", 'i', 4, 0},
    {"i64", "long", 'i', 8, 0},    {"u8", "uchar", 'u', 1, 0},     {"u16", "ushort", 'u', 2, 0},
    {"u32", "uint", 'u', 4, 0},    {"u64", "ulong", 'u', 8, 0},
};

const element_type *element_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (ascii_same(name, types[i].name) || ascii_same(name, types[i].c_name))
            return &types[i];
    return NULL;
}

const element_type *element_of_kind(char kind, unsigned bytes)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].kind == kind && types[i].bytes == bytes)
            return &types[i];
    return NULL;
}

uint64_t element_get_bits(const element_type *type, const void *at)
{
    bool negative = type->kind == 'i' && ((const unsigned char *)at)[type->bytes - 1] >= 0x80;
    uint64_t bits = negative ? UINT64_MAX : 0;
    memcpy(&bits, at, type->bytes);
    return bits;
}

double element_get(const element_type *type, const void *at)
{
    if (type->kind == 'f' && type->bytes == sizeof(float)) {
        float single;
        memcpy(&single, at, sizeof single);
        return single;
    }
    if (type->kind == 'f' && type->bytes == sizeof(double)) {
        double real;
        memcpy(&real, at, sizeof real);
        return real;
    }
    uint64_t bits = element_get_bits(type, at);
    if (type->kind == 'f')
        return half_to_float((uint16_t)bits);
    return type->kind == 'i' ? (double)(int64_t)bits : (double)bits;
}

void element_set_real(const element_type *type, void *at, double value)
{
    float single = (float)value;
    if (type->bytes == sizeof single)
        memcpy(at, &single, sizeof single);
    else if (type->bytes == sizeof value)
        memcpy(at, &value, sizeof value);
    else
        element_set_bits(type, at, half_from_float(single));
}

void element_set_bits(const element_type *type, void *at, uint64_t bits)
{
    memcpy(at, &bits, type->bytes);
}

bool element_holds(const element_type *type, int64_t value)
{
    unsigned char stored[sizeof value];
    element_set_bits(type, stored, (uint64_t)value);
    return element_get_bits(type, stored) == (uint64_t)value && (type->kind == 'i' || value >= 0);
}
