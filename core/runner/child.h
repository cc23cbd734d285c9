/* This program started again as a child that may load a driver, and the JSON messages that pass
 * between the two. The child's output never reaches standard output, and it dies with its parent.
 */
#ifndef GPURUN_RUNNER_CHILD_H
#define GPURUN_RUNNER_CHILD_H

#include "base/fault.h"
#include "base/json.h"

typedef struct child child;

/* Runs `gpurun --child=ROLE`; the roles are a table in cli/main.c. `environment` is an object of
 * variables to set (null: to unset), or NULL. */
bool child_start(const char *role, const json_t *environment, child **started, fault *why);
/* Sends the request, which it takes over, and waits for the reply, which may go to NULL. If the
 * child dies, talks nonsense or passes `timeout` seconds, it is killed, and `why` says so with its
 * last words. A fault that the child's handler returned comes back in `why` too, with the child
 * still alive. */
bool child_ask(child *process, json_t *request, double timeout, json_t **reply, fault *why);
/* Its two halves, so that several children can work at once. */
bool child_tell(child *process, json_t *request, fault *why);
bool child_await(child *process, double timeout, json_t **reply, fault *why);
bool child_alive(const child *process);
/* Ends it at once; child_stop must still follow. */
void child_kill(child *process);
/* Has it begin to end, with no wait; child_stop must still follow. Takes NULL too. */
void child_hang_up(child *process);
/* Lets it clean up, briefly, and then kills it. */
void child_stop(child *process);

/* Called about once a second while a child is awaited; false abandons the wait, and the child. */
void child_set_heartbeat(bool (*beat)(void *context), void *context);

/* Fills the object `reply`, or `why`. */
typedef bool (*child_handler)(void *context, const json_t *request, json_t *reply, fault *why);
/* In the child: answers requests until the parent has no more. After one with `"linger": true` it
 * polls for the next for a few milliseconds before it sleeps. */
void child_serve(child_handler handle, void *context);
/* In the child, between the steps of a long request: its timeout begins again. */
void child_renew_timeout(void);

#endif
