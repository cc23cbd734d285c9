/* Meters on made-up sysfs trees, and windows on a made-up clock. */
#include "support/unit.h"

#include "base/file.h"
#include "base/text.h"
#include "energy/window.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#define HWMON "sys/bus/pci/devices/0000:03:00.0/hwmon/hwmon4/"
#define RAPL "sys/class/powercap/intel-rapl:"

static char root[32];
static gpurun_backend backend;
static device card;
static meter gauge;
static fault why;

/* A device that draws 300 W, whose counter moves every 100 ms. */
static struct {
    double now, unit_s, reading_s;
    bool stuck;
} world;

static int set_up(void **state)
{
    (void)state;
    strcpy(root, "/tmp/gpurun-sysfs-XXXXXX");
    backend = (gpurun_backend){.size = sizeof backend};
    card = (device){&backend, .properties = json_pack("{ss}", "pci", "0000:03:00.0"),
                    .traits.is_gpu = true};
    memset(&world, 0, sizeof world);
    world.now = 1000.037;
    return !mkdtemp(root);
}

static int tear_down(void **state)
{
    (void)state;
    file_remove_tree(root);
    json_decref(card.properties);
    return 0;
}

static void put(const char *name, const char *text)
{
    char *path = text_format("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    fprintf(file, "%s\n", text);
    fclose(file);
    free(path);
}

static double joules_at(double now)
{
    assert_true(meter_read(&gauge, now, &why));
    return gauge.joules;
}

UNIT_TEST(intels_counter_comes_before_a_power_sensor)
{
    put(HWMON "power1_input", "1");
    put(HWMON "energy1_input", "9000000000000");
    assert_true(meter_open(&card, root, &gauge, &why));
    assert_string_equal(gauge.source, "hwmon");
    put(HWMON "energy1_input", "9000002500000");
    assert_float_equal(joules_at(1), 2.5, 1e-9);
    put(HWMON "energy1_input", "7");
    assert_false(meter_read(&gauge, 2, &why));
    assert_contains(why.text, "ran backwards");
}

UNIT_TEST(amds_power_is_added_up)
{
    put(HWMON "power1_average", "");
    put(HWMON "power1_input", "100000000");
    assert_true(meter_open(&card, root, &gauge, &why));
    double before = joules_at(10);
    put(HWMON "power1_input", "200000000");
    joules_at(10.5);
    assert_float_equal(joules_at(11.5) - before, 75 + 200, 1e-4);
}

static void put_zone(const char *zone, const char *name, const char *microjoules)
{
    const char *files[][2] = {
        {"name", name}, {"energy_uj", microjoules}, {"max_energy_range_uj", "262143328850"}};
    for (size_t i = 0; i < 3; i++) {
        char *path = text_format(RAPL "%s/%s", zone, files[i][0]);
        put(path, files[i][1]);
        free(path);
    }
}

UNIT_TEST(packages_are_added_without_their_parts_and_may_wrap)
{
    put_zone("0", "package-0", "262142328850");
    put_zone("0:0", "core", "0");
    put_zone("1", "package-1", "0");
    put_zone("2", "psys", "0");
    card.traits.is_gpu = false;
    assert_true(meter_open(&card, root, &gauge, &why));
    put_zone("0", "package-0", "2000000");
    put_zone("0:0", "core", "100000000");
    put_zone("1", "package-1", "4000000");
    put_zone("2", "psys", "100000000");
    assert_float_equal(joules_at(1), 3 + 4, 1e-6);
}

UNIT_TEST(only_an_integrated_gpu_takes_the_processors_meter)
{
    put_zone("0", "package-0", "0");
    assert_false(meter_open(&card, root, &gauge, &why));
    assert_contains(why.text, "neither the driver nor hwmon");
    json_set_text(card.properties, "integrated", "1");
    assert_true(meter_open(&card, root, &gauge, &why));
    assert_string_equal(gauge.source, "RAPL package");
}

UNIT_TEST(a_package_that_cannot_be_read_is_named)
{
    card.traits.is_gpu = false;
    assert_false(meter_open(&card, root, &gauge, &why));
    assert_contains(why.text, "no RAPL counters");
    put_zone("0", "package-0", "0");
    put(RAPL "1/name", "package-1");
    assert_false(meter_open(&card, root, &gauge, &why));
    assert_int_equal(why.outcome, OUTCOME_SKIPPED);
    assert_contains(why.text, "intel-rapl:1/energy_uj: No such file");
}

static gpurun_status count_energy(gpurun_device *handle, double *joules, gpurun_error *error)
{
    (void)handle, (void)error;
    *joules = world.stuck ? 5 : 30 * floor(10 * world.now);
    world.now += world.reading_s;
    return GPURUN_OK;
}

static gpurun_status tell_power(gpurun_device *handle, gpurun_reading *reading, gpurun_error *error)
{
    (void)handle, (void)error;
    reading->clock_mhz = 1000;
    reading->watts = 300;
    return GPURUN_OK;
}

static gpurun_monitor monitor;

static const void *find_monitor(gpurun_device *handle, const char *name)
{
    (void)handle, (void)name;
    return &monitor;
}

static bool work(void *context, double *units, double *seconds, fault *failure)
{
    (void)context, (void)failure;
    world.now += world.unit_s;
    *units += 1;
    *seconds += world.unit_s;
    return true;
}

static double world_now(void)
{
    return world.now;
}

static bool measure_with(size_t monitor_size, window *out)
{
    monitor = (gpurun_monitor){(uint32_t)monitor_size, tell_power, .energy = count_energy};
    backend.extension = find_monitor;
    assert_true(meter_open(&card, root, &gauge, &why));
    return window_measure(&gauge, &(load){work, world_now, NULL, 2}, out, &why);
}

/* Two readings 2 s apart would be up to 5% off. */
UNIT_TEST(a_counter_that_moves_in_steps_gives_the_true_power)
{
    const double units[] = {1e-4, 0.0013, 0.033, 0.71}, allowed[] = {0.007, 0.007, 0.02, 0.02};
    for (size_t i = 0; i < 4; i++) {
        for (int phase = 0; phase < 20; phase++) {
            world.now += 0.0173;
            world.unit_s = units[i];
            world.reading_s = phase % 2 ? 0.002 : 0;
            window seen;
            assert_true(measure_with(sizeof monitor, &seen));
            assert_float_equal(seen.watts, 300, 300 * allowed[i]);
            assert_float_equal(seen.busy_seconds / seen.units, units[i], 1e-7);
            assert_true(seen.seconds >= 2 && seen.busy_seconds > 0.98 * seen.seconds);
        }
    }
}

UNIT_TEST(an_older_plugins_watts_serve)
{
    world.unit_s = 0.001;
    window seen;
    assert_true(measure_with(offsetof(gpurun_monitor, energy), &seen));
    assert_string_equal(gauge.source, "driver's power");
    assert_float_equal(seen.watts, 300, 1e-3);
}

UNIT_TEST(a_counter_that_stands_still_gives_no_figure)
{
    world.unit_s = 0.001;
    world.stuck = true;
    window seen;
    assert_false(measure_with(sizeof monitor, &seen));
    assert_contains(why.text, "stands still");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(intels_counter_comes_before_a_power_sensor),
        TEST(amds_power_is_added_up),
        TEST(packages_are_added_without_their_parts_and_may_wrap),
        TEST(only_an_integrated_gpu_takes_the_processors_meter),
        TEST(a_package_that_cannot_be_read_is_named),
        TEST(a_counter_that_moves_in_steps_gives_the_true_power),
        TEST(an_older_plugins_watts_serve),
        TEST(a_counter_that_stands_still_gives_no_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
