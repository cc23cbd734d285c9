/* Finding and loading plugins. Only a worker or a child of its kind loads one. */
#ifndef GPURUN_PLUGIN_PLUGIN_H
#define GPURUN_PLUGIN_PLUGIN_H

#include "base/fault.h"
#include "base/json.h"

#include <gpurun/backend.h>

/* The paths to try, as a JSON array: `named` (an array, or NULL), then GPURUN_PLUGIN_PATH, then
 * beside the program and its installed folder. Of found files, the first of a name wins.
 * Those in the folder `optional` come last, from `*first_optional`, which may be NULL. */
json_t *plugin_search(const json_t *named, size_t *first_optional);
/* NAME of a path that ends in libgpurun-NAME.so, else the file's name. The caller frees it. */
char *plugin_name_of(const char *path);

/* Checks the version and every slot. A plugin is never unloaded: drivers crash when they are. */
bool plugin_load(const char *path, const gpurun_backend **backend, fault *why);
/* `*devices` is an array with an object of text properties for each device. */
bool plugin_enumerate(const gpurun_backend *backend, json_t **devices, fault *why);

/* A sink that stores what it is given in `object`. */
gpurun_properties plugin_properties_into(json_t *object);
/* The message buffer for one plugin call. Pass its status to plugin_succeeded. */
gpurun_error plugin_error_into(fault *why);
/* Otherwise completes `why`: unavailable, unsupported and out of memory skip; the rest fail. */
bool plugin_succeeded(gpurun_status status, fault *why);

#endif
