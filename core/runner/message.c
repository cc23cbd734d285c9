#include "runner/message.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_BYTES 65536

inbox_state inbox_fill(inbox *box, int descriptor)
{
    box->bytes = memory_resize(box->bytes, box->length + READ_BYTES, 1);
    char *fresh = box->bytes + box->length;
    ssize_t count = read(descriptor, fresh, READ_BYTES);
    if (count <= 0)
        return count < 0 && errno == EINTR ? INBOX_PARTIAL : INBOX_CLOSED;
    box->length += (size_t)count;
    bool whole = memchr(fresh, '\n', (size_t)count) || box->length > MESSAGE_MAX_BYTES;
    return whole ? INBOX_WHOLE : INBOX_PARTIAL;
}

json_t *inbox_take(inbox *box)
{
    json_t *message = box->length ? json_loadb(box->bytes, box->length, 0, NULL) : NULL;
    box->length = 0;
    if (json_is_object(message))
        return message;
    json_decref(message);
    return NULL;
}

bool message_send(int descriptor, json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    if (!text)
        return false;
    size_t length = strlen(text);
    text[length++] = '\n';
    size_t sent = 0;
    while (sent < length) {
        ssize_t count = send(descriptor, text + sent, length - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            break;
        sent += count < 0 ? 0 : (size_t)count;
    }
    free(text);
    return sent == length;
}

json_t *message_of_fault(const fault *why)
{
    json_t *message = json_object();
    json_set_text(message, "fault", outcome_name(why->outcome));
    json_set_text(message, "code", why->code);
    json_set_text(message, "text", why->text);
    return message;
}

bool message_is_fault(const json_t *message, fault *why)
{
    if (!json_object_get(message, "fault"))
        return false;
    outcome value;
    if (!outcome_parse(json_get_text(message, "fault"), &value) || value == OUTCOME_OK)
        value = OUTCOME_FAILED;
    const char *code = json_get_text(message, "code");
    const char *text = json_get_text(message, "text");
    fault_set(why, value, code && *code ? code : "protocol", "%s",
              text && *text ? text : "the worker gave no reason");
    return true;
}
