/* Gives a symbol the name that the views show: demangled, and without spaces. */
#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"
#include "hstack/elf/demangle.h"
#include "hstack/symbolize/resolve.h"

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
    AUTO_FREE char *bare = xstrndup(raw_name, strcspn(raw_name, "@"));
    AUTO_FREE char *demangled = demangle(bare);
    AUTO_FREE char *name =
        concat(demangled ?: raw_name, demangled && text_ends_with(raw_name, "@plt") ? "@plt" : "", NULL);
    remove_spaces(name, demangled || strchr(raw_name, '<'));
    return text_intern(name);
}
