/* The machine that the program runs on. */
#ifndef GPURUN_BASE_HOST_H
#define GPURUN_BASE_HOST_H

#include "base/fault.h"
#include "base/json.h"

/* A results file's `host`: what bends numbers, where it can be read. */
json_t *host_describe(void);
/* What the kernel, the container and the process's own limit leave. `root` stands for "/". */
uint64_t host_free_bytes(const char *root);
/* A skip with both numbers if touching this much more memory might wake the OOM killer. */
bool host_has_room(uint64_t bytes, fault *why);

#endif
