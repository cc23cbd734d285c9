/* A kernel section's arithmetic and arguments. */
#include "fuzz.h"

#include "suites/kernel/argument.h"
#include "suites/kernel/expression.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    json_t *names = json_pack("{sisisI}", "size", 1000, "group", 64, "huge", (json_int_t)INT64_MAX);
    value_error why;
    int64_t whole;
    double real;
    uint64_t extents[3];
    if (expression_whole(text, names, &whole, &why))
        assert(expression_whole(text, NULL, &whole, &why));
    if (expression_real(text, names, &real, &why))
        assert(isfinite(real));
    if (expression_extents(text, names, extents, &why))
        assert(extents[0] && extents[1] && extents[2]);
    if (expression_condition(text, names, &why) != TRUTH_ERROR)
        assert(expression_condition(text, NULL, &why) != TRUTH_ERROR);
    argument arg = {0};
    if (argument_read(text, names, &arg, &why))
        assert(arg.type || arg.path);
    argument_clear(&arg);
    json_decref(names);
    free(text);
    return 0;
}
