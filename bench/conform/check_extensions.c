/* The extensions other than regions. */
#include "conform/fixture.h"

#include "base/memory.h"
#include "base/random.h"
#include "program/element.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static bool check_names(fixture *r)
{
    static const struct {
        const char *name;
        size_t least_bytes;
    } known[] = {
        {GPURUN_EXT_BLAS, sizeof(gpurun_blas)},
        {GPURUN_EXT_TENSOR_MAP, sizeof(gpurun_tensor_maps)},
        {GPURUN_EXT_MONITOR, offsetof(gpurun_monitor, describe)},
        {GPURUN_EXT_KERNELS, sizeof(gpurun_kernels)},
        {GPURUN_EXT_REGIONS, sizeof(gpurun_regions)},
    };
    static const char *const unknown[] = {"no.such/1", "gpurun.blas", "gpurun.blas/19",
                                          "gpurun.regions/19"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        if (device_extension(r->dev, unknown[i]))
            return fixture_fail(r, "there is a table for %s", unknown[i]);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const uint32_t *size = device_extension(r->dev, known[i].name);
        if (size && *size < known[i].least_bytes)
            return fixture_fail(r, "the table of %s has a size of %u, under %zu", known[i].name,
                                *size, known[i].least_bytes);
    }
    return true;
}

/* ---- BLAS ---- */

static void release_call(fixture *r, void *call)
{
    const gpurun_blas *blas = device_extension(r->dev, GPURUN_EXT_BLAS);
    blas->call_destroy(r->dev->handle, call);
}

static gpurun_status create_call(fixture *r, const gpurun_blas *blas, const gpurun_blas_desc *desc,
                                 gpurun_call **call, bool *named)
{
    json_t *told = json_object();
    const gpurun_properties about = plugin_properties_into(told);
    const gpurun_status status =
        blas->call_create(r->dev->handle, desc, &about, call, fixture_error(r));
    if (status == GPURUN_OK)
        fixture_own(r, *call, release_call);
    *named = json_get_text(told, "library") && json_get_text(told, "library_version");
    json_decref(told);
    return status;
}

/* Random numbers on the device, and `*values` as it has them. */
static bool make_operand(fixture *r, size_t count, bool half, gpurun_arg *arg, float **values)
{
    *values = fixture_scratch(r, count * sizeof(float));
    random_floats(random_stream(1, r->draws++), 0, count, *values);
    uint16_t *halves = fixture_scratch(r, count * sizeof *halves);
    for (size_t i = 0; half && i < count; i++) {
        halves[i] = half_from_float((*values)[i]);
        (*values)[i] = half_to_float(halves[i]);
    }
    const uint64_t bytes = count * (half ? sizeof *halves : sizeof(float));
    const uint64_t offset = r->dev->traits.binding_alignment;
    mirror *memory;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, offset + bytes, &memory))
        return false;
    *arg = (gpurun_arg){.kind = GPURUN_ARG_BUFFER, .span = span_part(memory->span, offset, bytes)};
    return device_upload(r->dev, arg->span, half ? (void *)halves : *values, r->why);
}

/* A hundred times fp32's rounding here, and a tenth of TF32's. */
#define BLAS_TOLERANCE 5e-5

static bool verify_product(fixture *r, const gpurun_blas_desc *desc, float *const *operands,
                           const float *found, const char *name)
{
    const bool adds = desc->routine == GPURUN_BLAS_MATVEC_F32;
    for (size_t at = 0; at < desc->m * desc->n; at++) {
        double sum = adds ? operands[2][at] : 0;
        for (size_t p = 0; p < desc->k; p++)
            sum += (double)operands[0][at / desc->n * desc->k + p] *
                   operands[1][p * desc->n + at % desc->n];
        if (!(fabs(found[at] - sum) <= BLAS_TOLERANCE))
            return fixture_fail(r, "%s: element %zu is %.7g, not %.7g", name, at, found[at], sum);
    }
    return true;
}

static bool run_call(fixture *r, const gpurun_blas_desc *desc, gpurun_call *call, const char *name)
{
    const bool half = desc->routine == GPURUN_BLAS_GEMM_F16;
    gpurun_arg args[3];
    float *operands[3];
    if (!make_operand(r, desc->m * desc->k, half, &args[0], &operands[0]) ||
        !make_operand(r, desc->k * desc->n, half, &args[1], &operands[1]) ||
        !make_operand(r, desc->m * desc->n, false, &args[2], &operands[2]))
        return false;
    command_list *commands = fixture_list(r);
    commands_add(
        commands,
        (gpurun_command){.kind = GPURUN_COMMAND_CALL, .call = call, .arg_count = 3, .args = args});
    float *found = fixture_scratch(r, args[2].span.bytes);
    return device_run(r->dev, commands, r->why) &&
           device_download(r->dev, args[2].span, found, r->why) &&
           verify_product(r, desc, operands, found, name);
}

static bool check_blas(fixture *r)
{
    static const char *const names[] = {"GEMM_F32", "GEMM_F16", "MATVEC_F32"};
    const gpurun_blas *blas = device_extension(r->dev, GPURUN_EXT_BLAS);
    if (!blas)
        return fixture_skip(r, "no " GPURUN_EXT_BLAS);
    gpurun_blas_desc desc = {sizeof desc, UNKNOWN_VALUE, .m = 40, .n = 24, .k = 32};
    gpurun_call *call = NULL;
    bool named = false;
    blas->call_destroy(r->dev->handle, NULL);
    if (!fixture_gave(r, create_call(r, blas, NULL, &call, &named), GPURUN_INVALID,
                      "call_create with a NULL descriptor"))
        return false;
    for (desc.routine = 0; desc.routine < COUNT_OF(names); desc.routine++) {
        const char *name = names[desc.routine];
        if (desc.routine == GPURUN_BLAS_MATVEC_F32)
            desc.n = 1;
        const gpurun_status status = create_call(r, blas, &desc, &call, &named);
        if (status == GPURUN_UNAVAILABLE)
            return fixture_skip(r, "%s", r->message);
        if (status == GPURUN_UNSUPPORTED)
            continue;
        if (!fixture_gave(r, status, GPURUN_OK, name) || !run_call(r, &desc, call, name))
            return false;
        if (!named)
            return fixture_fail(r, "%s: `library` or `library_version` is missing", name);
    }
    desc.routine = UNKNOWN_VALUE;
    return fixture_gave(r, create_call(r, blas, &desc, &call, &named), GPURUN_UNSUPPORTED,
                        "call_create with an unknown routine");
}

/* ---- The rest ---- */

static bool check_tensor_maps(fixture *r)
{
    enum { SIDE = 64, ROW_BYTES = SIDE * 2, GUARD = 0xa5 };
    const gpurun_tensor_maps *maps = device_extension(r->dev, GPURUN_EXT_TENSOR_MAP);
    mirror *matrix;
    if (!maps)
        return fixture_skip(r, "no " GPURUN_EXT_TENSOR_MAP);
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, (uint64_t)SIDE * ROW_BYTES, &matrix))
        return false;
    const gpurun_tensor_map_desc desc = {.size = sizeof desc,
                                         .element_bytes = 2,
                                         .span = matrix->span,
                                         .rows = SIDE,
                                         .columns = SIDE,
                                         .row_bytes = ROW_BYTES,
                                         .box_rows = SIDE,
                                         .box_columns = SIDE};
    /* The host doesn't promise to align the map, so this one is not. */
    _Alignas(64) uint8_t space[8 + 2 * GPURUN_TENSOR_MAP_BYTES];
    uint8_t guard[GPURUN_TENSOR_MAP_BYTES];
    uint8_t *map = space + 8;
    memset(space, GUARD, sizeof space);
    memset(guard, GUARD, sizeof guard);
    return fixture_gave(r, maps->encode(r->dev->handle, NULL, map, fixture_error(r)),
                        GPURUN_INVALID, "encode with a NULL descriptor") &&
           fixture_gave(r, maps->encode(r->dev->handle, &desc, map, fixture_error(r)), GPURUN_OK,
                        "encode") &&
           (memcmp(map, guard, sizeof guard) != 0 || fixture_fail(r, "encode wrote nothing")) &&
           (memcmp(map + sizeof guard, guard, sizeof guard) == 0 ||
            fixture_fail(r, "encode wrote past the map's end"));
}

static bool is_within(double value, double most)
{
    return value >= 0 && value <= most;
}

static bool check_monitor(fixture *r)
{
    const double most_mhz = 20000;
    const double most_watts = 10000;
    const gpurun_monitor *monitor = device_extension(r->dev, GPURUN_EXT_MONITOR);
    if (!monitor)
        return fixture_skip(r, "no " GPURUN_EXT_MONITOR);
    command_list *commands;
    batch_options options = {0};
    gpurun_batch *batch;
    gpurun_reading now = {.size = sizeof now};
    if (!fixture_gave(r, monitor->read(NULL, &now, fixture_error(r)), GPURUN_INVALID,
                      "read on a NULL device") ||
        !probe_long_work(r, 0.01, &commands, &options.repeat) ||
        !fixture_batch(r, commands, options, &batch) ||
        !device_dispatch(r->dev, batch, GPURUN_WAIT_SPIN, r->why) ||
        !fixture_gave(r, monitor->read(r->dev->handle, &now, fixture_error(r)), GPURUN_OK,
                      "read with work in flight") ||
        !device_sync(r->dev, GPURUN_WAIT_SPIN, r->why))
        return false;
    if (!is_within(now.clock_mhz, most_mhz) || !is_within(now.max_clock_mhz, most_mhz) ||
        !is_within(now.watts, most_watts) ||
        now.throttles > (GPURUN_THROTTLE_POWER | GPURUN_THROTTLE_HEAT))
        return fixture_fail(r, "it read %g of %g MHz, %g W and throttles 0x%x", now.clock_mhz,
                            now.max_clock_mhz, now.watts, now.throttles);
    return model_verify(r, "a reading with work in flight");
}

static bool check_own_kernels(fixture *r)
{
    const gpurun_kernels *own = device_extension(r->dev, GPURUN_EXT_KERNELS);
    if (!own)
        return fixture_skip(r, "no " GPURUN_EXT_KERNELS);
    const gpurun_kernel_desc desc = {.size = sizeof desc,
                                     .entry = "no_such_kernel",
                                     .source_name = "no_such_kernel",
                                     .group = {1, 1, 1}};
    gpurun_kernel *kernel = NULL;
    return fixture_gave(r, own->create(r->dev->handle, NULL, &kernel, fixture_error(r)),
                        GPURUN_INVALID, "create with a NULL descriptor") &&
           fixture_gave(r, own->create(r->dev->handle, &desc, &kernel, fixture_error(r)),
                        GPURUN_UNSUPPORTED, "create of an unknown entry");
}

const check extension_checks[] = {
    {"extensions", "extension gives a sized table for an exact name, and NULL for any other.",
     check_names, false},
    {"blas", "A BLAS call is row-major and true fp32, matvec adds to y, and the library is named.",
     check_blas, false},
    {"tensor-maps", "encode writes GPURUN_TENSOR_MAP_BYTES, at any address.", check_tensor_maps,
     false},
    {"monitor", "A monitor reads megahertz and watts, even while work is in flight.", check_monitor,
     false},
    {"own-kernels", "A kernel that the plugin has no version of is GPURUN_UNSUPPORTED.",
     check_own_kernels, false},
    {0},
};
