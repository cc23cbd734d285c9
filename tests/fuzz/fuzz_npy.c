/* An accepted .npy file has all the elements that it claims. */
#include "fuzz.h"

#include "suites/kernel/npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    npy_array array;
    value_error why;
    if (!npy_parse(data, size, &array, &why))
        return 0;
    assert(array.count <= size / array.type->block_bytes);
    void *elements = memory_zeroed(array.count, array.type->block_bytes);
    npy_read(&array, 0, array.count, elements);
    free(elements);
    return 0;
}
