/* Finds the evaluator's code, and the part of a file that is the interpreter. */
#include "interpreter_code.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/symbolize/debug_info.h"

struct interpreter_code interpreter_code_find(const struct code_region *code)
{
    const char *name = module_name(code->module);
    struct interpreter_code found = {code->module};
    found.is_shared_with_program = !text_starts_with(name, "python") && !text_starts_with(name, "libpython");
    code->module->is_system |= !found.is_shared_with_program;
    if (runtime_find_symbol(code, "_PyEval_EvalFrameDefault", true, &found.evaluator))
        found.evaluator.address -= code->bias;
    return found;
}

void interpreter_code_free(struct interpreter_code *code)
{
    TABLE_FREE(&code->roles);
}

/* A stripped file has no symbol for the evaluator's cold part. Its FDE follows that of the rest, and unlike
 * the next function's, it begins with the frame already set up. */
static bool is_cold_part(const struct interpreter_code *code, uint64_t address)
{
    struct image *image = code->module->image;
    uint64_t start, end;
    CLEANUP(cfi_row_free) struct cfi_row first = {0};
    return code->evaluator.size && unwind_table_function(image, address, &start, &end) &&
           image_cfi_row(image, start, &first) && first.cfa_offset > (int64_t)sizeof(uint64_t) &&
           unwind_table_function_before(image, address, &start, &end) && start == code->evaluator.address;
}

static enum frame_role find_role(const struct interpreter_code *code, const struct site *site)
{
    if (site->module != code->module) {
        site->module->is_system |= strstr(site->module->path, "/lib-dynload/") != NULL;
        return ROLE_OTHER;
    }
    if (!image_is_intact(code->module->image))
        return ROLE_INTERPRETER;
    if (site->address - code->evaluator.address < code->evaluator.size || is_cold_part(code, site->address))
        return ROLE_EVALUATOR;
    struct symbol symbol;
    bool is_own =
        !code->is_shared_with_program || (image_find_function(code->module->image, site->address, &symbol) &&
                                          text_starts_with(symbol.name + (symbol.name[0] == '_'), "Py"));
    return is_own ? ROLE_INTERPRETER : ROLE_OTHER;
}

enum frame_role interpreter_code_role(struct interpreter_code *code, const struct site *site)
{
    struct site_role *known = TABLE_ROW(&code->roles, site);
    if (!known->role)
        known->role = find_role(code, site);
    return known->role;
}
