#include "runner/target.h"

#include "base/memory.h"
#include "base/text.h"

bool target_enumerate(const char *plugin_path, double patience, child **worker, json_t **reply,
                      fault *why)
{
    if (!child_start("worker", NULL, worker, why))
        return false;
    json_t *request = json_pack("{ss}", "do", "enumerate");
    json_set_text(request, "plugin", plugin_path);
    if (child_ask(*worker, request, patience, reply, why))
        return true;
    child_stop(*worker);
    *worker = NULL;
    return false;
}

/* An index means nothing if a device has come or gone since the first listing. */
bool target_is_listed(const target *on, const json_t *reply, fault *why)
{
    const json_t *now = json_array_get(json_object_get(reply, "devices"), on->index);
    bool same = now && json_text_is(now, "name", json_get_text(on->properties, "name"));
    const char *pci = json_get_text(now, "pci");
    same = same && (!pci || json_text_is(on->properties, "pci", pci));
    const char *reason = json_get_text(reply, "reason");
    if (!same)
        fault_set(why, OUTCOME_FAILED, "device_lost", "the device is no longer listed%s%s",
                  reason ? ": " : "", reason ? reason : "");
    return same;
}

static bool relist(target *on, fault *why)
{
    json_t *reply = NULL;
    bool same = target_enumerate(on->plugin_path, on->patience, &on->worker, &reply, why) &&
                target_is_listed(on, reply, why);
    json_decref(reply);
    return same;
}

child *target_successor(const target *on)
{
    target fresh = *on;
    fresh.worker = NULL;
    fault ignored;
    if (on->retired || relist(&fresh, &ignored))
        return fresh.worker;
    child_stop(fresh.worker);
    return NULL;
}

static bool open_device(target *on, fault *why)
{
    json_t *request = json_pack("{sssIsO*}", "do", "open", "index", (json_int_t)on->index,
                                "options", on->options);
    json_t *reply = NULL;
    if (!child_ask(on->worker, request, on->patience, &reply, why))
        return false;
    json_object_update(on->properties, json_object_get(reply, "properties"));
    json_decref(reply);
    return true;
}

/* A skip proves nothing against the device: it may just take none of our kernels' formats. */
static bool ping(target *on, fault *why)
{
    return child_ask(on->worker, json_pack("{ss}", "do", "ping"), on->patience, NULL, why) ||
           why->outcome == OUTCOME_SKIPPED;
}

bool target_start(target *on, fault *why)
{
    if (on->retired)
        return fault_fail(why, "retired", "the device was retired: %s", on->retired);
    if (on->worker && !child_alive(on->worker))
        target_distrust(on);
    if (on->open)
        return true;
    on->open =
        (on->worker || relist(on, why)) && open_device(on, why) && (!on->suspect || ping(on, why));
    on->last_busy = 0;
    if (on->open) {
        on->suspect = false;
        return true;
    }
    child_kill(on->worker);
    target_stop(on);
    on->retired = text_format("a fresh worker could not run an empty kernel (%s)", why->text);
    why->outcome = OUTCOME_FAILED;
    return false;
}

void target_stop(target *on)
{
    child_stop(on->worker);
    on->worker = NULL;
    on->open = on->lingers = false;
}

void target_distrust(target *on)
{
    child_kill(on->worker);
    target_stop(on);
    on->suspect = true;
}

bool target_is_gpu(const target *on)
{
    return json_text_is(on->properties, "kind", "gpu");
}

bool target_is_usable(const target *on)
{
    return !json_get_text(on->properties, "unusable");
}

int target_merit(const target *on)
{
    if (!target_is_usable(on))
        return -1;
    if (!target_is_gpu(on))
        return 0;
    return json_text_is(on->properties, "integrated", "1") ? 1 : 2;
}

json_t *target_describe(const target *on)
{
    json_t *entry = json_object();
    json_t *others = json_deep_copy(on->properties);
    json_set_text(entry, "id", on->id);
    json_set_text(entry, "backend", on->backend);
    static const char *const lifted[] = {"name", "kind", "integrated", "driver", "pci", "uuid"};
    for (size_t i = 0; i < COUNT_OF(lifted); i++) {
        json_set_text(entry, lifted[i], json_get_text(others, lifted[i]));
        json_object_del(others, lifted[i]);
    }
    json_object_set_new(entry, "integrated",
                        json_boolean(json_text_is(on->properties, "integrated", "1")));
    if (json_object_size(on->options))
        json_object_set_new(entry, "options", json_deep_copy(on->options));
    json_object_set_new(entry, "properties", others);
    return entry;
}
