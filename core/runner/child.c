#include "runner/child.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "runner/message.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHANNEL 3 /* the child's end of the socket */
#define MAX_RELAYED_BYTES 65536
#define EXIT_GRACE_S 5.0
#define KILL_GRACE_S 5.0 /* a process stuck inside a driver may never die */
#define LINGER_S 0.005

struct child {
    pid_t pid; /* 0 once it has ended */
    int channel, output;
    inbox box;
    size_t relayed;
    char last_words[200];
};

static struct {
    bool (*beat)(void *context);
    void *context;
} heartbeat;

void child_set_heartbeat(bool (*beat)(void *context), void *context)
{
    heartbeat.beat = beat;
    heartbeat.context = context;
}

static _Noreturn void become_child(const char *role, const json_t *environment, int channel,
                                   int output, pid_t parent)
{
    /* A group of its own keeps Ctrl-C for the parent, and lets one kill reach a compiler too. */
    setpgid(0, 0);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(1);
    signal(SIGPIPE, SIG_DFL);
    /* Moved out of the way first, in case one of them has a number that is about to be taken. */
    channel = fcntl(channel, F_DUPFD_CLOEXEC, CHANNEL + 1);
    output = fcntl(output, F_DUPFD_CLOEXEC, CHANNEL + 1);
    int nothing = fcntl(open("/dev/null", O_RDONLY | O_CLOEXEC), F_DUPFD_CLOEXEC, CHANNEL + 1);
    if (dup2(nothing, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0 || dup2(channel, CHANNEL) < 0)
        _exit(1);

    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)environment, name, value) {
        if (json_is_string(value))
            setenv(name, json_string_value(value), 1);
        else
            unsetenv(name);
    }
    char *argument = text_format("--child=%s", role);
    /* By its path while that lasts, so that it has its name in `ps` and under a debugger. */
    char *program = realpath("/proc/self/exe", NULL);
    execl(program ? program : "/proc/self/exe", "gpurun", argument, (char *)NULL);
    perror("cannot start a worker");
    _exit(1);
}

bool child_start(const char *role, const json_t *environment, child **started, fault *why)
{
    int channel[2] = {-1, -1};
    int output[2] = {-1, -1};
    pid_t parent = getpid();
    pid_t pid = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0 &&
        pipe2(output, O_CLOEXEC) == 0)
        pid = fork();
    if (pid == 0)
        become_child(role, environment, channel[1], output[1], parent);
    int cause = errno;
    close(channel[1]);
    close(output[1]);
    if (pid < 0) {
        close(channel[0]);
        close(output[0]);
        return fault_fail(why, "worker", "cannot start a worker: %s", strerror(cause));
    }
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    *started = memory_zeroed(1, sizeof **started);
    **started = (child){.pid = pid, .channel = channel[0], .output = output[0]};
    return true;
}

static void remember_last_line(child *process, char *text)
{
    size_t length = strlen(text);
    while (length && strchr(" \n", text[length - 1]))
        text[--length] = '\0';
    const char *line_end = strrchr(text, '\n');
    if (length)
        snprintf(process->last_words, sizeof process->last_words, "%s",
                 line_end ? line_end + 1 : text);
}

/* Passes one read of the child's output to standard error. False if there was none. */
static bool relay_output(child *process)
{
    char bytes[4096];
    ssize_t count = process->output < 0 ? -1 : read(process->output, bytes, sizeof bytes - 1);
    if (count == 0) {
        close(process->output);
        process->output = -1;
    }
    if (count <= 0)
        return false;
    bytes[count] = '\0';
    char *text = text_printable(bytes, true);
    if (process->relayed < MAX_RELAYED_BYTES) {
        fputs(text, stderr);
        process->relayed += (size_t)count;
        if (process->relayed >= MAX_RELAYED_BYTES)
            fputs("\ngpurun: more of this driver's output is not shown\n", stderr);
    }
    remember_last_line(process, text);
    free(text);
    return true;
}

/* Leaves the child unreaped, so that its group's number can't pass to another process. */
static bool await_exit(child *process, double seconds, siginfo_t *end)
{
    double deadline = clock_seconds() + seconds;
    do {
        *end = (siginfo_t){0};
        if (waitid(P_PID, (id_t)process->pid, end, WEXITED | WNOHANG | WNOWAIT) != 0 || end->si_pid)
            return true;
        if (!relay_output(process))
            poll(NULL, 0, 1);
    } while (clock_seconds() < deadline);
    return false;
}

static siginfo_t end_child(child *process, double grace_s)
{
    siginfo_t end;
    await_exit(process, grace_s, &end);
    kill(-process->pid, SIGKILL);
    kill(process->pid, SIGKILL);
    if (await_exit(process, KILL_GRACE_S, &end))
        waitpid(process->pid, NULL, WNOHANG);
    process->pid = 0;
    for (int i = 0; i < 64 && relay_output(process); i++) {
    }
    return end;
}

static bool died(child *process, fault *why)
{
    siginfo_t end = end_child(process, 1);
    if (end.si_code == CLD_EXITED)
        fault_set(why, OUTCOME_FAILED, "crash", "the worker exited with status %d", end.si_status);
    else
        fault_set(why, OUTCOME_FAILED, "crash", "the worker was ended by signal %d (%s)",
                  end.si_status, strsignal(end.si_status));
    if (process->last_words[0])
        fault_set(why, OUTCOME_FAILED, "crash", "%s; it last said: %s", why->text,
                  process->last_words);
    return false;
}

static bool await_reply(child *process, double timeout, fault *why)
{
    double now = clock_seconds();
    double deadline = now + timeout;
    double next_beat = now + 1;
    for (;;) {
        struct pollfd watched[] = {{process->channel, POLLIN, 0}, {process->output, POLLIN, 0}};
        int wait_ms = (int)ceil(1000 * fmax(0, fmin(deadline, next_beat) - now));
        bool interrupted = poll(watched, COUNT_OF(watched), wait_ms) < 0;
        if (watched[1].revents)
            relay_output(process);
        inbox_state state =
            watched[0].revents ? inbox_fill(&process->box, process->channel) : INBOX_PARTIAL;
        if (state != INBOX_PARTIAL)
            return state == INBOX_WHOLE || died(process, why);

        now = clock_seconds();
        if (watched[0].revents)
            deadline = now + timeout;
        if (interrupted || now >= next_beat) {
            next_beat = now + 1;
            if (heartbeat.beat && !heartbeat.beat(heartbeat.context)) {
                end_child(process, 0);
                return fault_fail(why, "stopped", "the run was stopped");
            }
        }
        /* After Ctrl-Z the deadline may be long past, with the reply waiting to be read. */
        if (now >= deadline && wait_ms == 0 && !watched[0].revents) {
            end_child(process, 0);
            return fault_fail(why, "timeout", "no answer within %s, so the worker was killed",
                              text_seconds(timeout).text);
        }
    }
}

bool child_tell(child *process, json_t *request, fault *why)
{
    if (!process->pid) {
        json_decref(request);
        return fault_fail(why, "crash", "the worker has ended");
    }
    process->last_words[0] = '\0';
    return message_send(process->channel, request) || died(process, why);
}

bool child_await(child *process, double timeout, json_t **reply, fault *why)
{
    if (!await_reply(process, timeout, why))
        return false;
    json_t *message = inbox_take(&process->box);
    if (!message) {
        end_child(process, 0);
        return fault_fail(why, "protocol", "the worker's reply was garbled, so it was killed");
    }
    bool faulted = message_is_fault(message, why);
    if (faulted || !reply)
        json_decref(message);
    else
        *reply = message;
    return !faulted;
}

bool child_ask(child *process, json_t *request, double timeout, json_t **reply, fault *why)
{
    return child_tell(process, request, why) && child_await(process, timeout, reply, why);
}

bool child_alive(const child *process)
{
    return process && process->pid;
}

void child_kill(child *process)
{
    if (child_alive(process))
        end_child(process, 0);
}

void child_hang_up(child *process)
{
    if (process)
        shutdown(process->channel, SHUT_WR);
}

void child_stop(child *process)
{
    if (!process)
        return;
    close(process->channel);
    if (process->pid)
        end_child(process, EXIT_GRACE_S);
    if (process->output >= 0)
        close(process->output);
    free(process->box.bytes);
    free(process);
}

/* A core that has slept is slower for a while: in a virtual machine, by 5% for 20 ms. */
static void linger(void)
{
    struct pollfd channel = {CHANNEL, POLLIN, 0};
    double end = clock_seconds() + LINGER_S;
    while (poll(&channel, 1, 0) == 0 && clock_seconds() < end)
        sched_yield();
}

static bool serving; /* else CHANNEL is no channel */

void child_renew_timeout(void)
{
    static double last;
    /* A space may stand before the reply. Each one wakes the parent, so they are kept rare. */
    if (serving && clock_seconds() - last > 0.2 && send(CHANNEL, " ", 1, MSG_NOSIGNAL) == 1)
        last = clock_seconds();
}

void child_serve(child_handler handle, void *context)
{
    /* A compiler that a plugin starts must not keep the channel open after a crash. */
    fcntl(CHANNEL, F_SETFD, FD_CLOEXEC);
    serving = true;
    setvbuf(stdout, NULL, _IOLBF, 0);
    inbox box = {0};
    for (inbox_state state; (state = inbox_fill(&box, CHANNEL)) != INBOX_CLOSED;) {
        if (state == INBOX_PARTIAL)
            continue;
        json_t *request = inbox_take(&box);
        json_t *reply = json_object();
        fault why = {OUTCOME_FAILED, "protocol", "the request was garbled"};
        if (!request || !handle(context, request, reply, &why)) {
            json_decref(reply);
            reply = message_of_fault(&why);
        }
        bool lingers = json_is_true(json_object_get(request, "linger"));
        json_decref(request);
        if (!message_send(CHANNEL, reply))
            break;
        if (lingers)
            linger();
    }
    free(box.bytes);
}
