#include "runner/child.h"
#include "runner/message.h"

#include "support/unit.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CHILDS_END = 3 };

static bool tell_processor_time(void *context, const json_t *request, json_t *reply, fault *why)
{
    (void)context, (void)request, (void)why;
    json_set_real(reply, "seconds", (double)clock() / CLOCKS_PER_SEC);
    return true;
}

static double ask_to_linger(int channel)
{
    assert_true(message_send(channel, json_pack("{sb}", "linger", true)));
    inbox box = {0};
    assert_int_equal(inbox_fill(&box, channel), INBOX_WHOLE);
    json_t *reply = inbox_take(&box);
    double seconds = json_get_real(reply, "seconds");
    json_decref(reply);
    free(box.bytes);
    return seconds;
}

UNIT_TEST(a_lingering_child_soon_sleeps_and_still_answers_and_ends)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        dup2(ends[1], CHILDS_END);
        child_serve(tell_processor_time, NULL);
        _exit(0);
    }
    close(ends[1]);
    double before = ask_to_linger(ends[0]);
    usleep(400 * 1000);
    double used = ask_to_linger(ends[0]) - before;
    assert_true(used > 0 && used < 0.1);
    close(ends[0]);
    int status = -1;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lingering_child_soon_sleeps_and_still_answers_and_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
