#include "config/draft.h"

draft_verdict draft_reject(case_draft *draft, draft_verdict verdict, const char *key,
                           const char *message)
{
    snprintf(draft->key, sizeof draft->key, "%s", key);
    snprintf(draft->message, sizeof draft->message, "%s", message);
    return verdict;
}

void draft_overrule(case_draft *draft, const char *key, const char *value, const char *reason)
{
    if (value && json_text_is(draft->params, key, value))
        return;
    if (value)
        json_set_text(draft->params, key, value);
    else
        json_object_del(draft->params, key);
    json_set_text(draft->overruled, key, reason);
}
