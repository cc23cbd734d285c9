/* What the tests against the stand-in driver share. */
#ifndef GPURUN_TESTS_CUDA_SCRIPTED_H
#define GPURUN_TESTS_CUDA_SCRIPTED_H

#include "fixture.h"
#include "standin/standin.h"

/* Opening makes stream s0 and events e0 to e3: s0's own, the sleeper, and the region's two. */
static inline int open_standin(__attribute__((unused)) void **state)
{
    standin_reset();
    assert_ok(fixture_enumerate());
    assert_ok(fixture_open(NULL, NULL));
    return 0;
}

static inline int close_standin(__attribute__((unused)) void **state)
{
    fixture_close();
    return standin.alive;
}

#define SCRIPTED_TEST(name) cmocka_unit_test_setup_teardown(name, open_standin, close_standin)

static inline void forget_calls(void)
{
    standin.calls[0] = '\0';
}

/* All the calls since the last look. */
#define assert_calls(expected) (assert_string_equal(standin.calls, expected), forget_calls())

static inline void fail_calls(const char *name, int result)
{
    standin.failing = name;
    standin.result = result;
}

#endif
