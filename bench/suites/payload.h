/* Bytes that are moved and not computed on: where they live, and whether they arrived. */
#ifndef GPURUN_SUITES_PAYLOAD_H
#define GPURUN_SUITES_PAYLOAD_H

#include "runner/experiment.h"

/* Pageable host memory as a region: it has no buffer. */
bool payload_pageable(experiment *exp, uint64_t bytes, bool output, region *out, fault *why);
/* Adds the copy, upload or download that moves all of `source` to `target`. */
void payload_move(command_list *commands, const region *source, const region *target);

/* Writes the bytes that belong at `offset`, a multiple of 8, in whole words. */
typedef void (*payload_maker)(const void *context, uint64_t offset, size_t words, float *out);
/* What region_randomize writes; `context` points to the stream. */
void payload_random(const void *context, uint64_t offset, size_t words, float *out);
/* A `wrong` fault, which calls the region `name`, unless every byte is as `make` says. */
bool payload_check(experiment *exp, const region *found, const char *name, payload_maker make,
                   const void *context, fault *why);

#endif
