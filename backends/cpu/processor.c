#include "cpu/processor.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum { LINE_BYTES = 256, CACHE_LEVELS = 4, CACHE_ENTRIES = 8 };

const char *processor_isa_name(cpu_isa isa)
{
    static const char *const names[] = {"avx512", "avx2", "neon", "scalar"};
    return names[isa];
}

bool processor_has(cpu_isa isa)
{
    switch (isa) {
#if defined(__x86_64__)
    case ISA_AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    case ISA_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#elif defined(__aarch64__)
    case ISA_NEON:
        return getauxval(AT_HWCAP) & HWCAP_ASIMD;
#endif
    default:
        return isa == ISA_SCALAR;
    }
}

cpu_isa processor_best_isa(void)
{
    cpu_isa isa = ISA_AVX512;
    while (!processor_has(isa))
        isa++;
    return isa;
}

bool processor_has_f16(cpu_isa isa)
{
#if defined(__x86_64__)
    const unsigned avx512_fp16 = 1U << 23;
    unsigned eax, ebx, ecx, edx;
    return isa == ISA_AVX512 && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
           (edx & avx512_fp16);
#elif defined(__aarch64__)
    return isa == ISA_NEON && (getauxval(AT_HWCAP) & HWCAP_ASIMDHP);
#else
    (void)isa;
    return false;
#endif
}

uint64_t processor_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* What follows `key`, and any colon and blanks, on the first line that starts with it. */
static bool read_field(const char *path, const char *key, char value[LINE_BYTES])
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[LINE_BYTES];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (!found)
        return false;
    const char *text = line + strlen(key);
    text += strspn(text, ": \t");
    snprintf(value, LINE_BYTES, "%.*s", (int)strcspn(text, "\n"), text);
    return *value != '\0';
}

static bool read_cpuinfo(const char *key, char value[LINE_BYTES])
{
    return read_field("/proc/cpuinfo", key, value);
}

static void describe_name(const gpurun_properties *properties)
{
    char name[LINE_BYTES], part[LINE_BYTES];
    struct utsname system = {0};
    uname(&system);
    if (read_cpuinfo("model name", name) && strcmp(name, "unknown") != 0)
        plugin_set(properties, "name", "%s", name);
    else if (read_cpuinfo("CPU implementer", name) && read_cpuinfo("CPU part", part))
        plugin_set(properties, "name", "%s processor %s:%s", system.machine, name, part);
    else if (read_cpuinfo("cpu family", name) && read_cpuinfo("model\t", part))
        plugin_set(properties, "name", "%s processor, family %s model %s", system.machine, name,
                   part);
    else
        plugin_set(properties, "name", "%s processor", system.machine);
}

/* A file of the processor that this thread runs on. */
static bool read_sysfs(const char *name, char value[LINE_BYTES])
{
    char path[LINE_BYTES];
    int processor = sched_getcpu();
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/%s", processor < 0 ? 0 : processor,
             name);
    return read_field(path, "", value);
}

static bool read_cache(int entry, const char *field, char value[LINE_BYTES])
{
    char name[64];
    snprintf(name, sizeof name, "cache/index%d/%s", entry, field);
    return read_sysfs(name, value);
}

/* The kernel knows Arm's caches; the C library knows x86's where a sandbox hides /sys. */
static uint64_t cache_bytes(int level)
{
    char value[LINE_BYTES];
    for (int entry = 0; entry < CACHE_ENTRIES && read_cache(entry, "level", value); entry++)
        if (strtol(value, NULL, 10) == level && read_cache(entry, "type", value) &&
            strcmp(value, "Instruction") != 0 && read_cache(entry, "size", value))
            return strtoull(value, NULL, 10) * 1024;
#ifdef _SC_LEVEL1_DCACHE_SIZE
    static const int names[CACHE_LEVELS] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE,
                                            _SC_LEVEL3_CACHE_SIZE, _SC_LEVEL4_CACHE_SIZE};
    long bytes = sysconf(names[level - 1]);
    if (bytes > 0)
        return (uint64_t)bytes;
#endif
    return 0;
}

static void describe_caches(const gpurun_properties *properties)
{
    for (int level = 1; level <= CACHE_LEVELS; level++) {
        uint64_t bytes = cache_bytes(level);
        if (bytes == 0)
            continue;
        char key[32];
        snprintf(key, sizeof key, "l%d_cache_bytes", level);
        plugin_set_number(properties, key, bytes);
        plugin_set_number(properties, "cache_bytes", bytes);
    }
}

void processor_describe(const gpurun_properties *properties)
{
    describe_name(properties);
    describe_caches(properties);
    plugin_set_number(properties, "memory_bytes", processor_memory_bytes());
    char kilohertz[LINE_BYTES];
    if (read_sysfs("cpufreq/cpuinfo_max_freq", kilohertz))
        plugin_set_number(properties, "clock_mhz", strtoull(kilohertz, NULL, 10) / 1000);
}
