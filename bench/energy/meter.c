#include "energy/meter.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <glob.h>
#include <math.h>
#include <string.h>

/* ---- The plugin's ---- */

static bool read_plugin_counter(const device *dev, double *joules, fault *why)
{
    const gpurun_monitor *monitor = device_extension(dev, GPURUN_EXT_MONITOR);
    gpurun_error error = plugin_error_into(why);
    return monitor && GPURUN_HAS(monitor, gpurun_monitor, energy) && monitor->energy &&
           plugin_succeeded(monitor->energy(dev->handle, joules, &error), why);
}

static bool read_plugin_power(const device *dev, double *watts, fault *why)
{
    gpurun_reading reading;
    bool read = device_read_monitor(dev, &reading) && reading.watts > 0;
    *watts = reading.watts;
    return read || fault_skip(why, "unavailable", "the driver no longer tells its power");
}

static bool open_plugin(const device *dev, meter *out)
{
    double value;
    fault ignored;
    if (read_plugin_counter(dev, &value, &ignored))
        *out = (meter){METER_COUNTER, "driver's counter", .dev = dev};
    else if (read_plugin_power(dev, &value, &ignored))
        *out = (meter){METER_POWER, "driver's power", .dev = dev};
    return out->dev;
}

/* ---- The kernel's ---- */

static bool read_number(const char *path, double *value, fault *why)
{
    char *text = NULL, *end = NULL;
    size_t bytes;
    int cause = file_load(path, 64, &text, &bytes);
    *value = cause ? NAN : strtod(text, &end);
    bool is_number = end != text && isfinite(*value) && *value >= 0;
    free(text);
    if (cause)
        return fault_skip(why, "unavailable", "cannot read %s: %s%s", path, strerror(cause),
                          cause == EACCES ? "; root can make it readable" : "");
    return is_number || fault_skip(why, "unavailable", "%s holds no number", path);
}

static bool add_file(meter *to, const char *folder, const char *name, fault *why)
{
    struct meter_file *file = &to->files[to->file_count];
    if (to->file_count == METER_MOST_FILES ||
        snprintf(file->path, sizeof file->path, "%s/%s", folder, name) >= (int)sizeof file->path)
        return fault_skip(why, "unavailable", "there are too many sensors in %s", folder);
    if (!read_number(file->path, &file->last, why))
        return false;
    to->file_count++;
    return true;
}

/* Takes the pattern over. */
static glob_t find_paths(char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    free(pattern);
    return found;
}

/* Intel's drivers count energy, and AMD's tells power under either name. */
static bool open_hwmon(const char *root, const char *pci, meter *out, fault *why)
{
    static const char *const names[] = {"energy1_input", "energy2_input", "power1_average",
                                        "power1_input"};
    bool opened = false;
    for (size_t i = 0; !opened && i < COUNT_OF(names); i++) {
        glob_t found = find_paths(
            text_format("%s/sys/bus/pci/devices/%s/hwmon/hwmon*/%s", root, pci, names[i]));
        if (found.gl_pathc) {
            *out = (meter){names[i][0] == 'e' ? METER_COUNTER : METER_POWER, .source = "hwmon"};
            char *folder = file_folder(found.gl_pathv[0]);
            opened = add_file(out, folder, names[i], why);
            free(folder);
        }
        globfree(&found);
    }
    return opened;
}

static bool add_package(meter *to, const char *zone, fault *why)
{
    if (!add_file(to, zone, "energy_uj", why))
        return false;
    char *path = text_format("%s/max_energy_range_uj", zone);
    bool read = read_number(path, &to->files[to->file_count - 1].range, why);
    free(path);
    return read;
}

/* The other zones are parts of a package, or hold it. AMD's processors use Intel's names. */
static bool open_rapl(const char *root, meter *out, fault *why)
{
    *out = (meter){METER_COUNTER, .source = "RAPL package"};
    glob_t found = find_paths(text_format("%s/sys/class/powercap/intel-rapl:*/name", root));
    bool readable = true;
    for (size_t i = 0; readable && i < found.gl_pathc; i++) {
        char *package = file_line(found.gl_pathv[i], "package-");
        char *zone = file_folder(found.gl_pathv[i]);
        readable = !package || add_package(out, zone, why);
        free(zone);
        free(package);
    }
    globfree(&found);
    return readable && out->file_count;
}

bool meter_open(const device *dev, const char *root, meter *out, fault *why)
{
    *out = (meter){0};
    const char *pci = dev->traits.is_gpu ? device_property(dev, "pci") : NULL;
    bool in_package = !dev->traits.is_gpu || json_text_is(dev->properties, "integrated", "1");
    /* Unless a sensor is there and can't be read. */
    fault_set(why, OUTCOME_SKIPPED, "unavailable", "%s",
              in_package ? "the system has no RAPL counters"
              : pci      ? "neither the driver nor hwmon tells the GPU's power"
                         : "the driver tells neither the GPU's power nor its PCI address");
    return open_plugin(dev, out) || (pci && open_hwmon(root, pci, out, why)) ||
           (in_package && open_rapl(root, out, why));
}

static bool read_counters(meter *from, fault *why)
{
    for (struct meter_file *file = from->files; file < from->files + from->file_count; file++) {
        double now;
        if (!read_number(file->path, &now, why))
            return false;
        double used = now - file->last + (now < file->last ? file->range : 0);
        if (used < 0)
            return fault_skip(why, "unavailable", "%s ran backwards", file->path);
        from->joules += 1e-6 * used;
        file->last = now;
    }
    return true;
}

bool meter_read(meter *from, double now, fault *why)
{
    if (from->kind == METER_COUNTER)
        return from->dev ? read_plugin_counter(from->dev, &from->joules, why)
                         : read_counters(from, why);
    double watts;
    if (!(from->dev ? read_plugin_power(from->dev, &watts, why)
                    : read_number(from->files->path, &watts, why)))
        return false;
    watts *= from->dev ? 1 : 1e-6;
    if (from->read_at > 0)
        from->joules += (from->watts + watts) / 2 * (now - from->read_at);
    from->watts = watts;
    from->read_at = now;
    return true;
}
