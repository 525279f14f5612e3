/* Finds _PyRuntime in a file, and chooses the offsets for its version. */
#include "build.h"

#include "hstack/base/text.h"

enum { FINAL_RELEASE = 0xf, RELEASE_CANDIDATE = 0xc };

/* The start of _Py_DebugOffsets, with which _PyRuntime begins from 3.13. */
struct debug_offsets_head {
    char cookie[8];
    uint64_t version, is_free_threaded;
};

/* These values are constants, and a core file may leave them out. */
static bool read_file(const struct code_region *code, uint64_t address, void *buffer, size_t size)
{
    size_t left;
    const uint8_t *bytes = image_bytes(code->module->image, address - code->bias, &left);
    return bytes && left >= size && memcpy(buffer, bytes, size);
}

static bool has_symbol(const struct code_region *code, const char *name)
{
    struct symbol symbol;
    return runtime_find_symbol(code, name, true, &symbol);
}

/* As PY_VERSION_HEX, or 0. Before 3.11 no variable holds it, but each version has functions of its own. */
static uint32_t version_by_symbols(const struct code_region *code)
{
    struct symbol symbol;
    uint32_t version;
    if (runtime_find_symbol(code, "Py_Version", true, &symbol))
        return read_file(code, symbol.address, &version, sizeof version) ? version : 0;
    if (has_symbol(code, "PyErr_GetHandledException"))
        return 0;
    unsigned minor = has_symbol(code, "PyIter_Send")      ? 10
                     : has_symbol(code, "PyCMethod_New")  ? 9
                     : has_symbol(code, "PyConfig_Clear") ? 8
                                                          : 0;
    return minor ? 3 << 24 | minor << 16 | FINAL_RELEASE << 4 : 0;
}

/* The structures of an alpha or a beta release are not yet those of its version. */
static const struct python_version *find_version(uint32_t version, bool is_free_threaded)
{
    if (version >> 24 != 3 || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return NULL;
    for (const struct python_version *known = python_versions; known->minor; known++)
        if (known->minor == (version >> 16 & 0xff) && known->is_free_threaded == is_free_threaded)
            return known;
    return NULL;
}

static bool take_described_offsets(const struct code_region *code, const struct python_version *version,
                                   struct python_build *build)
{
    enum { LARGEST_OFFSET = 1 << 24 };
    uint32_t places[sizeof build->offsets / sizeof(uint32_t)];
    memcpy(places, &version->described_at, sizeof places);
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        uint64_t offset;
        if (!places[i])
            continue;
        if (!read_file(code, build->runtime + places[i], &offset, sizeof offset) || offset > LARGEST_OFFSET)
            return false;
        memcpy((char *)&build->offsets + i * sizeof(uint32_t), &(uint32_t){(uint32_t)offset},
               sizeof(uint32_t));
    }
    return true;
}

/* A search of .symtab is slow in a large program, so it needs some sign of Python. */
static uint64_t find_runtime_state(const struct code_region *code)
{
    const struct image *image = code->module->image;
    struct symbol symbol;
    GElf_Shdr section;
    bool has_section = elf_find_section(image->elf, ".PyRuntime", &section);
    bool is_likely =
        has_section || strstr(module_name(code->module), "python") || !image_segment(image, PT_INTERP);
    if (runtime_find_symbol(code, "_PyRuntime", is_likely, &symbol))
        return symbol.address;
    return has_section ? section.sh_addr + code->bias : 0;
}

static void note_unknown(struct profile *profile, const struct code_region *code, uint32_t version)
{
    static const char advice[] =
        "Python frames need a 64-bit CPython from 3.8 to 3.15, so only native ones are shown";
    if (version)
        profile_note(profile, "%s is Python %u.%u%s. %s", code->module->path, version >> 24,
                     version >> 16 & 0xff,
                     (version >> 4 & 0xf) < RELEASE_CANDIDATE ? ", not yet released" : "", advice);
    else
        profile_note(profile, "%s is a Python of an old or unknown version. %s", code->module->path, advice);
}

bool python_build_find(struct profile *profile, const struct code_region *code, struct python_build *build)
{
    struct symbol symbol;
    *build = (struct python_build){.runtime = find_runtime_state(code)};
    if (!build->runtime) {
        if (runtime_find_symbol(code, "PyEval_EvalFrameEx", false, &symbol))
            note_unknown(profile, code, 0);
        return false;
    }
    struct debug_offsets_head head;
    if (!read_file(code, build->runtime, &head, sizeof head) ||
        memcmp(head.cookie, "xdebugpy", sizeof head.cookie) != 0)
        head = (struct debug_offsets_head){.version = version_by_symbols(code)};
    const struct python_version *version = find_version((uint32_t)head.version, head.is_free_threaded);
    if (version && gelf_getclass(code->module->image->elf) == ELFCLASS64) {
        build->minor = version->minor;
        build->offsets = version->offsets;
        if (take_described_offsets(code, version, build))
            return true;
    }
    note_unknown(profile, code, (uint32_t)head.version);
    return false;
}
