#include "suites/offload/call.h"

#include "base/text.h"
#include "config/keys.h"
#include "gemm/gemm.h"
#include "stream/stream.h"
#include "suites/operands.h"

#include <inttypes.h>

unsigned call_dimensions(const char *op_name)
{
    return text_equal(op_name, "gemm") ? 3 : text_equal(op_name, "matvec") ? 2 : 1;
}

void call_set_size(json_t *params, const char *size)
{
    uint64_t sides[3] = {0};
    if (shape_read(size, sides) == 1 && sides[0])
        json_set_count(params, "size", sides[0]);
    else
        json_set_text(params, "size", size);
}

offload_call call_of(const json_t *params)
{
    uint64_t sides[3] = {json_get_count(params, "size")};
    const char *size = json_get_text(params, "size");
    if (size)
        shape_read(size, sides);
    op_variant variant =
        json_text_is(params, "variant", "library") ? VARIANT_LIBRARY : VARIANT_TUNED;
    offload_call call = {.problem = {&op_add, ELEMENT_F32, variant, 1, sides[0], 1}};
    if (json_text_is(params, "op", "gemm"))
        call = (offload_call){{&op_gemm, ELEMENT_F32, variant, sides[0], sides[1], sides[2]},
                              .has_weights = true,
                              .weights = 1};
    else if (json_text_is(params, "op", "matvec"))
        call = (offload_call){{&op_matvec, operands_type(params), variant, sides[0], 1, sides[1]},
                              .has_weights = true};

    call.shared = json_text_is(params, "data", "shared");
    call.operand_count = op_operand_count(call.problem.op);
    call.flops = op_flops(&call.problem);
    call.bytes = op_bytes(&call.problem);
    const size_t bias = 2;
    for (size_t i = 0; i < call.operand_count; i++) {
        call.operand_bytes[i] = (double)op_operand_bytes(&call.problem, i);
        bool stays =
            call.has_weights && (i == call.weights || (call.problem.op == &op_matvec && i == bias));
        call.copied[i] = json_text_is(params, "data", "all") ||
                         (json_text_is(params, "data", "vectors") && !stays);
    }
    return call;
}

char *call_size_text(const uint64_t *sides, unsigned count)
{
    char *text = text_copy("");
    for (unsigned i = 0; i < count; i++)
        text_append(&text, sides[i] ? "%s%" PRIu64 : "%s?", i ? "x" : "", sides[i]);
    return text;
}

char *call_size_at(const char *pattern, uint64_t size)
{
    uint64_t sides[3];
    unsigned count = shape_read(pattern, sides);
    for (unsigned i = 0; i < count; i++)
        sides[i] = sides[i] ? sides[i] : size;
    return call_size_text(sides, count);
}
