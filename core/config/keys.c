/* The keys that belong to no suite. */
#include "config/keys.h"

#include "base/ascii.h"
#include "config/scope.h"
#include "config/values.h"

static bool check_backend_name(const char *text, value_error *why)
{
    const char *end = text;
    while (ascii_is_word(*end) || *end == '-')
        end++;
    return (end != text && !*end) || value_refuse(why, QUOTED " is not one backend's name", text);
}

const key_spec common_keys[] = {
    {.name = "time",
     .type = KEY_DURATION,
     .flags = KEY_SINGLE,
     .fallback = "200ms",
     .help = "a case's sampling budget, which its workers share"},
    {.name = "noise",
     .type = KEY_FRACTION,
     .flags = KEY_SINGLE,
     .allow_zero = true,
     .fallback = "1%",
     .help = "a worker stops early once its median is known to within this"},
    {.name = "samples",
     .type = KEY_COUNT,
     .flags = KEY_SINGLE,
     .max = 10000000,
     .help = "a fixed number of samples in all, which overrides time and noise"},
    {.name = "warmup",
     .type = KEY_COUNT,
     .flags = KEY_SINGLE,
     .allow_zero = true,
     .max = 10000000,
     .help = "a fixed number of runs before each worker's samples; else until times settle"},
    {.name = "timeout",
     .type = KEY_DURATION,
     .flags = KEY_SINGLE,
     .fallback = "30s",
     .help = "a step that takes longer fails, and a case predicted to take longer is skipped"},
    {.name = "skip_over",
     .type = KEY_DURATION,
     .flags = KEY_SINGLE,
     .help =
         "quietly skip a case whose one run would take longer at the device's best rates so far"},
    {.name = "seed",
     .type = KEY_COUNT,
     .flags = KEY_SINGLE,
     .allow_zero = true,
     .fallback = "1",
     .help = "of the random inputs"},
    {.name = "mode",
     .type = KEY_CHOICE,
     .choices = "direct replay",
     .fallback = "direct",
     .help = "issue the commands on every dispatch, or submit what was recorded once"},
    {.name = "wait",
     .type = KEY_CHOICE,
     .choices = "spin block",
     .fallback = "spin",
     .help = "the API's lowest-latency wait, or one that sleeps"},
    {.name = "idle",
     .type = KEY_DURATION,
     .allow_zero = true,
     .fallback = "0",
     .help = "a pause before each sample, to see the cost of waking up"},
    {.name = "energy",
     .type = KEY_CHOICE,
     .flags = KEY_SINGLE,
     .choices = "off on",
     .fallback = "off",
     .help = "after all timing, run each case for some seconds more to read its joules and watts"},
    {.name = "baseline",
     .type = KEY_TEXT,
     .flags = KEY_SINGLE,
     .help = "a backend to show beside each row, or none; the default is the suite's",
     .check = check_backend_name},
    {0},
};

const key_spec global_keys[] = {
    {.name = "backend",
     .type = KEY_TEXT,
     .help = "the backends to run, as --backend; else every available one",
     .check = check_backend_name},
    {.name = "device",
     .type = KEY_TEXT,
     .flags = KEY_SINGLE,
     .help = "the devices to run, as --device; else each backend's best"},
    {.name = "title", .type = KEY_TEXT, .flags = KEY_SINGLE, .help = "heads the reports"},
    {.name = "unit",
     .type = KEY_CHOICE,
     .flags = KEY_SINGLE,
     .choices = "auto ns us µs ms s",
     .fallback = "auto",
     .help = "of the times in tables"},
    {0},
};

const key_spec backend_option = {
    .name = "", .type = KEY_TEXT, .flags = KEY_PREFIX | KEY_PER_BACKEND};
