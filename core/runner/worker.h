/* The process that holds a driver. Each request is {"do": VERB, ...}:
 *
 *   enumerate {plugin}                     -> {backend, devices or reason}
 *   open {index, options}                  -> {properties}; follows enumerate
 *   ping                                   runs an empty kernel
 *   prepare {suite, params, attachment, seed, hint, decided} -> {device_clock}
 *   first                                  -> {seconds}
 *   begin {clock}
 *   sample {count, seconds, wake, lead_in, watch}
 *                                          -> {host, submit, device: [µs], taken, spent, waking};
 *                                          lead_in is seconds of uncounted units, at least one
 *   check                                  -> {row}
 *   release                                -> {spent}: whether it should take no more cases
 */
#ifndef GPURUN_RUNNER_WORKER_H
#define GPURUN_RUNNER_WORKER_H

void worker_serve(void);

#endif
