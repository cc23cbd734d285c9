/* What passes between the supervisor and a child: a line of JSON for each request or reply. */
#ifndef GPURUN_RUNNER_MESSAGE_H
#define GPURUN_RUNNER_MESSAGE_H

#include "base/fault.h"
#include "base/json.h"

#define MESSAGE_MAX_BYTES ((size_t)64 << 20)

/* A zeroed one is empty; free `bytes` when done. */
typedef struct inbox {
    char *bytes;
    size_t length;
} inbox;

typedef enum inbox_state { INBOX_PARTIAL, INBOX_WHOLE, INBOX_CLOSED } inbox_state;

/* One read. A message over the limit counts as whole, and then fails to parse. */
inbox_state inbox_fill(inbox *box, int descriptor);
/* Empties the box. NULL if it held anything but one JSON object. */
json_t *inbox_take(inbox *box);

/* Takes over the message. False if the other side has gone. */
bool message_send(int descriptor, json_t *message);
json_t *message_of_fault(const fault *why);
/* Whether the message is a fault, which is then in `why`. */
bool message_is_fault(const json_t *message, fault *why);

#endif
