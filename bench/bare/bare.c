#include "bare.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MIN_SAMPLES = 5, MAX_SAMPLES = 100000 };

void bare_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    exit(1);
}

void bare_fill(void *data, size_t bytes)
{
    uint64_t state = 1;
    for (size_t i = 0; i < bytes; i += sizeof state) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        memcpy((char *)data + i, &state, bytes - i < sizeof state ? bytes - i : sizeof state);
    }
}

__attribute__((noreturn)) static void usage(const char *word)
{
    fprintf(stderr,
            "can't use '%s'\n"
            "usage: [--device N] [--seconds S] CASE...\n"
            "CASE:  dispatch:BATCH[:direct|replay[:spin|block[:serial|independent]]]\n"
            "       upload:BYTES | download:BYTES | arithmetic:STEPS\n",
            word);
    exit(2);
}

static bool take(const char **text, const char *word)
{
    bool found = strncmp(*text, word, strlen(word)) == 0;
    if (found)
        *text += strlen(word);
    return found;
}

static bare_case parse_case(const char *word)
{
    bare_case c = {.batch = 1};
    const char *rest = word;
    if (take(&rest, "upload:"))
        c.work = BARE_UPLOAD;
    else if (take(&rest, "download:"))
        c.work = BARE_DOWNLOAD;
    else if (take(&rest, "arithmetic:"))
        c.work = BARE_ARITHMETIC;
    else if (!take(&rest, "dispatch:"))
        usage(word);
    if (*rest < '1' || *rest > '9')
        usage(word);
    char *end = NULL;
    *(bare_copies(&c) ? &c.bytes : &c.batch) = strtoul(rest, &end, 10);
    rest = end;
    if (c.work == BARE_DISPATCH) {
        c.replay = !take(&rest, ":direct") && take(&rest, ":replay");
        c.block = !take(&rest, ":spin") && take(&rest, ":block");
        c.independent = !take(&rest, ":serial") && take(&rest, ":independent");
    }
    if (*rest)
        usage(word);
    return c;
}

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Returns the median in microseconds. */
static double sample(const bare_api *api, const bare_case *c, double seconds, size_t *count)
{
    static int64_t times[MAX_SAMPLES];
    const int64_t until = now_ns() + (int64_t)(seconds * 1e9);
    size_t n = 0;
    for (int64_t end = 0; n < MIN_SAMPLES || (end < until && n < MAX_SAMPLES); n++) {
        int64_t start = now_ns();
        api->run(c);
        end = now_ns();
        times[n] = end - start;
    }
    qsort(times, n, sizeof *times, by_value);
    *count = n;
    const int64_t middle_two = times[(n - 1) / 2] + times[n / 2];
    return (double)middle_two / 2e3;
}

static void measure(const bare_api *api, const char *device, const char *word, double seconds)
{
    const bare_case c = parse_case(word);
    size_t count = 0;
    double median = 0;
    if (api->prepare(&c)) {
        sample(api, &c, seconds / 4, &count); /* warms up */
        median = sample(api, &c, seconds, &count);
        api->release(&c);
    }
    printf("{\"api\": \"%s\", \"device\": \"", api->name);
    for (const unsigned char *s = (const unsigned char *)device; *s; s++)
        printf(*s < ' ' || *s == '"' || *s == '\\' ? "\\u%04x" : "%c", *s);
    printf("\", \"case\": \"%s\", ", word);
    if (!count)
        printf("\"unsupported\": true");
    else
        printf("\"samples\": %zu, \"host_us\": %.3f", count, median);
    if (count && c.bytes)
        printf(", \"gbps\": %.3f", (double)c.bytes / median / 1e3);
    puts("}");
    fflush(stdout);
}

static double parse_number(const char *word)
{
    char *end = NULL;
    double value = strtod(word, &end);
    if (end == word || *end || !(value >= 0 && value < 1e6))
        usage(word);
    return value;
}

int bare_main(const bare_api *api, int argc, char **argv)
{
    int index = -1;
    double seconds = 0.1;
    int first = 1;
    for (; first + 1 < argc && argv[first][0] == '-'; first += 2) {
        if (strcmp(argv[first], "--device") == 0)
            index = (int)parse_number(argv[first + 1]);
        else if (strcmp(argv[first], "--seconds") == 0)
            seconds = parse_number(argv[first + 1]);
        else
            usage(argv[first]);
    }
    if (first == argc)
        usage("");
    for (int i = first; i < argc; i++)
        parse_case(argv[i]);

    const char *device = api->open(index);
    for (int i = first; i < argc; i++)
        measure(api, device, argv[i], seconds);
    api->close();
    return 0;
}
