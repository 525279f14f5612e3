/* Reads the names and the line table of a code object, and makes the sites of its instructions. */
#include "code_objects.h"

#include "hstack/base/cleanup.h"
#include "line_table.h"
#include "object.h"

#include <limits.h>

enum { MOST_LINE_BYTES = 64 << 20, CODE_UNIT = 2 };

static bool is_standard_library(const char *path, unsigned minor)
{
    AUTO_FREE char *folder = text_format("/python3.%u", minor);
    for (const char *at = path; (at = strstr(at, folder)); at++) {
        const char *rest = at + strlen(folder);
        rest += *rest == 't';
        const char *parent = memrchr(path, '/', (size_t)(at - path));
        if (*rest == '/' && parent && text_starts_with(parent, "/lib"))
            return !text_starts_with(rest, "/site-packages/") && !text_starts_with(rest, "/dist-packages/");
    }
    return text_starts_with(path, "<frozen ");
}

/* Up to 3.8 the script's own path is as it was typed. Only a live space can be refreshed. */
static const char *full_path(const struct address_space *space, const char *file)
{
    if (file[0] == '/' || file[0] == '<' || !space->operations->refresh)
        return text_intern(file);
    char folder[PATH_MAX] = "";
    AUTO_FREE char *link = text_format("/proc/%d/cwd", space->pid);
    AUTO_FREE char *path =
        readlink(link, folder, sizeof folder - 1) > 0 ? concat(folder, "/", file, NULL) : NULL;
    return text_intern(path ?: file);
}

/* The thread runs again by now, so the object is checked to have stayed the same. */
static bool read_code(struct code_objects *cache, struct address_space *space,
                      const struct python_build *build, const struct code_header *header,
                      struct known_code *code)
{
    struct object_reader reader;
    object_reader_start(&reader, build, space);
    if (header->type != cache->code_type && !object_type_is_named(&reader, header->type, "code"))
        return false;
    cache->code_type = header->type;
    AUTO_FREE char *name = object_text(&reader, header->parts[CODE_NAME]);
    AUTO_FREE char *file = object_text(&reader, header->parts[CODE_FILE]);
    struct code_header now = {header->address};
    if (!name || !file || !object_bytes(&reader, header->parts[CODE_LINES], &code->lines) ||
        !code_headers_read(build, reader.memory.source, &now, 1, header->has_hashed_parts) ||
        now.fingerprint != header->fingerprint)
        return false;
    for (char *blank = name; (blank = strchr(blank, ' '));)
        *blank = '_';
    code->location = (struct location){*name ? text_intern(name) : NULL, text_intern(file),
                                       full_path(space, file), .function_line = header->first_line};
    code->is_system = is_standard_library(file, build->minor);
    return true;
}

static void forget_codes(struct code_objects *cache)
{
    VECTOR_FOR_EACH (code, &cache->codes)
        bytes_free(&code->lines);
    TABLE_FREE(&cache->codes);
    cache->line_bytes = 0;
}

static const struct known_code *find_code(struct code_objects *cache, struct address_space *space,
                                          const struct python_build *build, const struct code_header *header)
{
    struct known_code code = {header->fingerprint}, *known = TABLE_FIND(&cache->codes, code.key);
    if (known)
        return known;
    if (!read_code(cache, space, build, header, &code)) {
        bytes_free(&code.lines);
        return NULL;
    }
    if (cache->line_bytes > MOST_LINE_BYTES)
        forget_codes(cache);
    cache->line_bytes += code.lines.count;
    known = TABLE_ROW(&cache->codes, code.key);
    *known = code;
    return known;
}

/* In bytes. It is negative before the first instruction. */
static int64_t instruction_offset(struct address_space *space, const struct python_build *build,
                                  const struct code_header *code, const struct chain_frame *frame)
{
    const struct python_layout *at = &build->offsets;
    if (build->minor < 11)
        return (int64_t)(int32_t)frame->instruction * (build->minor == 10 ? CODE_UNIT : 1);
    uint64_t start = code->address + at->code_bytecode, copies;
    if (frame->bytecode_copy &&
        !(address_space_read(space, code->address + at->code_tlbc, &copies, sizeof copies) &&
          address_space_read(space, copies + at->tlbc_entries + frame->bytecode_copy * sizeof start, &start,
                             sizeof start)))
        return INT64_MIN;
    return (int64_t)(frame->instruction - start);
}

bool code_objects_name(struct code_objects *cache, struct runtime *runtime, const struct python_build *build,
                       const struct code_header *code, const struct chain_frame *frame, struct frame *named)
{
    enum { LONGEST_BYTECODE = 1 << 28 };
    const struct known_instruction *known =
        TABLE_FIND(&cache->instructions, {code->fingerprint, frame->instruction});
    if (known) {
        *named = known->frame;
        return true;
    }
    struct address_space *space = code_map_space(runtime->map);
    const struct known_code *facts = find_code(cache, space, build, code);
    int64_t offset = instruction_offset(space, build, code, frame);
    if (!facts || offset < -CODE_UNIT || offset > LONGEST_BYTECODE)
        return false;

    *named = (struct frame){code->address + build->offsets.code_bytecode + (uint64_t)MAX(offset, 0)};
    if (build->minor >= 11 && !frame->is_generator && offset < (int64_t)code->first_traceable * CODE_UNIT)
        return true;
    struct location location = facts->location;
    location.line = offset < 0 ? code->first_line
                               : line_table_find((struct cursor){facts->lines.items, facts->lines.count},
                                                 build->minor, code->first_line, (uint64_t)offset);
    named->site = runtime_site(runtime, &location, facts->is_system);
    TABLE_ROW(&cache->instructions, {code->fingerprint, frame->instruction})->frame = *named;
    return true;
}

void code_objects_free(struct code_objects *cache)
{
    forget_codes(cache);
    TABLE_FREE(&cache->instructions);
}
