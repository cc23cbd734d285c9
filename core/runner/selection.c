#include "runner/selection.h"

#include "base/launcher.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/values.h"

#include <string.h>

typedef struct selection {
    backend_set *all;
    const selection_request *request;
    target **chosen;
    size_t count;
    bool fall_back;
} selection;

static void choose(selection *made, target *on)
{
    for (size_t i = 0; i < made->count; i++)
        if (made->chosen[i] == on)
            return;
    *ARRAY_PUSH(made->chosen, made->count) = on;
}

/* With a fallback, an unavailable request costs a message instead of the run. */
static bool unavailable(selection *made, fault *why)
{
    if (!made->request->fallback || text_equal(why->code, "usage"))
        return false;
    text_complain("%s; falling back to %s", why->text, made->request->fallback);
    made->fall_back = true;
    return true;
}

static backend_entry *find_backend(backend_set *all, const char *name, fault *why)
{
    backend_entry *backend = backend_set_find(all, name);
    if (backend && backend->reason)
        fault_set(why, OUTCOME_FAILED, "unavailable", "%s is unavailable: %s", name,
                  backend->reason);
    if (backend)
        return backend->reason ? NULL : backend;
    char *names = backend_set_names(all);
    char *meant = nearest_word(name, names);
    if (meant)
        fault_set(why, OUTCOME_FAILED, "usage", "unknown backend '%s'; did you mean '%s'?", name,
                  meant);
    else
        fault_set(why, OUTCOME_FAILED, "unavailable",
                  "%s is unavailable: no plugin libgpurun-%s.so was built or found (there are: %s)",
                  name, name, *names ? names : "none");
    free(meant);
    free(names);
    return NULL;
}

static bool is_kind(const target *on, const char *kind)
{
    return json_text_is(on->properties, "kind", kind);
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* APIs list one machine's GPUs in different orders; PCI addresses give them a common one. */
static bool comes_before(const target *a, const target *b)
{
    const char *first = json_get_text(a->properties, "pci");
    const char *second = json_get_text(b->properties, "pci");
    int order = strcmp(first ? first : "", second ? second : "");
    return order ? order < 0 : a->index < b->index;
}

static bool same_text(const target *a, const target *b, const char *key)
{
    return text_equal(json_get_text(a->properties, key), json_get_text(b->properties, key));
}

/* Two drivers may list one card. One driver's entries at one address are a card's partitions. */
static bool is_same_card(const target *a, const target *b)
{
    return json_get_text(a->properties, "pci") && same_text(a, b, "pci") &&
           !same_text(a, b, "driver");
}

/* Ranks go to the best kind of GPU that there is, and to each card once. */
static bool takes_a_rank(backend_entry *backend, const target *on)
{
    int merit = target_merit(backend_set_best(backend));
    for (const target *earlier = backend->targets; earlier < on; earlier++)
        if (target_merit(earlier) == merit && is_same_card(earlier, on))
            return false;
    return target_merit(on) == merit;
}

/* A launcher may show each rank only its own GPU, so the rank wraps around. */
static bool is_local_ranks(backend_entry *backend, const target *on)
{
    if (!is_kind(backend_set_best(backend), "gpu"))
        return on == backend_set_best(backend);
    unsigned long gpus = 0;
    unsigned long place = 0;
    for (size_t i = 0; i < backend->target_count; i++) {
        const target *other = &backend->targets[i];
        if (takes_a_rank(backend, other)) {
            gpus++;
            place += comes_before(other, on);
        }
    }
    unsigned long rank = 0;
    return takes_a_rank(backend, on) && gpus && launcher_local_rank(&rank) && rank % gpus == place;
}

static bool matches(backend_entry *backend, const target *on, const char *term)
{
    if (strcasecmp(term, "all") == 0)
        return target_is_usable(on);
    if (strcasecmp(term, "gpu") == 0)
        return target_is_usable(on) && is_kind(on, "gpu");
    if (strcasecmp(term, "local-rank") == 0)
        return is_local_ranks(backend, on);
    if (is_number(term))
        return strtoull(term, NULL, 10) == on->index;
    const char *name = json_get_text(on->properties, "name");
    return strcasecmp(term, on->id) == 0 || (name && strcasestr(name, term));
}

/* The backend that a term like "vulkan:1" names; else NULL. */
static backend_entry *backend_of_id(backend_set *all, const char *term)
{
    const char *colon = strrchr(term, ':');
    if (!colon || !is_number(colon + 1))
        return NULL;
    char *name = text_format("%.*s", (int)(colon - term), term);
    backend_entry *backend = backend_set_find(all, name);
    free(name);
    return backend;
}

static size_t choose_matches(selection *made, backend_entry *backend, const char *term)
{
    size_t found = 0;
    for (size_t i = 0; i < backend->target_count; i++) {
        if (matches(backend, &backend->targets[i], term)) {
            choose(made, &backend->targets[i]);
            found++;
        }
    }
    return found;
}

bool selection_names(const selection_request *request, const char *backend)
{
    for (size_t i = 0; i < json_array_size(request->backends); i++)
        if (strcasecmp(json_string_value(json_array_get(request->backends, i)), backend) == 0)
            return true;
    return false;
}

static bool is_requested(const selection *made, const backend_entry *backend, bool by_id)
{
    return (!json_array_size(made->request->backends) && (by_id || !backend->optional)) ||
           selection_names(made->request, backend->name);
}

static bool check_term(const selection *made, const char *term, fault *why)
{
    unsigned long rank;
    if (!*term)
        return fault_fail(why, "usage", "the list of devices has an empty entry");
    if (is_number(term) && json_array_size(made->request->backends) != 1)
        return fault_fail(why, "usage",
                          "device %s needs a single backend; or name both, as in BACKEND:%s", term,
                          term);
    if (strcasecmp(term, "local-rank") == 0 && !launcher_local_rank(&rank))
        return fault_fail(why, "usage", "device local-rank needs a launcher, but none of %s is set",
                          launcher_local_rank_variables());
    return true;
}

static bool apply_term(selection *made, const char *term, fault *why)
{
    if (!check_term(made, term, why))
        return false;
    backend_entry *only = backend_of_id(made->all, term);
    if (only && !is_requested(made, only, true))
        return fault_fail(why, "usage", "device %s is of none of the backends asked for", term);
    if (only && !find_backend(made->all, only->name, why))
        return unavailable(made, why);
    size_t found = 0;
    for (size_t i = 0; i < made->all->count; i++) {
        backend_entry *backend = &made->all->backends[i];
        if (only ? backend == only : is_requested(made, backend, false))
            found += choose_matches(made, backend_set_at(made->all, i), term);
    }
    if (found)
        return true;
    fault_set(why, OUTCOME_FAILED, "unavailable",
              "no device matches '%s'; `gpurun devices` lists them", term);
    return unavailable(made, why);
}

/* `*by_id_only` tells whether every term named its backend, and so says nothing of the others. */
static bool apply_terms(selection *made, bool *by_id_only, fault *why)
{
    char *terms = text_copy(made->request->device);
    char *rest = terms;
    bool applied = true;
    *by_id_only = true;
    for (char *term; applied && (term = strsep(&rest, ","));) {
        term += strspn(term, " ");
        for (size_t length = strlen(term); length && term[length - 1] == ' ';)
            term[--length] = '\0';
        *by_id_only = *by_id_only && backend_of_id(made->all, term);
        applied = apply_term(made, term, why);
    }
    free(terms);
    return applied;
}

static bool has_chosen(const selection *made, const backend_entry *backend)
{
    for (size_t i = 0; i < made->count; i++)
        if (made->chosen[i]->backend == backend->name)
            return true;
    return false;
}

static bool add_named_backend(selection *made, const char *name, bool by_id_only, fault *why)
{
    backend_entry *backend = find_backend(made->all, name, why);
    if (!backend)
        return unavailable(made, why);
    if (has_chosen(made, backend))
        return true;
    /* "--backend=cuda,cpu --device=H100" is about the GPU; the processor stays. */
    if (by_id_only || is_kind(backend_set_best(backend), "cpu")) {
        choose(made, backend_set_best(backend));
        return true;
    }
    fault_set(why, OUTCOME_FAILED, "unavailable", "no %s device matches '%s'", name,
              made->request->device);
    return unavailable(made, why);
}

static bool choose_all(selection *made, fault *why)
{
    const json_t *names = made->request->backends;
    /* A mistyped name is reported as that, not as a device that matches nothing. */
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!find_backend(made->all, json_string_value(json_array_get(names, i)), why) &&
            (!made->request->fallback || text_equal(why->code, "usage")))
            return false;
    bool by_id_only;
    if (!apply_terms(made, &by_id_only, why))
        return false;
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!add_named_backend(made, json_string_value(json_array_get(names, i)), by_id_only, why))
            return false;
    bool everything = json_array_size(names) == 0 && !made->request->device;
    for (size_t i = 0; everything && i < made->all->count; i++)
        if (!made->all->backends[i].optional && backend_set_best(backend_set_at(made->all, i)))
            choose(made, backend_set_best(&made->all->backends[i]));
    return true;
}

static bool open_target(backend_set *all, target *on, fault *why)
{
    if (backend_set_open(all, on, why))
        return true;
    if (text_equal(why->code, "invalid") && on->options)
        return fault_fail(why, "usage", "[backend %s]: %s", on->backend, why->text);
    return fault_fail(why, "unavailable", "%s can't be opened: %s", on->id, why->text);
}

bool selection_check_baseline(backend_set *all, target *const *chosen, const char *backend,
                              fault *why)
{
    for (; *chosen; chosen++)
        if (strcasecmp((*chosen)->backend, backend) == 0)
            return true;
    backend_entry *found = find_backend(all, backend, why);
    return (found && open_target(all, backend_set_best(found), why)) ||
           !text_equal(why->code, "usage");
}

/* Drops a device that won't open, if nobody asked for it or there is a fallback. */
static bool open_all(selection *made, fault *why)
{
    bool asked_for = json_array_size(made->request->backends) || made->request->device;
    size_t kept = 0;
    for (size_t i = 0; i < made->count; i++) {
        target *on = made->chosen[i];
        if (open_target(made->all, on, why)) {
            made->chosen[kept++] = on;
            continue;
        }
        if (asked_for ? !unavailable(made, why) : text_equal(why->code, "usage"))
            return false;
        backend_entry *backend = backend_set_find(made->all, on->backend);
        if (!asked_for && !backend->reason)
            backend->reason = text_copy(why->text);
    }
    made->count = kept;
    return true;
}

static bool add_fallback(selection *made, fault *why)
{
    if (!made->fall_back)
        return true;
    backend_entry *backend = find_backend(made->all, made->request->fallback, why);
    if (!backend)
        return false;
    choose(made, backend_set_best(backend));
    return open_all(made, why);
}

bool selection_make(backend_set *all, const selection_request *request, target ***chosen,
                    fault *why)
{
    selection made = {all, request, NULL, 0, false};
    bool selected = choose_all(&made, why) && open_all(&made, why) && add_fallback(&made, why);
    if (selected && made.count == 0)
        selected = fault_fail(why, "unavailable", "no backend has a device; see `gpurun devices`");
    *ARRAY_PUSH(made.chosen, made.count) = NULL;
    *chosen = made.chosen;
    return selected;
}
