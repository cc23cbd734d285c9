/* The processors that serve a PCI device's interrupts. A thread that runs on one pays for the
 * handler: in a virtual machine, 33 us on each launch of 13 us. */
#ifndef GPURUN_BASE_INTERRUPTS_H
#define GPURUN_BASE_INTERRUPTS_H

#include <sched.h>

/* Takes them out of `allowed`, the busiest first, while half of it and at least two are left.
 * `root` holds proc and sys, and is "" outside tests; `pci` is like 0000:3b:00.0. */
void interrupts_exclude(const char *root, const char *pci, cpu_set_t *allowed);
/* Does so to the calling thread's own mask. `pci` may be NULL. */
void interrupts_avoid(const char *pci);

#endif
