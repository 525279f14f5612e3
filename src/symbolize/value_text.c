/* Formats values in gdb's notation. */
#include "activation.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/resolve.h"

#include <float.h>
#include <inttypes.h>

enum { LONGEST_STRING = 200 };

#define UNKNOWN "<optimized out>"

static uint64_t unsigned_value(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, MIN(size, sizeof number));
    return number;
}

/* printf has no 128-bit integers, and is slow for the values of thousands of threads. */
static inline char *format_digits(const char *prefix, unsigned __int128 number, unsigned base)
{
    char text[48], *end = text + sizeof text, *start = end;
    for (; number > UINT64_MAX; number /= base)
        *--start = "0123456789abcdef"[number % base];
    for (uint64_t rest = number; rest || start == end; rest /= base)
        *--start = "0123456789abcdef"[rest % base];
    for (size_t i = strlen(prefix); i > 0; i--)
        *--start = prefix[i - 1];
    return xmemdup(start, end - start, end - start + 1);
}

static char *format_integer(const struct value_type *type, const uint8_t *bytes)
{
    bool is_negative = type->is_signed && bytes[type->size - 1] & 0x80;
    unsigned __int128 number;
    memset(&number, is_negative ? 0xff : 0, sizeof number);
    memcpy(&number, bytes, type->size);
    if (is_negative)
        number = -number;
    return format_digits(is_negative ? "-" : "", number, 10);
}

/* Writes at most four characters and a NUL, and returns the address of the NUL. */
static char *put_char(char *to, uint8_t byte, uint8_t quote)
{
    static const char plain[] = "\a\b\f\n\r\t\v", named[] = "abfnrtv";
    const char *special = byte ? strchr(plain, byte) : NULL;
    if (special || byte == quote || byte == '\\')
        return to + sprintf(to, "\\%c", special ? named[special - plain] : byte);
    /* A string keeps its bytes above 0x7f. The views escape those that are not UTF-8. */
    bool is_printable = byte >= ' ' && byte != 0x7f && (byte < 0x80 || quote == '"');
    return to + sprintf(to, is_printable ? "%c" : "\\%03o", byte);
}

static char *format_char(const struct value_type *type, uint8_t byte)
{
    char text[5];
    put_char(text, byte, '\'');
    return text_format("%d '%s'", type->is_signed ? (int8_t)byte : byte, text);
}

static char *format_float(const struct value_type *type, const uint8_t *bytes)
{
    union {
        float as_float;
        double as_double;
        long double as_long_double;
    } number = {.as_long_double = 0};
    memcpy(&number, bytes, MIN(type->size, sizeof number));
    if (type->size == sizeof(float))
        return text_format("%.9g", number.as_float);
    if (type->size == sizeof(double))
        return text_format("%.17g", number.as_double);
    return text_format("%.*Lg", LDBL_DECIMAL_DIG, number.as_long_double);
}

static void append(char **text, const char *separator, const char *more)
{
    AUTO_FREE char *before = *text;
    *text = before ? text_format("%s%s%s", before, separator, more) : xstrdup(more);
}

/* An enum whose members are single bits is a set of flags: "(READ | WRITE | unknown: 0x8)". */
static char *format_enum(struct value_type type, const uint8_t *bytes)
{
    uint64_t value = unsigned_value(bytes, type.size), mask = UINT64_MAX >> (64 - 8 * type.size);
    bool is_flags = true;
    VECTOR_FOR_EACH (member, &type.enumerators) {
        if ((member->value & mask) == value)
            return xstrdup(member->name);
        is_flags &= (member->value & (member->value - 1)) == 0;
    }
    if (!is_flags || value == 0)
        return format_integer(&type, bytes);

    AUTO_FREE char *flags = NULL;
    VECTOR_FOR_EACH (member, &type.enumerators)
        if (value & member->value) {
            append(&flags, " | ", member->name);
            value &= ~member->value;
        }
    AUTO_FREE char *rest = text_format("unknown: %#" PRIx64, value);
    if (value)
        append(&flags, " | ", rest);
    return text_format("(%s)", flags);
}

static bool read_memory(const struct stack_context *stack, uint64_t address, void *buffer, size_t size)
{
    return snapshot_read(stack->snapshot, address, buffer, size) ||
           address_space_read(code_map_space(stack->map), address, buffer, size);
}

/* Reads up to the end of each page, as the next one may not be mapped. */
static char *format_string(const struct stack_context *stack, uint64_t address)
{
    enum { PAGE = 4096 };
    uint8_t bytes[LONGEST_STRING + 1];
    size_t size = MIN(sizeof bytes, PAGE - address % PAGE);
    if (!read_memory(stack, address, bytes, size))
        return text_format("<error: Cannot access memory at address %#" PRIx64 ">", address);
    if (size < sizeof bytes && read_memory(stack, address + size, bytes + size, sizeof bytes - size))
        size = sizeof bytes;

    char text[4 * LONGEST_STRING + 1] = "", *end = text;
    size_t length = 0;
    while (length < MIN(size, LONGEST_STRING) && bytes[length])
        end = put_char(end, bytes[length++], '"');
    return text_format("\"%s\"%s", text, length < size && !bytes[length] ? "" : "...");
}

static char *format_pointer(const struct stack_context *stack, uint64_t address)
{
    uint64_t bias;
    struct symbol symbol;
    struct module *module = address ? code_map_data_module(stack->map, address, &bias) : NULL;
    struct image *image = module ? module->image : NULL;
    if (!image || !(image_find_variable(image, address - bias, &symbol) ||
                    image_find_function(image, address - bias, &symbol)))
        return format_digits("0x", address, 16);
    uint64_t offset = address - bias - symbol.address;
    AUTO_FREE char *number = format_digits("0x", address, 16),
                   *inside = offset ? format_digits("+", offset, 10) : NULL;
    return concat(number, " <", symbol_display_name(symbol.name), inside ?: "", ">", NULL);
}

static char *format_scalar(const struct stack_context *stack, const struct value_type *type,
                           const uint8_t *bytes)
{
    uint64_t number = unsigned_value(bytes, type->size);
    switch (type->kind) {
    case VALUE_BOOL:
        return number > 1 ? format_integer(type, bytes) : xstrdup(number ? "true" : "false");
    case VALUE_CHAR:
        return format_char(type, bytes[0]);
    case VALUE_ENUM:
        return format_enum(*type, bytes);
    case VALUE_FLOAT:
        return format_float(type, bytes);
    case VALUE_POINTER:
    case VALUE_STRING: {
        char *text = format_pointer(stack, number);
        AUTO_FREE char *string =
            type->kind == VALUE_STRING && stack->strings && number ? format_string(stack, number) : NULL;
        if (string)
            append(&text, " ", string);
        return text;
    }
    default:
        return format_integer(type, bytes);
    }
}

char *value_format(const struct stack_context *stack, const struct value_type *type,
                   const struct parameter_value *value)
{
    if (type->kind == VALUE_AGGREGATE)
        return xstrdup("...");
    if (value->state != VALUE_KNOWN)
        return xstrdup(value->state == VALUE_SYNTHETIC ? "<synthetic pointer>" : UNKNOWN);
    if (!type->is_reference)
        return format_scalar(stack, type, value->bytes);

    uint64_t address = unsigned_value(value->bytes, sizeof address);
    uint8_t referent[LARGEST_SCALAR];
    AUTO_FREE char *text =
        read_memory(stack, address, referent, type->size) ? format_scalar(stack, type, referent) : NULL;
    return text_format("@0x%" PRIx64 ": %s", address, text ?: UNKNOWN);
}
