/* Sizes, durations and fractions: whatever is accepted is within its stated range. */
#include "fuzz.h"

#include "config/values.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    value_error why;
    uint64_t count;
    double real;
    if (value_count(text, &count, &why))
        assert(count <= INT64_MAX);
    if (value_duration(text, &real, &why))
        assert(isfinite(real) && real >= 0);
    if (value_fraction(text, &real, &why))
        assert(real >= 0 && real <= 1);
    uint64_t sides[3];
    unsigned dimensions;
    if (value_shape(text, false, sides, &dimensions, &why)) {
        assert(dimensions >= 1 && dimensions <= 3);
        for (unsigned i = 0; i < dimensions; i++)
            assert(sides[i] > 0 && sides[i] <= INT64_MAX);
    }
    free(nearest_word(text, "size variant type tile"));
    free(text);
    return 0;
}
