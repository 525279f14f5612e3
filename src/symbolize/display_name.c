/* Demangles C++ and Rust names, and removes their spaces. */
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/resolve.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* A short mangled name can expand to gigabytes. A name beyond this limit stays mangled. */
enum { LONGEST_NAME = 1 << 16 };

struct demangled_name {
    char text[LONGEST_NAME];
    size_t length;
    jmp_buf overflow;
};

static void append(const char *text, size_t length, void *context)
{
    struct demangled_name *output = context;
    if (length >= sizeof output->text - output->length)
        longjmp(output->overflow, 1);
    if (length)
        memcpy(output->text + output->length, text, length);
    output->text[output->length += length] = '\0';
}

/* Rust's older mangling is valid C++ too, so it is tried first. */
static char *demangle(const char *name, const char *suffix)
{
    AUTO_FREE struct demangled_name *output = xmalloc(sizeof *output);
    output->length = 0;
    if (setjmp(output->overflow))
        return NULL;
    if (!rust_demangle_callback(name, DMGL_NO_OPTS, append, output)) {
        output->length = 0;
        if (!cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, output))
            return NULL;
    }
    return output->length ? text_format("%s%s", output->text, suffix) : NULL;
}

/* "pair<unsigned int, char const *> " becomes "pair<unsigned_int,char_const*>". */
static void remove_spaces(char *name, bool is_declaration)
{
    char *to = name;
    for (const char *from = name; *from; from++) {
        bool is_padding = is_declaration && (to == name || to[-1] == ',' || strchr(">*&([ ", from[1]));
        if (*from != ' ')
            *to++ = *from;
        else if (!is_padding)
            *to++ = '_';
    }
    *to = '\0';
}

const char *symbol_display_name(const char *raw_name)
{
    if (!raw_name)
        return NULL;
    AUTO_FREE char *name = NULL;
    if (text_starts_with(raw_name, "_Z") || text_starts_with(raw_name, "_R")) {
        AUTO_FREE char *bare = xstrndup(raw_name, strcspn(raw_name, "@"));
        name = demangle(bare, text_ends_with(raw_name, "@plt") ? "@plt" : "");
    }
    bool is_declaration = name || strchr(raw_name, '<');
    if (!name)
        name = xstrdup(raw_name);
    remove_spaces(name, is_declaration);
    return text_intern(name);
}
