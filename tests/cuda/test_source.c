/* Users' kernels through the real compilers, as far as the stand-in driver. */
#include "scripted.h"

#include <stdlib.h>

static const char everyday[] =
    "#include <cuda_runtime.h>\n"
    "  #  include <stdint.h>\n"
    "#include \"math.h\"\n"
    "#include <float.h>\n"
    "__device__ float4 data[32];\n"
    "__device__ uint32_t count;\n"
    "namespace mine { __global__ void __launch_bounds__(64) sum() {\n"
    "    extern __shared__ float room[];\n"
    "    const int i = min(blockIdx.x * blockDim.x + threadIdx.x, 31);\n"
    "    room[i] = fmaxf(sqrtf(data[i].w), -FLT_MAX) * FACTOR;\n"
    "    __syncthreads();\n"
    "    atomicAdd(&data[0].x, __shfl_down_sync(~0U, room[i ^ 1], warpSize / 2));\n"
    "    data[1] = make_float4(atomicAdd(&count, 1), 0, 0, INFINITY);\n"
    "} }\n";

static const char portable[] = "KERNEL(scale)\nBUFFER0(OUT, float, y)\nNO_VALUES\nBODY\n"
                               "    y[GLOBAL_X] = TO_FLOAT(FACTOR * GROUP_X);\nEND\n";

static gpurun_status create(const char *format, const char *code, const char *entry)
{
    const gpurun_arg buffer = {.kind = GPURUN_ARG_BUFFER};
    gpurun_command launch = fixture_launch(&buffer, code == portable);
    standin.params[0] = code == portable ? 8 : 0;
    forget_calls();
    return fixture_kernel(format, code, entry, &launch);
}

static void check_compiler(const char *name, const char *place_of_error)
{
    fixture_close();
    assert_ok(fixture_open("compiler", name));
    const gpurun_status status = create("cuda-c", everyday, "sum");
    if (status == GPURUN_UNAVAILABLE)
        skip();
    assert_ok(status);
    assert_contains(standin.calls, "cuModuleGetFunction(_ZN4mine3sumEv)");
    assert_ok(create("portable", portable, "scale"));
    assert_contains(standin.calls, "cuModuleGetFunction(scale)");
    assert_refused(create("cuda-c", "__global__ void f()\n{\n    oops = 1;\n}\n", "f"),
                   GPURUN_COMPILE, place_of_error);
}

/* First, since a library that has loaded stays. */
UNIT_TEST(without_nvrtc_clang_serves_and_without_both_they_are_named)
{
    static const char source[] = "extern \"C\" __global__ void f() {}";
    const char *path = getenv("PATH");
    char *saved = strdup(path ? path : "");
    standin.version = 10020;
    setenv("PATH", "/nonexistent", 1);
    const gpurun_status status = create("cuda-c", source, "f");
    setenv("PATH", saved, 1);
    free(saved);
    assert_contains(error.text, "NVRTC");
    assert_refused(status, GPURUN_UNAVAILABLE, "or clang");
    if (create("cuda-c", source, "f") == GPURUN_UNAVAILABLE)
        skip();
    assert_contains(standin.image, ".entry f(");
}

UNIT_TEST(clang_takes_everyday_cuda_and_names_the_users_line)
{
    check_compiler("clang", "user.cu:3:");
}

UNIT_TEST(nvrtc_takes_everyday_cuda_and_names_the_users_line)
{
    check_compiler("nvrtc", "user.cu(3)");
    assert_true(memcmp(standin.image, "\177ELF", 4) == 0);
    assert_ok(create("cuda-c", "template <int N> __global__ void f() {}", "f<FACTOR>"));
    assert_contains(standin.calls, "cuModuleGetFunction(_Z1fILi3EEvv)");
}

UNIT_TEST(an_entry_is_its_exact_name_or_the_only_function_of_that_name)
{
    static const char ptx[] = "// .entry old()\n/* .entry older() */\n"
                              ".visible .entry _Z3addPf(\n.entry _Z3addPd(\n"
                              ".entry _ZN1a1b4copyEv(\n.entry _ZL6hiddenv(\n"
                              ".entry _Z5scalev(\n.entry\tscale\n(\n.entry _Z99cut(\n";
    static const char *const found[][2] = {
        {"copy", "(_ZN1a1b4copyEv)"}, {"b::copy", "(_ZN1a1b4copyEv)"}, {"hidden", "(_ZL6hiddenv)"},
        {"scale", "(scale)"},         {"_Z3addPd", "(_Z3addPd)"},
    };
    for (uint32_t i = 0; i < COUNT(found); i++) {
        assert_ok(create("ptx", ptx, found[i][0]));
        assert_contains(standin.calls, found[i][1]);
    }
    assert_refused(create("ptx", ptx, "add"), GPURUN_COMPILE, "entry: _Z3addPf, _Z3addPd");
    assert_refused(create("ptx", ptx, "old"), GPURUN_COMPILE,
                   "has add, add, a::b::copy, hidden, scale, scale, _Z99cut");
    assert_refused(create("ptx", ptx, "opy"), GPURUN_COMPILE, "no kernel named 'opy'");
}

UNIT_TEST(a_group_that_the_code_fixes_is_enforced)
{
    static const char ptx[] = ".entry free() { ret; }\n.entry fixed() .reqntid 8, 4 { ret; }\n"
                              ".entry one() .reqntid 1\n{ ret; }";
    assert_ok(create("ptx", ptx, "free"));
    assert_ok(create("ptx", ptx, "one"));
    assert_refused(create("ptx", ptx, "fixed"), GPURUN_INVALID, "groups of 8x4x1, not 1x1x1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(without_nvrtc_clang_serves_and_without_both_they_are_named),
        SCRIPTED_TEST(clang_takes_everyday_cuda_and_names_the_users_line),
        SCRIPTED_TEST(nvrtc_takes_everyday_cuda_and_names_the_users_line),
        SCRIPTED_TEST(an_entry_is_its_exact_name_or_the_only_function_of_that_name),
        SCRIPTED_TEST(a_group_that_the_code_fixes_is_enforced),
    };
    fixture_load();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
