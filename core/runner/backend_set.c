#include "runner/backend_set.h"

#include "base/memory.h"
#include "base/text.h"
#include "plugin/plugin.h"

#include <string.h>

static void add_targets(const backend_set *all, backend_entry *backend, const json_t *devices)
{
    backend->target_count = json_array_size(devices);
    backend->targets = memory_zeroed(backend->target_count, sizeof *backend->targets);
    for (size_t i = 0; i < backend->target_count; i++)
        backend->targets[i] = (target){
            .id = text_format("%s:%zu", backend->name, i),
            .backend = backend->name,
            .plugin_path = backend->path,
            .index = (uint32_t)i,
            .properties = json_incref(json_array_get(devices, i)),
            .options = json_object_get(all->options, backend->name),
            .patience = all->patience,
        };
}

static void probe(const backend_set *all, backend_entry *backend)
{
    if (backend->probed)
        return;
    backend->probed = true;
    json_t *reply = NULL;
    fault why;
    if (!target_enumerate(backend->path, all->patience, &backend->spare, &reply, &why)) {
        bool names_path = text_equal(why.code, "plugin");
        backend->reason =
            names_path ? text_copy(why.text) : text_format("%s: %s", backend->path, why.text);
        return;
    }
    if (json_get_text(reply, "backend")) {
        free(backend->name);
        backend->name = text_copy(json_get_text(reply, "backend"));
    }
    add_targets(all, backend, json_object_get(reply, "devices"));
    if (backend->target_count == 0) {
        const char *reason = json_get_text(reply, "reason");
        backend->reason = text_copy(reason ? reason : "it found no device");
    }
    json_decref(reply);
}

static void clear_backend(backend_entry *backend)
{
    child_stop(backend->spare);
    for (size_t i = 0; i < backend->target_count; i++) {
        target *on = &backend->targets[i];
        target_stop(on);
        json_decref(on->properties);
        free(on->retired);
        free(on->id);
    }
    free(backend->targets);
    free(backend->reason);
    free(backend->path);
    free(backend->name);
}

static backend_entry *first_named(const backend_set *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++)
        if (strcasecmp(all->backends[i].name, name) == 0)
            return &all->backends[i];
    return NULL;
}

backend_set *backend_set_create(const json_t *plugins, const json_t *options, double patience)
{
    backend_set *all = memory_zeroed(1, sizeof *all);
    all->options = options;
    all->patience = patience;
    size_t first_optional;
    json_t *paths = plugin_search(plugins, &first_optional);
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        backend_entry found = {
            .name = plugin_name_of(path), .path = text_copy(path), .optional = i >= first_optional};
        if (i < json_array_size(plugins))
            probe(all, &found);
        if (first_named(all, found.name))
            clear_backend(&found);
        else
            *ARRAY_PUSH(all->backends, all->count) = found;
    }
    json_decref(paths);
    return all;
}

void backend_set_destroy(backend_set *all)
{
    if (!all)
        return;
    for (size_t i = 0; i < all->count; i++)
        clear_backend(&all->backends[i]);
    free(all->backends);
    free(all);
}

backend_entry *backend_set_at(backend_set *all, size_t index)
{
    if (index >= all->count)
        return NULL;
    backend_entry *backend = &all->backends[index];
    if (backend->probed)
        return backend;
    char *filed_as = text_copy(backend->name);
    probe(all, backend);
    /* Else two plugins could answer to one name, and their rows would mix. */
    if (!text_equal(filed_as, backend->name)) {
        backend_entry misnamed = {
            .name = text_copy(filed_as),
            .path = text_copy(backend->path),
            .probed = true,
            .reason = text_format("%s calls itself '%s': rename the file to match, or load it "
                                  "with --plugin",
                                  backend->path, backend->name),
        };
        clear_backend(backend);
        *backend = misnamed;
    }
    free(filed_as);
    return backend;
}

backend_entry *backend_set_find(backend_set *all, const char *name)
{
    const backend_entry *backend = first_named(all, name);
    return backend ? backend_set_at(all, (size_t)(backend - all->backends)) : NULL;
}

char *backend_set_names(const backend_set *all)
{
    char *names = text_copy("");
    for (size_t i = 0; i < all->count; i++)
        text_append(&names, "%s%s", i ? " " : "", all->backends[i].name);
    return names;
}

json_t *backend_set_unavailable(const backend_set *all)
{
    json_t *list = json_array();
    for (size_t i = 0; i < all->count; i++)
        if (all->backends[i].reason)
            json_array_append_new(list,
                                  json_pack("{soso}", "backend", json_text(all->backends[i].name),
                                            "reason", json_text(all->backends[i].reason)));
    return list;
}

target *backend_set_best(backend_entry *backend)
{
    target *best = NULL;
    for (size_t i = 0; i < backend->target_count; i++)
        if (!best || target_merit(&backend->targets[i]) > target_merit(best))
            best = &backend->targets[i];
    return best;
}

bool backend_set_open(backend_set *all, target *on, fault *why)
{
    backend_entry *backend = first_named(all, on->backend);
    if (backend && !on->worker) {
        on->worker = backend->spare;
        backend->spare = NULL;
    }
    return target_start(on, why);
}

/* So that they end together, since a driver takes a while to. */
static void hang_up(backend_set *all)
{
    for (size_t i = 0; i < all->count; i++)
        for (size_t j = 0; j < all->backends[i].target_count; j++)
            child_hang_up(all->backends[i].targets[j].worker);
}

void backend_set_hand_over(backend_set *all, target *next)
{
    hang_up(all);
    child *successor = target_successor(next);
    backend_set_stop_workers(all, true);
    next->worker = successor;
}

void backend_set_stop_workers(backend_set *all, bool open_ones_too)
{
    if (open_ones_too)
        hang_up(all);
    for (size_t i = 0; i < all->count; i++) {
        backend_entry *backend = &all->backends[i];
        child_stop(backend->spare);
        backend->spare = NULL;
        for (size_t j = 0; open_ones_too && j < backend->target_count; j++)
            target_stop(&backend->targets[j]);
    }
}
