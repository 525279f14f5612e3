/* Disassembles the function around an address. */
#include "listing.h"

#include "hstack/arch/disassembler.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/resolve.h"

#include <ctype.h>

/* The largest functions in use, the main loops of interpreters, have a few hundred kilobytes. */
enum { SIZE_LIMIT = 4 << 20 };

/* The function that a direct call or jump enters; or NULL. */
static const char *name_of_target(const struct disassembler *disassembler, struct image *image)
{
    const char *operand = disassembler->instruction->op_str;
    operand += *operand == '#';
    bool branches =
        disassembler_in_group(disassembler, CS_GRP_CALL) || disassembler_in_group(disassembler, CS_GRP_JUMP);
    char *end;
    uint64_t target = strtoull(operand, &end, 0);
    struct symbol symbol;
    if (!branches || !isdigit((unsigned char)*operand) || *end ||
        !image_find_function(image, target, &symbol))
        return NULL;
    return symbol.address == target ? symbol_display_name(symbol.name) : NULL;
}

static const char *text_of(const struct disassembler *disassembler, struct image *image)
{
    const cs_insn *decoded = disassembler->instruction;
    const char *target = name_of_target(disassembler, image);
    if (!*decoded->op_str)
        return text_intern(decoded->mnemonic);
    AUTO_FREE char *text = target ? text_format("%-7s %s <%s>", decoded->mnemonic, decoded->op_str, target)
                                  : text_format("%-7s %s", decoded->mnemonic, decoded->op_str);
    return text_intern(text);
}

static void decode(struct listing *listing, struct disassembler *disassembler, struct image *image,
                   unsigned machine, const uint8_t *code, uint64_t start)
{
    for (uint64_t address = start; address < listing->end;) {
        struct listed_instruction listed = {address};
        if (disassembler_decode(disassembler, code + (address - start), listing->end - address, address)) {
            listed.size = disassembler->instruction->size;
            listed.text = text_of(disassembler, image);
        } else if (machine == EM_AARCH64) {
            listed.size = 4;
            listed.text = "(unknown)";
        } else {
            /* Where the next x86 instruction begins would be a guess. */
            listing->problem =
                "Capstone does not know one of the instructions, so those after it are left out.";
            return;
        }
        VECTOR_PUSH(&listing->instructions, listed);
        address += listed.size;
    }
}

static const char *find_code(const struct site *site, uint64_t *start, uint64_t *end, const uint8_t **code)
{
    struct image *image = site->module->image;
    if (site->module->kind != MODULE_FILE)
        return "This code lies in no file, so its instructions are not shown.";
    if (!image)
        return "The binary is not at hand, so instructions are not shown. --exe or --sysroot can name it.";
    if (!image_is_intact(image))
        return "The binary has been overwritten, so instructions are not shown.";
    if (!image_function_bounds(image, site->address, start, end) || *end <= site->address ||
        *end - *start > SIZE_LIMIT)
        return "The bounds of the function are unknown, so instructions are not shown.";
    size_t size = 0;
    *code = image_bytes(image, *start, &size);
    return *code && size >= *end - *start
               ? NULL
               : "The file holds no code for this function. --exe can name the binary.";
}

struct listing listing_around(const struct site *site)
{
    struct listing listing = {0};
    uint64_t start = 0, end = 0;
    const uint8_t *code = NULL;
    listing.problem = find_code(site, &start, &end, &code);
    if (listing.problem)
        return listing;

    struct image *image = site->module->image;
    GElf_Ehdr header = {0};
    gelf_getehdr(image->elf, &header);
    struct disassembler disassembler;
    struct error *error = disassembler_open(&disassembler, header.e_machine);
    listing.end = end;
    if (error) {
        error = error_wrap(error, "Instructions are not shown");
        listing.problem = text_intern(error->message);
        error_free(error);
        return listing;
    }
    decode(&listing, &disassembler, image, header.e_machine, code, start);
    disassembler_close(&disassembler);
    return listing;
}

void listing_free(struct listing *listing)
{
    VECTOR_FREE(&listing->instructions);
}
