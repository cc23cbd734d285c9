#include "runner/fleet.h"

#include "base/memory.h"
#include "base/text.h"
#include "plugin/plugin.h"

#include <string.h>

static void add_targets(const fleet *all, fleet_backend *backend, const json_t *devices)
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

static void probe(const fleet *all, fleet_backend *backend)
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

static void clear_backend(fleet_backend *backend)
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

static fleet_backend *first_named(const fleet *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++)
        if (strcasecmp(all->backends[i].name, name) == 0)
            return &all->backends[i];
    return NULL;
}

fleet *fleet_create(const json_t *plugins, const json_t *options, double patience)
{
    fleet *all = memory_zeroed(1, sizeof *all);
    all->options = options;
    all->patience = patience;
    json_t *paths = plugin_search(plugins);
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        fleet_backend found = {.name = plugin_name_of(path), .path = text_copy(path)};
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

void fleet_destroy(fleet *all)
{
    if (!all)
        return;
    for (size_t i = 0; i < all->count; i++)
        clear_backend(&all->backends[i]);
    free(all->backends);
    free(all);
}

fleet_backend *fleet_at(fleet *all, size_t index)
{
    if (index >= all->count)
        return NULL;
    fleet_backend *backend = &all->backends[index];
    if (backend->probed)
        return backend;
    char *filed_as = text_copy(backend->name);
    probe(all, backend);
    /* Else two plugins could answer to one name, and their rows would mix. */
    if (!text_equal(filed_as, backend->name)) {
        fleet_backend misnamed = {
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

fleet_backend *fleet_find(fleet *all, const char *name)
{
    const fleet_backend *backend = first_named(all, name);
    return backend ? fleet_at(all, (size_t)(backend - all->backends)) : NULL;
}

char *fleet_names(const fleet *all)
{
    char *names = text_copy("");
    for (size_t i = 0; i < all->count; i++) {
        char *longer = text_format("%s%s%s", names, i ? " " : "", all->backends[i].name);
        free(names);
        names = longer;
    }
    return names;
}

json_t *fleet_unavailable(const fleet *all)
{
    json_t *list = json_array();
    for (size_t i = 0; i < all->count; i++)
        if (all->backends[i].reason)
            json_array_append_new(list,
                                  json_pack("{soso}", "backend", json_text(all->backends[i].name),
                                            "reason", json_text(all->backends[i].reason)));
    return list;
}

static int merit(const target *on)
{
    if (!target_is_gpu(on))
        return 0;
    return json_text_is(on->properties, "integrated", "1") ? 1 : 2;
}

target *fleet_best(fleet_backend *backend)
{
    target *best = NULL;
    for (size_t i = 0; i < backend->target_count; i++)
        if (!best || merit(&backend->targets[i]) > merit(best))
            best = &backend->targets[i];
    return best;
}

bool fleet_open(fleet *all, target *on, fault *why)
{
    fleet_backend *backend = first_named(all, on->backend);
    if (backend && !on->worker) {
        on->worker = backend->spare;
        backend->spare = NULL;
    }
    return target_start(on, why);
}

void fleet_stop_workers(fleet *all, bool open_ones_too)
{
    for (size_t i = 0; i < all->count; i++) {
        fleet_backend *backend = &all->backends[i];
        child_stop(backend->spare);
        backend->spare = NULL;
        for (size_t j = 0; open_ones_too && j < backend->target_count; j++)
            target_stop(&backend->targets[j]);
    }
}
