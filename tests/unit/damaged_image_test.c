/* Real programs with random bytes changed or their ends cut off. Every result is well formed,
 * and the sanitizers find nothing. HSTACK_ROUNDS makes a longer run of it. */
#include "hstack/base/cleanup.h"
#include "hstack/elf/relocation.h"
#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/dwarf_cache.h"
#include "hstack/symbolize/resolve.h"
#include "sample_image.h"

enum { ADDRESSES = 48 };

struct sample {
    const char *build;   /* writes $OUT */
    const char *section; /* the only one to damage, or NULL */
    int rounds;
    bool loses_sections; /* as a copy from memory does */
};

struct span {
    uint64_t start, size;
};

/* A section, or the headers. */
static struct span random_part(const struct image *image, const char *name)
{
    GElf_Ehdr file;
    GElf_Shdr section;
    gelf_getehdr(image->elf, &file);
    if (name && elf_find_section(image->elf, name, &section))
        return (struct span){section.sh_offset, random() % 2 ? section.sh_size : 128};
    /* Debug sections come last. */
    size_t index = file.e_shnum - 1 - random() % (random() % 2 ? 12 : file.e_shnum);
    gelf_getshdr(elf_getscn(image->elf, index), &section);
    if (random() % 8 == 0)
        return (struct span){file.e_shoff, file.e_shnum * file.e_shentsize};
    return section.sh_size && section.sh_type != SHT_NOBITS
               ? (struct span){section.sh_offset, section.sh_size}
               : (struct span){0, 512};
}

/* Returns whether it has a name. */
static bool inspect(struct module *module, uint64_t address)
{
    struct site site = {.address = address, .module = module};
    site_resolve(&site);
    AUTO_FREE struct location *locations = site.locations;
    assert_true(site.location_count > 0 && site.function_start <= address);
    for (size_t i = 0; i < site.location_count; i++) {
        assert_true(!locations[i].function || !strchr(locations[i].function, ' '));
        assert_int_equal(!locations[i].file, !locations[i].line);
    }

    struct symbol symbol;
    if (image_find_function(module->image, address, &symbol) ||
        image_find_variable(module->image, address, &symbol))
        assert_true(address - symbol.address < symbol.size);
    image_function_address(module->image, "main", &symbol.address);
    image_go_frame(module->image, address, &symbol.size, &(bool){false});
    image_go_switch(module->image, address, &symbol.size, &symbol);
    const struct pc_info *info = image_pc_info(module->image, address);
    if (info) {
        subprogram_read_calls(info->function);
        pc_info_is_past_prologue(info);
        frame_base_is_valid(info);
    }
    return locations[0].function;
}

static size_t count_names(const char *bytes, size_t size, struct span code)
{
    struct module module = {.path = "sample", .image = image_of(bytes, size)};
    size_t named = 0;
    if (module.image)
        module.image->module = &module;
    for (size_t i = 0; module.image && i < ADDRESSES; i++)
        named += inspect(&module, code.start + random() % code.size);
    image_close(module.image);
    return named;
}

static void survives(const struct sample *sample)
{
    size_t size;
    AUTO_FREE char *original = build(sample->build, &size);
    struct image *intact = image_of(original, size);
    GElf_Shdr text, plt;
    assert_non_null(elf_find_section(intact->elf, ".text", &text));
    uint64_t start =
        elf_find_section(intact->elf, ".plt", &plt) ? MIN(plt.sh_addr, text.sh_addr) : text.sh_addr;
    struct span code = {start, text.sh_addr + text.sh_size - start};
    if (sample->loses_sections) {
        ((Elf64_Ehdr *)original)->e_shoff = 0;
        ((Elf64_Ehdr *)original)->e_shnum = 0;
    }
    srandom(1);
    assert_true(count_names(original, size, code) > 0);

    const char *rounds = getenv("HSTACK_ROUNDS");
    for (long round = rounds ? strtol(rounds, NULL, 10) : sample->rounds; round > 0; round--) {
        srandom(round);
        AUTO_FREE char *bytes = xmemdup(original, size, size);
        struct span part = random_part(intact, sample->section);
        for (long changes = 1 + random() % 4 + part.size / 512; changes; changes--)
            bytes[part.start + random() % part.size] = (char)(random() % 4 ? random() : -(random() % 2));
        count_names(bytes, round % 32 ? size : random() % size, code);
    }
    image_close(intact);
}

static void damaged_dwarf_5(void **state)
{
    (void)state;
    survives(&(struct sample){"gcc -O2 -g tests/cases/moved_values.c -o $OUT", NULL, 1000});
}

static void damaged_cxx_without_an_index(void **state)
{
    (void)state;
    survives(&(struct sample){"clang++ -O0 -gdwarf-4 tests/cases/value_kinds.cpp -o $OUT", NULL, 500});
}

static void damaged_compressed_sections(void **state)
{
    (void)state;
    survives(&(struct sample){"gcc -O2 -g -gz tests/cases/tail_calls.c -o $OUT", NULL, 500});
}

static void damaged_supplementary_references(void **state)
{
    (void)state;
    survives(&(struct sample){"gcc -O2 -g tests/cases/moved_values.c -o $OUT && cp $OUT $OUT.twin &&"
                              "dwz -5 -m $OUT.sup $OUT $OUT.twin && rm $OUT.twin $OUT.sup",
                              NULL, 300});
}

/* The program is whole, and its package is damaged. */
static void damaged_package(void **state)
{
    char folder[] = "/tmp/hstack-package-XXXXXX";
    size_t size, package_size;
    (void)state;
    setenv("FOLDER", mkdtemp(folder), 1);
    AUTO_FREE char *program =
        build("gcc -O2 -gdwarf-4 -gsplit-dwarf -c tests/cases/moved_values.c -o $FOLDER/a.o &&"
              "gcc $FOLDER/a.o -o $OUT",
              &size);
    AUTO_FREE char *package = build("dwp -o $OUT $FOLDER/a.dwo && rm $FOLDER/a.*", &package_size);
    AUTO_FREE char *path = text_format("%s/sample", folder);
    AUTO_FREE char *package_path = text_format("%s.dwp", path);
    struct image *intact = image_of(package, package_size);
    size_t with_values = 0;
    const char *rounds = getenv("HSTACK_ROUNDS");
    for (long round = rounds ? strtol(rounds, NULL, 10) : 300; round >= 0; round--) {
        srandom(round);
        AUTO_FREE char *bytes = xmemdup(package, package_size, package_size);
        GElf_Shdr part;
        assert_non_null(
            elf_find_section(intact->elf, round % 2 ? ".debug_cu_index" : ".debug_str_offsets.dwo", &part));
        for (long changes = round ? 1 + random() % 4 : 0; changes; changes--)
            bytes[round % 4 ? part.sh_offset + random() % part.sh_size : random() % package_size] =
                (char)random();
        AUTO_CLOSE int fd = creat(package_path, 0600);
        assert_int_equal(write(fd, bytes, package_size), package_size);

        struct module module = {.path = path, .image = image_of(program, size)};
        uint64_t address;
        module.image->module = &module;
        assert_int_equal(image_function_address(module.image, "main", &address), NAME_FOUND);
        inspect(&module, address);
        with_values += image_pc_info(module.image, address) != NULL;
        image_close(module.image);
    }
    image_close(intact);
    assert_true(with_values > 0);
    assert_int_equal(unlink(package_path) || rmdir(folder), 0);
}

static void damaged_dynamic_symbols_without_sections(void **state)
{
    (void)state;
    survives(&(struct sample){"gcc -O2 -s -shared -fPIC tests/cases/tail_calls.c -o $OUT", NULL, 1000, true});
}

#define BUILD_GO \
    "GOCACHE=$OUT.cache GOPATH=$OUT.cache go build -ldflags '-s -w' -o $OUT.go tests/cases/go_spin.go" \
    " && mv $OUT.go $OUT && rm -r $OUT.cache"

static void damaged_go_table(void **state)
{
    (void)state;
    survives(&(struct sample){BUILD_GO, ".gopclntab", 150});
}

struct go_reading {
    size_t inlined_calls, lines;
    const char *problem;
};

static struct go_reading read_go(const char *bytes, size_t size)
{
    struct module module = {.path = "sample", .image = image_of(bytes, size)};
    struct go_reading reading = {0};
    GElf_Shdr text;
    module.image->module = &module;
    assert_non_null(elf_find_section(module.image->elf, ".text", &text));
    for (uint64_t offset = 0; offset < text.sh_size; offset += 101) {
        struct site site = {.address = text.sh_addr + offset, .module = &module};
        site_resolve(&site);
        reading.inlined_calls += site.location_count - 1;
        reading.lines += site.locations[0].line != 0;
        free(site.locations);
    }
    image_close(module.image);
    reading.problem = module.problem;
    return reading;
}

/* Go 1.27 added three words before `gofunc`, and kept the table's magic number. */
static void go_moduledata_that_has_grown_is_read_or_reported(void **state)
{
    size_t size, available;
    GElf_Shdr table;
    (void)state;
    AUTO_FREE char *bytes = build(BUILD_GO, &size);
    struct image *image = image_of(bytes, size);
    assert_non_null(elf_find_section(image->elf, ".gopclntab", &table));
    const char *module =
        (const char *)image_bytes(image, relocation_find_pointer(image, table.sh_addr, 0), &available);
    uint64_t *words = (uint64_t *)(bytes + (module - elf_rawfile(image->elf, NULL)));
    image_close(image);
    struct go_reading original = read_go(bytes, size);
    assert_true(original.inlined_calls > 100 && !original.problem);

    memmove(words + 38, words + 35, 20 * sizeof *words);
    struct go_reading grown = read_go(bytes, size);
    assert_true(grown.inlined_calls == original.inlined_calls && !grown.problem);

    /* An inlined function's line must not pass for its caller's. */
    memset(words + 35, 0, 30 * sizeof *words);
    struct go_reading unknown = read_go(bytes, size);
    assert_true(unknown.inlined_calls == 0 && unknown.lines < original.lines);
    assert_non_null(strstr(unknown.problem, "inlined calls"));

    bytes[table.sh_offset] = (char)0xf2;
    assert_non_null(strstr(read_go(bytes, size).problem, "table of functions"));
}

static void a_file_that_was_emptied_is_read_no_further(void **state)
{
    (void)state;
    size_t size;
    AUTO_FREE char *bytes = build("gcc -O2 -g tests/cases/tail_calls.c -o $OUT", &size);
    struct module module = {.path = "sample", .image = image_of(bytes, size)};
    module.image->module = &module;
    uint64_t address;
    assert_int_equal(image_function_address(module.image, "main", &address), NAME_FOUND);
    assert_true(inspect(&module, address));
    assert_int_equal(ftruncate(module.image->fd, 0), 0);
    assert_false(inspect(&module, address + 1));
    assert_non_null(strstr(module.problem, "overwritten"));
    image_close(module.image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_dwarf_5),
        cmocka_unit_test(damaged_cxx_without_an_index),
        cmocka_unit_test(damaged_compressed_sections),
        cmocka_unit_test(damaged_supplementary_references),
        cmocka_unit_test(damaged_package),
        cmocka_unit_test(damaged_dynamic_symbols_without_sections),
        cmocka_unit_test(damaged_go_table),
        cmocka_unit_test(go_moduledata_that_has_grown_is_read_or_reported),
        cmocka_unit_test(a_file_that_was_emptied_is_read_no_further),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
