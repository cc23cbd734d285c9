/* A user's kernel, live in a worker. Each function takes the experiment whose state it is. */
#ifndef GPURUN_SUITES_KERNEL_USER_KERNEL_H
#define GPURUN_SUITES_KERNEL_USER_KERNEL_H

#include "suites/kernel/buffer.h"
#include "suites/kernel/parameter.h"
#include "suites/kernel/source.h"

typedef struct user_step {
    kernel_source source;
    given_list givens;
    gpurun_pair *constants;
    gpurun_variable *variables;
    gpurun_parameter_check parameters;
    gpurun_kernel_desc desc; /* the source of the program's step */
} user_step;

typedef struct user_kernel {
    kernel_launch launch;
    user_step *steps; /* one for each of the launch's */
    user_buffer *buffers;
    size_t buffer_count;
} user_kernel;

/* Puts every output back as it was before the first launch. */
bool kernel_restore(experiment *exp, fault *why);

/* Of what the last launch left. */
bool kernel_check_untouched(experiment *exp, fault *why);
/* Outputs are held to their files, or else to the first that were checked here. */
bool kernel_check_outputs(experiment *exp, fault *why);

/* Checks the launch that has just run. */
bool kernel_check_first_launch(experiment *exp, fault *why);
/* That, and then others that would bring out a hidden fault. */
bool kernel_try_launches(experiment *exp, fault *why);
/* Whether a launch on what earlier ones left takes another time than one on the stated input. */
bool kernel_consumes_input(experiment *exp, bool *consumes, fault *why);
/* Gives the row a metric for each step of a pipeline. */
bool kernel_time_steps(experiment *exp, fault *why);

#endif
