/* Demangles with libiberty, and undoes the plain schemes of OCaml and Fortran. */
#include "hstack/elf/demangle.h"

#include "confined_call.h"
#include "hstack/base/bytes.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <ctype.h>
#include <demangle.h>
#include <setjmp.h>

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"

/* libiberty's stack grows with a name's length, and its time can grow as a power of the name's references to
 * its own earlier parts. A name beyond these limits is demangled in a child process. */
enum {
    LONGEST_SAFE_NAME = 1024,
    MOST_SAFE_REFERENCES = 32,
    LONGEST_SAFE_D_NAME = 160,
    MOST_SAFE_D_TYPES = 12
};
enum { LONGEST_NAME = LONGEST_CONFINED_RESULT, LEAST_STACK = 8 << 20, STACK_PER_BYTE = 512 };

struct demangled_name {
    struct bytes text;
    jmp_buf overflow;
};

/* A short mangled name can expand to gigabytes. */
static void append(const char *text, size_t length, void *context)
{
    struct demangled_name *output = context;
    if (length >= LONGEST_NAME - output->text.count)
        longjmp(output->overflow, 1);
    bytes_append(&output->text, text, length);
}

/* Rust's older mangling is valid C++ too, so it is tried first. */
static bool write_cxx_or_rust(const char *name, struct demangled_name *output)
{
    if (setjmp(output->overflow))
        return false;
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, output))
        return true;
    output->text.count = 0;
    return cplus_demangle_v3_callback(name, DMGL_NO_RECURSE_LIMIT, append, output);
}

static char *demangle_cxx_or_rust(const char *name)
{
    struct demangled_name output = {0};
    bool done = write_cxx_or_rust(name, &output) && output.text.count;
    char *text = done ? xmemdup(output.text.items, output.text.count, output.text.count + 1) : NULL;
    bytes_free(&output.text);
    return text;
}

/* The search for a parameter pack writes nothing, so no limit on the output ends it. */
static bool is_costly_cxx(const char *name)
{
    unsigned references = 0;
    for (const char *at = name; (at = strpbrk(at, "ST")); at++)
        references += at[1 + strspn(at + 1, DIGITS UPPER)] == '_';
    return references > MOST_SAFE_REFERENCES &&
           (strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ") || strstr(name, "sP"));
}

/* libiberty always writes a D function's parameters: "app.Queue!(int).pop(bool) const". */
static void drop_parameters(char *name)
{
    char *at = strrchr(name, ')');
    if (!at || (at[1] && at[1] != ' '))
        return;
    for (int depth = 0; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            break;
    }
    if (at > name && at[-1] != '!')
        *at = '\0';
}

static char *demangle_d(const char *name)
{
    AUTO_FREE char *bare = xstrndup(name, strcspn(name, ".")); /* gdc adds ".part.0" and the like */
    char *text = dlang_demangle(bare, DMGL_NO_OPTS);
    if (text)
        drop_parameters(text);
    return text;
}

/* Counts the references, and the function types, which libiberty may parse twice at each level. */
static bool is_costly_d(const char *name)
{
    unsigned types = 0;
    for (const char *at = name; (at = strpbrk(at, "QFUVWRY")); at++)
        types++;
    return strlen(name) > LONGEST_SAFE_D_NAME || types > MOST_SAFE_D_TYPES;
}

static char *demangle_within_bounds(char *(*scheme)(const char *), bool (*is_costly)(const char *),
                                    const char *name)
{
    size_t length = strlen(name);
    if (length <= LONGEST_SAFE_NAME && !is_costly(name))
        return scheme(name);
    const char *text =
        length < LONGEST_NAME ? confined_call(scheme, name, LEAST_STACK + STACK_PER_BYTE * length) : NULL;
    return text ? xstrdup(text) : NULL;
}

/* "camlStdlib__List__map_236" up to OCaml 5.0, and "camlStdlib__List.map_236" or "...List$map_236" since. */
static char *demangle_ocaml(const char *name)
{
    const char *stamp = strrchr(name, '_');
    bool has_stamp = stamp && stamp[1] && !stamp[1 + strspn(stamp + 1, DIGITS)];
    if (!(has_stamp || text_ends_with(name, "entry")) || !(strstr(name, "__") || strpbrk(name, ".$")))
        return NULL;
    char *text = xcalloc(strlen(name) + 1, 1), *to = text, *part = text;
    bool has_dot = strchr(name, '.');
    for (const char *from = name, *end = has_stamp ? stamp : strchr(name, '\0'); from < end; from++) {
        bool in_module = isupper((unsigned char)*part);
        /* Only the characters of operators, and the quote, are escaped. */
        char digits[3] = {from[1], from[1] ? from[2] : from[1]};
        long escaped = *from == '$' && strspn(digits, DIGITS "abcdef") == 2 ? strtol(digits, NULL, 16) : 0;
        if (escaped && escaped < 0x80 && ispunct((int)escaped)) {
            *to++ = (char)escaped;
            from += 2;
        } else if (in_module &&
                   (*from == '.' || (*from == '$' && !has_dot) || text_starts_with(from, "__"))) {
            from += *from == '_';
            *to++ = '.';
            part = to;
        } else {
            *to++ = *from;
        }
    }
    if (has_stamp && strcmp(part, "fun") == 0) /* only its number tells one anonymous function from another */
        memcpy(to, stamp, strlen(stamp) + 1);
    return text;
}

/* gfortran's "__solver_MOD_relax", and flang's "_QMsolverPrelax". Both write names in lower case. */
static char *demangle_fortran(const char *name, const char *prefix, const char *separator)
{
    const char *module = name + strlen(prefix), *end = strstr(module, separator);
    if (!end || !islower((unsigned char)*module) ||
        strspn(module, LOWER DIGITS "_.") < (size_t)(end - module))
        return NULL;
    const char *procedure = end + strlen(separator);
    if (!*procedure || strpbrk(procedure, UPPER))
        return NULL;
    return text_format("%.*s::%s", (int)(end - module), module, procedure);
}

char *demangle(const char *name)
{
    if (text_starts_with(name, "_Z") || text_starts_with(name, "_R"))
        return demangle_within_bounds(demangle_cxx_or_rust, is_costly_cxx, name);
    if (text_starts_with(name, "_D"))
        return demangle_within_bounds(demangle_d, is_costly_d, name);
    if (text_starts_with(name, "caml") && isupper((unsigned char)name[4]))
        return demangle_ocaml(name + 4);
    if (text_starts_with(name, "_QM"))
        return demangle_fortran(name, "_QM", "P");
    return text_starts_with(name, "__") ? demangle_fortran(name, "__", "_MOD_") : NULL;
}

char *demangle_ada(const char *name)
{
    /* ada_demangle has room for only one attribute, such as the 'Output that "SO" stands for. */
    if (strchr(name, 'S') != strrchr(name, 'S') || (strchr(name, 'S') && strstr(name, "___")))
        return NULL;
    AUTO_FREE char *bare = xstrndup(name, strcspn(name, "."));
    AUTO_FREE char *text = ada_demangle(bare, DMGL_NO_OPTS);
    return text && text[0] != '<' ? TAKE(text) : NULL;
}
