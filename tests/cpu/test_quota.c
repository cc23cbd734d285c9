#include "support/unit.h"

#include "base/file.h"
#include "cpu/quota.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Stands for both /proc/self and /sys/fs/cgroup. */
static char root[64];

static int make_root(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "/tmp/gpurun-quota-XXXXXX");
    return mkdtemp(root) ? 0 : -1;
}

static int remove_root(void **state)
{
    (void)state;
    file_remove_tree(root);
    return 0;
}

/* Each @ in the text becomes the root. */
static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (; *text; text++)
        *text == '@' ? fputs(root, file) : fputc(*text, file);
    fclose(file);
}

static void assert_quota(double expected)
{
    assert_float_equal(quota_cgroup(root), expected, 1e-6);
}

UNIT_TEST(v2_takes_the_tightest_of_a_group_and_its_parents)
{
    put("mountinfo", "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                     "30 25 0:26 / @/v2 rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    put("cgroup", "0::/pods/a:b/job\n");
    put("v2/pods/a:b/job/cpu.max", "max 100000\n");
    assert_quota(0);
    put("v2/pods/cpu.max", "800000 100000\n");
    assert_quota(8);
    put("v2/pods/a:b/job/cpu.max", "125000 50000\n");
    assert_quota(2.5);
    put("v2/cpu.max", "200000 100000\n");
    assert_quota(2);
}

UNIT_TEST(v1_reads_the_cpu_controller_and_not_its_namesakes)
{
    put("mountinfo", "30 25 0:26 / @/set rw - cgroup cgroup rw,cpuset\n"
                     "31 25 0:27 / @/cpu rw - cgroup cgroup rw,cpuacct,cpu\n");
    put("cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/\n");
    put("set/job/cpu.cfs_quota_us", "100000\n");
    put("set/job/cpu.cfs_period_us", "100000\n");
    put("cpu/job/cpu.cfs_quota_us", "-1\n");
    put("cpu/job/cpu.cfs_period_us", "100000\n");
    assert_quota(0);
    put("cpu/job/cpu.cfs_quota_us", "300000\n");
    assert_quota(3);
}

UNIT_TEST(a_containers_mount_starts_at_its_own_group)
{
    put("mountinfo", "31 25 0:27 /docker/abc @/my\\040cpu ro - cgroup cgroup rw,cpu\n");
    put("my cpu/cpu.cfs_quota_us", "400000\n");
    put("my cpu/cpu.cfs_period_us", "100000\n");
    put("my cpu/inner/cpu.cfs_quota_us", "50000\n");
    put("my cpu/inner/cpu.cfs_period_us", "100000\n");
    put("cgroup", "4:cpu:/docker/abc\n");
    assert_quota(4);
    put("cgroup", "4:cpu:/docker/abc/inner\n");
    assert_quota(0.5);
}

UNIT_TEST(missing_and_mangled_files_set_no_limit)
{
    assert_quota(0);
    put("mountinfo", "\n - \n - cgroup\n1 - cgroup2\n30 25 0:26 / @/v2 rw - cgroup2 none rw");
    assert_quota(0);
    put("cgroup", "\nnonsense\n0::/");
    static const char *const mangled[] = {"", "100000", "100000 0", "lots 100000"};
    for (size_t i = 0; i < sizeof mangled / sizeof *mangled; i++) {
        put("v2/cpu.max", mangled[i]);
        assert_quota(0);
    }
    put("v2/cpu.max", "100000 100000");
    assert_quota(1);
}

UNIT_TEST(threads_fit_both_the_mask_and_the_quota)
{
    assert_int_equal(quota_threads(16, 0), 16);
    assert_int_equal(quota_threads(16, 2.9), 2);
    assert_int_equal(quota_threads(16, 0.25), 1);
    assert_int_equal(quota_threads(4, 1e12), 4);
}

UNIT_TEST(affinity_counts_the_mask)
{
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_int_equal(quota_affinity(), CPU_COUNT(&all));
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(quota_affinity(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
}

#define FILE_TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(v2_takes_the_tightest_of_a_group_and_its_parents),
        FILE_TEST(v1_reads_the_cpu_controller_and_not_its_namesakes),
        FILE_TEST(a_containers_mount_starts_at_its_own_group),
        FILE_TEST(missing_and_mangled_files_set_no_limit),
        cmocka_unit_test(threads_fit_both_the_mask_and_the_quota),
        cmocka_unit_test(affinity_counts_the_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
