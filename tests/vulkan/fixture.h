/* The first Vulkan device, opened through the plugin's own functions, with small staging slots. */
#ifndef GPURUN_TESTS_VULKAN_FIXTURE_H
#define GPURUN_TESTS_VULKAN_FIXTURE_H

#include "support/unit.h"

#include "vulkan/batch.h"
#include "vulkan/device.h"
#include "vulkan/kernel.h"
#include "vulkan/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { SLOT_BYTES = 4096 };

static gpurun_device *device;
static char message[4096];
static gpurun_error error = {message, sizeof message};

static inline void assert_ok(gpurun_status status)
{
    if (status)
        fail_msg("status %d: %s", status, message);
}

static inline gpurun_status open_with(gpurun_pair option, gpurun_device **opened)
{
    const gpurun_pair options[] = {{"staging_kib", "4"}, option};
    const gpurun_device_desc desc = {.size = sizeof desc, .option_count = 2, .options = options};
    return vulkan_open(&desc, NULL, opened, &error);
}

/* Ends the program, as a skip if there is no device. */
static inline void open_or_exit(const char *signal)
{
    gpurun_status status = open_with((gpurun_pair){"signal", signal}, &device);
    if (status) {
        puts(message);
        exit(status == GPURUN_UNAVAILABLE ? UNIT_SKIPPED : 1);
    }
}

static inline gpurun_span allocate(uint64_t bytes, uint32_t memory)
{
    gpurun_span span = {.bytes = bytes};
    assert_ok(memory_create(device, bytes, memory, &span.buffer, &error));
    return span;
}

static inline gpurun_batch *make_batch(const gpurun_command *commands, size_t count,
                                       gpurun_batch_desc desc)
{
    desc.size = sizeof desc;
    desc.commands = commands;
    desc.command_count = (uint32_t)count;
    desc.repeat = desc.repeat ? desc.repeat : 1;
    gpurun_batch *batch = NULL;
    assert_ok(vulkan_batch_create(device, &desc, &batch, &error));
    return batch;
}

static inline void run_batch(const gpurun_command *commands, size_t count, gpurun_batch_desc desc)
{
    gpurun_batch *batch = make_batch(commands, count, desc);
    assert_ok(vulkan_dispatch(device, batch, GPURUN_WAIT_BLOCK, &error));
    assert_ok(vulkan_sync(device, GPURUN_WAIT_BLOCK, &error));
    vulkan_batch_destroy(device, batch);
}

#endif
