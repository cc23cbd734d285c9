#include "config/values.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/ascii.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const double longest_duration = 7 * 24 * 3600;

void value_error_set(value_error *why, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(why->text, sizeof why->text, format, args);
    va_end(args);
}

/* digits x 10^exponent, kept exact so that 0.02 s and 20 ms are the same double. */
typedef struct decimal {
    uint64_t digits;
    int exponent;
    bool inexact; /* digits beyond 64 bits were dropped */
    bool has_point, has_exponent;
    const char *unit; /* what follows, after any spaces */
} decimal;

static const char *read_digits(const char *at, decimal *number)
{
    for (; ascii_is_digit(*at); at += at[1] == '_' && ascii_is_digit(at[2]) ? 2 : 1) {
        uint64_t longer = size_add(size_mul(number->digits, 10), (uint64_t)(*at - '0'));
        if (longer == UINT64_MAX || number->inexact) {
            number->inexact |= *at != '0';
            number->exponent++;
        } else {
            number->digits = longer;
        }
        number->exponent -= number->has_point;
    }
    return at;
}

static const char *read_exponent(const char *at, decimal *number)
{
    if (ascii_lower(*at) != 'e')
        return at;
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!ascii_is_digit(*digit))
        return at;
    int power = 0;
    for (; ascii_is_digit(*digit); digit++)
        power = power < 10000000 ? power * 10 + (*digit - '0') : power;
    number->exponent += at[1] == '-' ? -power : power;
    number->has_exponent = true;
    return digit;
}

static bool read_decimal(const char *text, decimal *number, value_error *why)
{
    *number = (decimal){0};
    const char *at = ascii_skip_spaces(text);
    if (*at == '-' || ascii_prefix(at, "−"))
        return value_refuse(why, QUOTED " is negative", text);
    at += *at == '+';
    if (!ascii_is_digit(*at) && !(*at == '.' && ascii_is_digit(at[1])))
        return value_refuse(why, QUOTED " is not a number", text);
    if (*at == '0' && ascii_is_digit(at[1]))
        return value_refuse(why, QUOTED " has a leading zero", text);
    at = read_digits(at, number);
    if (*at == '.' && ascii_is_digit(at[1])) {
        number->has_point = true;
        at = read_digits(at + 1, number);
    }
    number->unit = ascii_skip_spaces(read_exponent(at, number));
    if (*number->unit == ',')
        return value_refuse(why, QUOTED " is ambiguous: write one number, with no comma in it",
                            text);
    if (ascii_is_digit(*number->unit))
        return value_refuse(why, QUOTED " has a space in it: put commas between values", text);
    return true;
}

/* With no decimal point in the text, strtod reads it alike in every locale. */
static double decimal_scaled(const decimal *number, int power)
{
    char text[48];
    snprintf(text, sizeof text, "%llue%d", (unsigned long long)number->digits,
             number->exponent + power);
    return strtod(text, NULL);
}

static bool is_last_word(const char *text, const char *word)
{
    const char *rest = ascii_prefix(text, word);
    return rest && !*ascii_skip_spaces(rest);
}

static bool read_multiplier(const char *unit, uint64_t *multiplier)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = *unit ? strchr(prefixes, ascii_lower(*unit)) : NULL;
    *multiplier = 1;
    if (prefix) {
        bool binary = ascii_lower(unit[1]) == 'i';
        for (const char *step = prefixes; step <= prefix; step++)
            *multiplier *= binary ? 1024 : 1000;
        unit += binary ? 2 : 1;
    }
    return is_last_word(unit, "") || is_last_word(unit, "b") || is_last_word(unit, "byte") ||
           is_last_word(unit, "bytes");
}

bool value_count(const char *text, uint64_t *count, value_error *why)
{
    decimal number;
    uint64_t multiplier;
    if (!read_decimal(text, &number, why))
        return false;
    if (!read_multiplier(number.unit, &multiplier))
        return value_refuse(why, QUOTED " is not a number: one may end in k, M, G, Ki, Mi or Gi",
                            text);
    /* 1.000 is a thousand in much of the world. */
    if (number.has_point && !number.has_exponent && multiplier == 1)
        return value_refuse(why, QUOTED " must be a whole number, written with no point", text);

    uint64_t whole = number.digits;
    bool exact = !number.inexact;
    for (; number.exponent < 0 && whole && exact; number.exponent++) {
        for (uint64_t prime = 2; prime <= 5; prime += 3) {
            uint64_t *factor = whole % prime == 0 ? &whole : &multiplier;
            exact &= *factor % prime == 0;
            *factor /= prime;
        }
    }
    for (; number.exponent > 0 && whole && whole < UINT64_MAX; number.exponent--)
        whole = size_mul(whole, 10);
    *count = size_mul(whole, multiplier);
    if (*count > INT64_MAX)
        return value_refuse(why, QUOTED " is too large: it overflows 63 bits", text);
    return exact || value_refuse(why, QUOTED " is not a whole number", text);
}

bool value_real(const char *text, double *real, value_error *why)
{
    decimal number;
    uint64_t multiplier;
    if (!read_decimal(text, &number, why))
        return false;
    if (!read_multiplier(number.unit, &multiplier))
        return value_refuse(why, QUOTED " is not a number", text);
    *real = decimal_scaled(&number, 0) * (double)multiplier;
    return isfinite(*real) || value_refuse(why, QUOTED " is too large", text);
}

bool value_duration(const char *text, double *seconds, value_error *why)
{
    static const struct {
        const char *name;
        int power;
        double factor;
    } units[] = {
        {"ns", -9, 1},    {"us", -6, 1},     {"µs", -6, 1},  {"μs", -6, 1},
        {"ms", -3, 1},    {"msec", -3, 1},   {"s", 0, 1},    {"sec", 0, 1},
        {"second", 0, 1}, {"seconds", 0, 1}, {"min", 0, 60}, {"h", 0, 3600},
    };
    decimal number;
    if (!read_decimal(text, &number, why))
        return false;
    *seconds = 0;
    if (!*number.unit)
        return !number.digits ||
               value_refuse(why, QUOTED " needs a unit: ns, us, ms, s, min or h", text);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (!is_last_word(number.unit, units[i].name))
            continue;
        *seconds = decimal_scaled(&number, units[i].power) * units[i].factor;
        if (number.digits && *seconds < 1e-9)
            return value_refuse(why, QUOTED " is under a nanosecond", text);
        return *seconds <= longest_duration ||
               value_refuse(why, QUOTED " is too long: the most is a week", text);
    }
    return value_refuse(why, QUOTED " has an unknown unit: use ns, us, ms, s, min or h", text);
}

bool value_fraction(const char *text, double *fraction, value_error *why)
{
    decimal number;
    if (!read_decimal(text, &number, why))
        return false;
    bool percent = is_last_word(number.unit, "%");
    if (!percent && *number.unit)
        return value_refuse(why, QUOTED " is not a fraction such as 1%% or 0.01", text);
    *fraction = decimal_scaled(&number, percent ? -2 : 0);
    if (!percent && *fraction >= 1)
        return value_refuse(why,
                            QUOTED " is ambiguous: write a percentage with %%, or a "
                                   "fraction under 1",
                            text);
    return *fraction <= 1 || value_refuse(why, QUOTED " is over 100%%", text);
}

static size_t times_sign_length(const char *at)
{
    return ascii_lower(*at) == 'x' ? 1 : ascii_prefix(at, "×") ? strlen("×") : 0;
}

static bool read_extent(const char *text, size_t length, bool searchable, uint64_t *extent,
                        value_error *why)
{
    char *part = ascii_trimmed(text, length);
    bool searched = searchable && strcmp(part, "?") == 0;
    *extent = 0;
    bool ok = searched || value_count(part, extent, why);
    free(part);
    return ok && (searched || *extent > 0 || value_refuse(why, "a size can't be zero"));
}

bool value_shape(const char *text, bool searchable, uint64_t numbers[3], unsigned *count,
                 value_error *why)
{
    *count = 0;
    for (const char *at = text;;) {
        size_t length = 0;
        while (at[length] && !times_sign_length(at + length))
            length++;
        if (*count == 3)
            return value_refuse(why, QUOTED " has more than three dimensions", text);
        if (!read_extent(at, length, searchable, &numbers[*count], why)) {
            value_error cause = *why;
            if (at != text || at[length])
                value_error_set(why, "in the shape " QUOTED ", %s", text, cause.text);
            return false;
        }
        ++*count;
        if (!at[length])
            return true;
        at += length + times_sign_length(at + length);
    }
}

unsigned shape_read(const char *text, uint64_t numbers[3])
{
    unsigned count;
    value_error why;
    return text && value_shape(text, true, numbers, &count, &why) ? count : 0;
}
