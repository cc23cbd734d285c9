#include "base/file.h"
#include "base/host.h"
#include "base/interrupts.h"
#include "base/sizes.h"
#include "base/text.h"

#include "support/unit.h"

#include <stdlib.h>
#include <sys/stat.h>

static int make_root(void **state)
{
    *state = text_copy("/tmp/gpurun-test-XXXXXX");
    return mkdtemp(*state) ? 0 : 1;
}

static int remove_root(void **state)
{
    file_remove_tree(*state);
    free(*state);
    return 0;
}

static void put(const char *root, const char *name, const char *text)
{
    char *path = text_format("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    fputs(text, out);
    fclose(out);
    free(path);
}

UNIT_TEST(an_ancestors_limit_counts_and_its_file_cache_does_not)
{
    put(*state, "proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable:   4096 kB\n");
    assert_int_equal(host_free_bytes(*state), 4 * MIB);
    put(*state, "proc/self/cgroup", "0::/job/step\n");
    put(*state, "sys/fs/cgroup/job/step/memory.max", "max\n");
    put(*state, "sys/fs/cgroup/job/memory.max", "10000\n");
    put(*state, "sys/fs/cgroup/job/memory.current", "9000\n");
    put(*state, "sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file 2000\nactive_file 500\n");
    assert_int_equal(host_free_bytes(*state), 3500);
}

UNIT_TEST(a_version_1_container_sees_its_limit_at_the_root)
{
    put(*state, "proc/self/cgroup", "5:cpu:/x\n4:memory:/docker/abc\n");
    put(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n");
    put(*state, "sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
    assert_int_equal(host_free_bytes(*state), 7000);
}

UNIT_TEST(more_than_is_free_is_a_skip)
{
    fault why;
    assert_false(host_has_room(GIB * GIB, &why));
    assert_int_equal(why.outcome, OUTCOME_SKIPPED);
    assert_contains(why.text, "needs 1 EiB");
}

#define CARD "0000:3b:00.0"

static void put_vector(const char *root, int vector, const char *processors, const char *counts)
{
    char name[80];
    snprintf(name, sizeof name, "sys/bus/pci/devices/" CARD "/msi_irqs/%d", vector);
    put(root, name, "msix\n");
    snprintf(name, sizeof name, "proc/irq/%d/effective_affinity_list", vector);
    put(root, name, processors);
    snprintf(name, sizeof name, "sys/kernel/irq/%d/per_cpu_count", vector);
    put(root, name, counts);
}

/* Both masks have a bit for each of eight processors. */
static unsigned without_interrupts(const char *root, const char *pci, unsigned allowed)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (unsigned i = 0; i < 8; i++)
        if (allowed >> i & 1)
            CPU_SET(i, &set);
    interrupts_exclude(root, pci, &set);
    unsigned left = 0;
    for (unsigned i = 0; i < 8; i++)
        left |= CPU_ISSET(i, &set) ? 1U << i : 0;
    return left;
}

UNIT_TEST(processors_that_serve_the_card_are_left_out_while_enough_remain)
{
    put_vector(*state, 40, "0\n", "12,0,0,0,0,0,0,0\n");
    put_vector(*state, 41, "1\n", "0,0,0,0,0,0,9000,5\n"); /* it was moved here */
    put_vector(*state, 42, "2\n", "0,0,0,0,0,0,0,0\n");
    put_vector(*state, 43, "3\n", "0,0,0,7,0,0,0,0\n");
    put_vector(*state, 44, "4-7\n", "0,0,0,0,50,50,50,50\n");
    put_vector(*state, 45, "99999\n", "nonsense\n");
    assert_int_equal(without_interrupts(*state, CARD, 0xff), 0xf4);
    assert_int_equal(without_interrupts(*state, CARD, 0x0f), 0x0c);
    assert_int_equal(without_interrupts(*state, CARD, 0x1f), 0x1c);
    assert_int_equal(without_interrupts(*state, CARD, 0x07), 0x05);
    assert_int_equal(without_interrupts(*state, CARD, 0x03), 0x03);
    assert_int_equal(without_interrupts(*state, "0000:01:00.0", 0xff), 0xff);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_ancestors_limit_counts_and_its_file_cache_does_not,
                                        make_root, remove_root),
        cmocka_unit_test_setup_teardown(a_version_1_container_sees_its_limit_at_the_root, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(
            processors_that_serve_the_card_are_left_out_while_enough_remain, make_root,
            remove_root),
        cmocka_unit_test(more_than_is_free_is_a_skip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
