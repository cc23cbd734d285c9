/* The plugin on a real driver, with some of the driver's functions replaced: to count calls, and
 * to act as drivers do that this machine doesn't have. */
#include "support/unit.h"

#include "plugin/device.h"

#include "opencl/opencl.h"

#include <stdio.h>

enum { WORDS = 8, BYTES = WORDS * sizeof(uint32_t) };

static loader_functions real;
static const gpurun_backend *backend;
static json_t *devices;
static device *dev;
static fault why;
static gpurun_kernel *add;
static command_list commands;
static unsigned calls;

static void succeeds(bool ok)
{
    if (!ok)
        fail_msg("%s", why.text);
}

static const char source[] =
    "kernel void add(global uint *y, uint step) { y[get_global_id(0)] += step; }\n"
    "kernel void turn(global uint *y, local uint *t)\n"
    "{ size_t i = get_local_id(0); t[i] = y[i]; barrier(CLK_LOCAL_MEM_FENCE); y[i] = t[7 - i]; }\n";
static const gpurun_arg buffer_arg = {.kind = GPURUN_ARG_BUFFER};
static const gpurun_arg word_arg = {.kind = GPURUN_ARG_VALUE, .bytes = 4};

static bool compile(const char *code, const char *entry, const gpurun_arg *args, uint32_t count,
                    gpurun_kernel **kernel)
{
    const gpurun_kernel_desc desc = {.format = "opencl-c",
                                     .code = code,
                                     .code_bytes = strlen(code),
                                     .entry = entry,
                                     .source_name = "mine.cl",
                                     .args = args,
                                     .arg_count = count,
                                     .group = {WORDS, 1, 1}};
    return device_kernel_create(dev, &desc, kernel, &why);
}

static void launch(gpurun_kernel *kernel, gpurun_span y, gpurun_arg second)
{
    const gpurun_arg args[] = {{.kind = GPURUN_ARG_BUFFER, .span = y}, second};
    commands_add(&commands, (gpurun_command){.kernel = kernel,
                                             .args = args,
                                             .arg_count = 2,
                                             .groups = {1, 1, 1},
                                             .group = {WORDS, 1, 1}});
}

static void launch_add(gpurun_span y, uint32_t step)
{
    launch(add, y, (gpurun_arg){.kind = GPURUN_ARG_VALUE, .bytes = 4, .value = &step});
}

static gpurun_span counting_buffer(void)
{
    static const uint32_t words[WORDS] = {0, 1, 2, 3, 4, 5, 6, 7};
    gpurun_span span = {0};
    succeeds(device_alloc(dev, BYTES, GPURUN_MEMORY_DEVICE, &span, NULL, &why));
    succeeds(device_upload(dev, span, words, &why));
    return span;
}

static uint32_t first_word(gpurun_span span)
{
    uint32_t word = 0;
    succeeds(device_download(dev, span_part(span, 0, sizeof word), &word, &why));
    return word;
}

/* Runs and clears the commands. The interval is read if the batch is timed. */
static gpurun_interval run(uint32_t flags, uint32_t repeat)
{
    gpurun_batch *batch = NULL;
    gpurun_interval interval = {0};
    succeeds(device_batch_create(dev, &commands, (batch_options){.flags = flags, .repeat = repeat},
                                 &batch, &why));
    succeeds(device_dispatch(dev, batch, GPURUN_WAIT_SPIN, &why));
    succeeds(device_sync(dev, GPURUN_WAIT_SPIN, &why));
    if (flags & GPURUN_BATCH_TIMED)
        succeeds(device_timestamps(dev, batch, &interval, &why));
    device_batch_destroy(dev, batch);
    commands_clear(&commands);
    return interval;
}

/* ---- Arguments ---- */

static cl_int count_set_arg(cl_kernel kernel, cl_uint index, size_t bytes, const void *value)
{
    calls++;
    return real.SetKernelArg(kernel, index, bytes, value);
}

UNIT_TEST(arguments_are_set_only_when_they_change)
{
    const gpurun_span y = counting_buffer();
    cl.SetKernelArg = count_set_arg;
    launch_add(y, 1000);
    run(0, 5);
    assert_int_equal(calls, 2);
    launch_add(y, 1000);
    launch_add(y, 1);
    run(0, 1);
    assert_int_equal(calls, 3);
    assert_int_equal(first_word(y), 6001);
}

UNIT_TEST(a_new_buffer_is_bound_even_at_a_freed_ones_address)
{
    cl.SetKernelArg = count_set_arg;
    for (unsigned round = 0; round < 4; round++) {
        const gpurun_span y = counting_buffer();
        launch_add(y, 77);
        run(0, 1);
        assert_int_equal(calls, round + 2);
        assert_int_equal(first_word(y), 77);
        device_free(dev, y.buffer);
    }
}

static cl_int CL_API_CALL count_release(cl_mem memory)
{
    calls++;
    return real.ReleaseMemObject(memory);
}

UNIT_TEST(a_sweep_of_one_buffer_keeps_few_sub_buffers_and_those_of_live_batches)
{
    const uint64_t parts = 1000;
    const uint64_t stride = 4096;
    gpurun_span all = {0};
    succeeds(device_alloc(dev, (parts + 1) * stride, GPURUN_MEMORY_DEVICE, &all, NULL, &why));
    commands_fill(&commands, all, 0);
    run(0, 1);
    launch_add(span_part(all, stride, BYTES), 100);
    command_list kept = commands;
    commands = (command_list){0};
    gpurun_batch *early = NULL;
    succeeds(device_batch_create(dev, &kept, (batch_options){0}, &early, &why));

    cl.ReleaseMemObject = count_release;
    for (uint64_t i = 1; i <= parts; i++) {
        launch_add(span_part(all, i * stride, BYTES), 1);
        run(0, 1);
    }
    assert_in_range(parts - calls, 1, 257);
    succeeds(device_dispatch(dev, early, GPURUN_WAIT_SPIN, &why));
    succeeds(device_sync(dev, GPURUN_WAIT_SPIN, &why));
    assert_int_equal(first_word(span_part(all, stride, BYTES)), 101);
    assert_int_equal(first_word(span_part(all, parts * stride, BYTES)), 1);
    device_batch_destroy(dev, early);
    commands_clear(&kept);
    device_free(dev, all.buffer);
    assert_int_equal(calls, parts + 1);
}

UNIT_TEST(local_arguments_work_up_to_the_devices_limit)
{
    gpurun_arg local = {.kind = GPURUN_ARG_LOCAL, .bytes = BYTES};
    gpurun_kernel *turn = NULL;
    const gpurun_span y = counting_buffer();
    succeeds(compile(source, "turn", (gpurun_arg[]){buffer_arg, local}, 2, &turn));
    launch(turn, y, local);
    run(0, 1);
    assert_int_equal(first_word(y), 7);

    dev->handle->facts.max_shared_bytes = BYTES - 1;
    launch(turn, y, local);
    assert_false(device_run(dev, &commands, &why));
    assert_contains(why.text, "local memory are over the limit of 31");
    device_kernel_destroy(dev, turn);
}

UNIT_TEST(a_wrong_signature_or_entry_is_named)
{
    const gpurun_arg wide = {.kind = GPURUN_ARG_VALUE, .bytes = 8};
    gpurun_kernel *kernel = NULL;
    assert_false(compile(source, "add", &buffer_arg, 1, &kernel));
    assert_contains(why.text, "add takes 2 arguments, but 1 were given");
    assert_false(compile(source, "add", (gpurun_arg[]){wide, word_arg}, 2, &kernel));
    assert_contains(why.text, "argument 1 of add is a buffer, but a value was given");
    assert_false(compile(source, "add", (gpurun_arg[]){buffer_arg, wide}, 2, &kernel));
    assert_contains(why.text, "argument 2 of add is not a value of 8 bytes");
    assert_false(compile(source, "ad", NULL, 0, &kernel));
    assert_contains(why.text, "no kernel named 'ad'; it has ");
}

static __typeof__(cl.BuildProgram) real_build;
static bool refuses_info;

static cl_int nvidias_build(cl_program program, cl_uint count, const cl_device_id *ids,
                            const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                            void *context)
{
    calls++;
    if (refuses_info && strstr(options, "arg-info"))
        return CL_BUILD_PROGRAM_FAILURE;
    return real_build(program, count, ids, options, notify, context);
}

static gpurun_status keep_parameter(void *context, uint32_t index, const gpurun_parameter *declared,
                                    __attribute__((unused)) gpurun_error *error)
{
    ((gpurun_parameter *)context)[index] = *declared;
    return GPURUN_OK;
}

static void create_on_nvidia(gpurun_parameter found[2])
{
    const gpurun_kernel_desc desc = {.format = "opencl-c",
                                     .code = source,
                                     .code_bytes = strlen(source),
                                     .entry = "add",
                                     .args = (gpurun_arg[]){buffer_arg, word_arg},
                                     .arg_count = 2,
                                     .group = {WORDS, 1, 1},
                                     .parameters =
                                         &(gpurun_parameter_check){found, keep_parameter}};
    const bool nvidia = dev->handle->facts.nvidia;
    dev->handle->facts.nvidia = true;
    real_build = cl.BuildProgram;
    cl.BuildProgram = nvidias_build;
    calls = 0;
    gpurun_kernel *kernel = NULL;
    const bool made = device_kernel_create(dev, &desc, &kernel, &why);
    cl.BuildProgram = real_build;
    dev->handle->facts.nvidia = nvidia;
    succeeds(made);
    device_kernel_destroy(dev, kernel);
}

UNIT_TEST(on_nvidia_one_build_gives_the_kernel_and_its_argument_info)
{
    gpurun_parameter found[2] = {0};
    refuses_info = false;
    create_on_nvidia(found);
    assert_int_equal(calls, 1);
    assert_int_equal(found[0].kind, GPURUN_PARAMETER_BUFFER);
    assert_int_equal(found[1].number, GPURUN_NUMBER_UNSIGNED);
    assert_int_equal(found[1].value_bytes, 4);
}

UNIT_TEST(on_nvidia_a_file_that_cannot_be_described_is_built_without)
{
    gpurun_parameter found[2] = {0};
    refuses_info = true;
    create_on_nvidia(found);
    assert_int_equal(calls, 2);
}

/* NVIDIA's log for the plugin's source, which here begins with one line: the #line. */
static cl_int anonymous_log(__attribute__((unused)) cl_program program,
                            __attribute__((unused)) cl_device_id id,
                            __attribute__((unused)) cl_program_build_info query, size_t room,
                            void *text, size_t *bytes)
{
    static const char log[] = "<kernel>:3:18: error: oops\n<kernel>:1:2: note: there\n";
    if (bytes)
        *bytes = sizeof log;
    if (text)
        snprintf(text, room, "%s", log);
    return CL_SUCCESS;
}

UNIT_TEST(a_compiler_that_ignores_line_directives_still_names_the_users_line)
{
    gpurun_kernel *kernel = NULL;
    cl.GetProgramBuildInfo = anonymous_log;
    assert_false(compile("\nkernel void x(){ oops; }", "x", NULL, 0, &kernel));
    assert_string_equal(why.text, "mine.cl:2:18: error: oops\n<kernel>:1:2: note: there");
}

/* ---- Queues ---- */

static cl_event user_event;
static unsigned events, launches_behind_gate;
static unsigned queue_depth; /* a launch past this many waits for the device */

static cl_event note_user_event(cl_context context, cl_int *code)
{
    return user_event = real.CreateUserEvent(context, code);
}

static atomic_bool gate_opened;

static cl_int note_opening(cl_event event, cl_int status)
{
    gate_opened = true;
    return real.SetUserEventStatus(event, status);
}

static cl_int watch_launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                           const size_t *offset, const size_t *threads, const size_t *group,
                           cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    if (++calls == queue_depth)
        real.Finish(queue);
    events += event != NULL;
    launches_behind_gate += user_event && !gate_opened;
    return real.EnqueueNDRangeKernel(queue, kernel, axes, offset, threads, group, waits, wait_list,
                                     event);
}

static void watch_queue(unsigned depth)
{
    events = launches_behind_gate = 0;
    user_event = NULL;
    gate_opened = false;
    queue_depth = depth;
    cl.CreateUserEvent = note_user_event;
    cl.SetUserEventStatus = note_opening;
    cl.EnqueueNDRangeKernel = watch_launch;
}

UNIT_TEST(only_a_timed_batch_has_events_and_only_at_its_ends)
{
    const gpurun_span y = counting_buffer();
    watch_queue(0);
    launch_add(y, 1);
    run(0, 10);
    assert_int_equal(events, 0);
    assert_int_equal(dev->handle->current, QUEUE_PLAIN);
    launch_add(y, 1);
    assert_int_equal(run(GPURUN_BATCH_TIMED, 10).source, GPURUN_SOURCE_COMMAND);
    assert_int_equal(events, 2);
}

UNIT_TEST(a_gate_holds_the_queue_until_it_fills_and_then_gives_way)
{
    const gpurun_span y = counting_buffer();
    dev->handle->facts.gate_is_kernel = false;
    watch_queue(6);
    launch_add(y, 1);
    run(GPURUN_BATCH_GATED, 20);
    assert_in_range(launches_behind_gate, 1, 5);
    assert_int_equal(first_word(y), 20);
}

UNIT_TEST(a_gate_that_is_a_kernel_gives_way_too)
{
    const gpurun_span y = counting_buffer();
    if (dev->handle->facts.sharing != SHARING_SVM && dev->handle->facts.sharing != SHARING_NVIDIA)
        skip();
    dev->handle->facts.gate_is_kernel = true;
    watch_queue(6);
    launch_add(y, 1);
    run(GPURUN_BATCH_GATED, 20);
    assert_null(user_event);
    assert_int_equal(calls, 21);
    assert_int_equal(first_word(y), 20);
}

static cl_ulong last_submitted, last_started; /* nanoseconds after the first command's start */

/* Of a batch's two events, the first is asked for nothing but its start. */
static cl_int scripted_stamp(cl_event event, cl_profiling_info which, size_t bytes, void *value,
                             __attribute__((unused)) size_t *written)
{
    static cl_event first;
    first = calls++ ? first : event;
    cl_ulong stamp = 1000000;
    if (event != first)
        stamp += which == CL_PROFILING_COMMAND_SUBMIT ? last_submitted : last_started;
    memcpy(value, &stamp, bytes);
    return CL_SUCCESS;
}

static uint32_t flags_of_hundred(gpurun_span y, cl_ulong submitted, cl_ulong started)
{
    calls = 0;
    last_submitted = submitted;
    last_started = started;
    launch_add(y, 1);
    return run(GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED, 100).flags;
}

UNIT_TEST(a_gate_behind_which_the_driver_feeds_the_device_slowly_is_found_out)
{
    const gpurun_span y = counting_buffer();
    dev->handle->facts.gate_is_kernel = false;
    cl.GetEventProfilingInfo = scripted_stamp;
    assert_int_equal(flags_of_hundred(y, 490000, 500000), GPURUN_INTERVAL_STARVED);
    assert_int_equal(flags_of_hundred(y, 0, 500000), 0);
    assert_int_equal(flags_of_hundred(y, 200000, 500000), 0);
    assert_int_equal(flags_of_hundred(y, 99000000, 100000000), 0);
}

UNIT_TEST(what_a_device_lacks_is_unsupported)
{
    gpurun_batch *batch = NULL;
    launch_add(counting_buffer(), 1);
    dev->handle->facts.has_clock = dev->handle->facts.out_of_order = false;
    assert_false(device_batch_create(dev, &commands, (batch_options){.flags = GPURUN_BATCH_TIMED},
                                     &batch, &why));
    assert_string_equal(why.code, "unsupported");
    assert_null(device_extension(dev, GPURUN_EXT_REGIONS));
    assert_false(device_batch_create(
        dev, &commands, (batch_options){.flags = GPURUN_BATCH_INDEPENDENT}, &batch, &why));
    assert_contains(why.text, "no queue that lets kernels overlap");
    dev->handle->facts.sleeps = false;
    assert_false(device_sync(dev, GPURUN_WAIT_BLOCK, &why));
    assert_contains(why.text, "without spinning");
}

static cl_int finish_code;

static cl_int failing_finish(cl_command_queue queue)
{
    real.Finish(queue);
    return finish_code;
}

UNIT_TEST(a_late_allocation_failure_skips_and_a_faulted_kernel_loses_the_device)
{
    cl.Finish = failing_finish;
    finish_code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    assert_false(device_sync(dev, GPURUN_WAIT_SPIN, &why));
    assert_string_equal(why.code, "out_of_memory");
    finish_code = CL_OUT_OF_RESOURCES;
    assert_false(device_sync(dev, GPURUN_WAIT_SPIN, &why));
    assert_string_equal(why.code, "device_lost");
    assert_contains(why.text, "clFinish: CL_OUT_OF_RESOURCES");
}

/* ---- Memory and CLBlast ---- */

static cl_int count_unmap(cl_command_queue queue, cl_mem memory, void *host, cl_uint waits,
                          const cl_event *wait_list, cl_event *event)
{
    calls++;
    return real.EnqueueUnmapMemObject(queue, memory, host, waits, wait_list, event);
}

UNIT_TEST(without_virtual_memory_a_shared_buffer_is_unmapped_for_each_dispatch)
{
    gpurun_span y = {0};
    uint32_t *host = NULL;
    if (dev->handle->facts.sharing == SHARING_SVM)
        dev->handle->facts.sharing = SHARING_MAPPED;
    cl.EnqueueUnmapMemObject = count_unmap;
    succeeds(device_alloc(dev, BYTES, GPURUN_MEMORY_SHARED, &y, (void **)&host, &why));
    for (uint32_t round = 1; host && round <= 3; round++) {
        host[3] = round;
        launch_add(y, 10);
        launch_add(y, 100);
        run(0, 1);
        assert_int_equal(host[3], round + 110);
    }
    assert_int_equal(calls, 3);
}

UNIT_TEST(a_library_call_is_right_and_is_timed_between_markers)
{
    static const float w[] = {1, 2, 3, 4, 5, 6}, x[] = {1, 10, 100};
    float y[] = {0.5F, 0.25F};
    const gpurun_blas *blas = device_extension(dev, GPURUN_EXT_BLAS);
    const gpurun_blas_desc desc = {sizeof desc, GPURUN_BLAS_MATVEC_F32, .m = 2, .n = 1, .k = 3};
    json_t *told = json_object();
    const gpurun_properties about = plugin_properties_into(told);
    gpurun_error error = plugin_error_into(&why);
    gpurun_call *call = NULL;
    const gpurun_status status = blas->call_create(dev->handle, &desc, &about, &call, &error);
    const bool named = json_text_is(told, "library", "CLBlast");
    json_decref(told);
    if (status == GPURUN_UNAVAILABLE)
        skip();
    assert_true(status == GPURUN_OK && named);

    const gpurun_arg args[] = {
        {.span = counting_buffer()}, {.span = counting_buffer()}, {.span = counting_buffer()}};
    commands_upload(&commands, w, span_part(args[0].span, 0, sizeof w));
    commands_upload(&commands, x, span_part(args[1].span, 0, sizeof x));
    commands_upload(&commands, y, span_part(args[2].span, 0, sizeof y));
    commands_add(
        &commands,
        (gpurun_command){.kind = GPURUN_COMMAND_CALL, .call = call, .args = args, .arg_count = 3});
    commands_download(&commands, span_part(args[2].span, 0, sizeof y), y);
    const gpurun_interval interval = run(GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED, 1);
    assert_true(y[0] == 321.5F && y[1] == 654.25F);
    assert_true(interval.source == GPURUN_SOURCE_MARKER && interval.nanoseconds > 0);
    blas->call_destroy(dev->handle, call);
}

static int open_device(__attribute__((unused)) void **state)
{
    calls = 0;
    succeeds(device_open(backend, 0, json_array_get(devices, 0), NULL, &dev, &why));
    succeeds(compile(source, "add", (gpurun_arg[]){buffer_arg, word_arg}, 2, &add));
    return 0;
}

static int close_device(__attribute__((unused)) void **state)
{
    cl = real;
    commands_clear(&commands);
    device_kernel_destroy(dev, add);
    device_close(dev);
    return 0;
}

#define ON_DEVICE(test) cmocka_unit_test_setup_teardown(test, open_device, close_device)

int main(void)
{
    backend = gpurun_backend_v1(NULL);
    if (!plugin_enumerate(backend, &devices, &why)) {
        puts(why.text);
        return UNIT_SKIPPED;
    }
    real = cl;
    const struct CMUnitTest tests[] = {
        ON_DEVICE(arguments_are_set_only_when_they_change),
        ON_DEVICE(a_new_buffer_is_bound_even_at_a_freed_ones_address),
        ON_DEVICE(a_sweep_of_one_buffer_keeps_few_sub_buffers_and_those_of_live_batches),
        ON_DEVICE(local_arguments_work_up_to_the_devices_limit),
        ON_DEVICE(a_wrong_signature_or_entry_is_named),
        ON_DEVICE(on_nvidia_one_build_gives_the_kernel_and_its_argument_info),
        ON_DEVICE(on_nvidia_a_file_that_cannot_be_described_is_built_without),
        ON_DEVICE(a_compiler_that_ignores_line_directives_still_names_the_users_line),
        ON_DEVICE(only_a_timed_batch_has_events_and_only_at_its_ends),
        ON_DEVICE(a_gate_holds_the_queue_until_it_fills_and_then_gives_way),
        ON_DEVICE(a_gate_that_is_a_kernel_gives_way_too),
        ON_DEVICE(what_a_device_lacks_is_unsupported),
        ON_DEVICE(a_late_allocation_failure_skips_and_a_faulted_kernel_loses_the_device),
        ON_DEVICE(without_virtual_memory_a_shared_buffer_is_unmapped_for_each_dispatch),
        ON_DEVICE(a_library_call_is_right_and_is_timed_between_markers),
        ON_DEVICE(a_gate_behind_which_the_driver_feeds_the_device_slowly_is_found_out),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(devices);
    return failures;
}
