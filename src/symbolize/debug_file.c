/* Tries the paths at which debug files are kept, in the target's root and in ours. */
#include "debug_file.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/cursor.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/os/target_root.h"
#include "hstack/symbolize/debug_info.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <lzma.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

struct file_search {
    const struct image *image;
    bool (*matches)(struct image *candidate, void *context);
    void *context;

    struct image *found;
    const char *rejected; /* interned: the first file that was there, and did not match */
};

struct debug_file_identity {
    struct build_id build_id;
    bool has_checksum;
    uint32_t checksum;
};

static bool is_same_file(const struct image *image, int fd)
{
    struct stat status;
    return image->fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == image->status.st_dev &&
           status.st_ino == image->status.st_ino;
}

static void try_file(struct file_search *search, int fd, const char *path)
{
    AUTO_CLOSE int guarded = fd;
    if (fd < 0 || is_same_file(search->image, fd))
        return;
    struct image *candidate = image_open(take_fd(&guarded));
    if (candidate && search->matches(candidate, search->context)) {
        search->found = candidate;
        return;
    }
    image_close(candidate);
    if (!search->rejected)
        search->rejected = text_intern(path);
}

PRINTF_LIKE(2) static void try_in_our_root(struct file_search *search, const char *format, ...)
{
    AUTO_FREE char *path = FORMATTED(format);
    if (!search->found)
        try_file(search, file_open_regular(AT_FDCWD, path), path);
}

/* In the target's root, and then in ours. */
PRINTF_LIKE(2) static void try_in_both_roots(struct file_search *search, const char *format, ...)
{
    AUTO_FREE char *path = FORMATTED(format);
    const struct target_root *root = search->image->module ? search->image->module->root : NULL;
    if (!search->found && root && root->fd >= 0)
        try_file(search, target_root_open(root, path), path);
    if (!search->found)
        try_file(search, target_root_open(NULL, path), path);
}

static struct debug_search options_of(const struct file_search *search)
{
    return search->image->search ? *search->image->search : (struct debug_search){0};
}

static const char *path_of(const struct image *image)
{
    return image->module ? image->module->path : "";
}

static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? xstrndup(path, slash - path) : xstrdup("");
}

static void try_build_id(struct file_search *search, const struct build_id *id)
{
    if (id->size < 2)
        return;
    struct build_id_text hex = build_id_format(id);
    struct debug_search options = options_of(search);
    VECTOR_FOR_EACH (folder, &options.folders) {
        try_in_our_root(search, "%s/.build-id/%.2s/%s.debug", *folder, hex.text, hex.text + 2);
        try_in_our_root(search, "%s/%.2s/%s.debug", *folder, hex.text, hex.text + 2);
        try_in_our_root(search, "%s/%s/debuginfo", *folder, hex.text);
    }
    try_in_both_roots(search, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
}

static void try_name_in_folders(struct file_search *search, const char *tree, const char *name)
{
    struct debug_search options = options_of(search);
    VECTOR_FOR_EACH (folder, &options.folders) {
        try_in_our_root(search, "%s/%s", *folder, basename(name));
        try_in_our_root(search, "%s%s/%s", *folder, tree, name);
    }
}

static void try_debuginfod(struct file_search *search, const struct build_id *id)
{
    if (!search->found && id->size && options_of(search).debuginfod)
        try_file(search, debuginfod_fetch(search->image->module, id), "from debuginfod");
}

static struct image *finish_search(const struct file_search *search)
{
    if (!search->found && search->rejected)
        module_report(search->image->module, "the debug file %s does not match, and is not used",
                      search->rejected);
    return search->found;
}

static bool has_identity(struct image *candidate, void *context)
{
    const struct debug_file_identity *wanted = context;
    if (wanted->build_id.size && candidate->build_id.size)
        return build_id_equal(&wanted->build_id, &candidate->build_id);
    size_t size;
    const char *bytes = wanted->has_checksum ? elf_rawfile(candidate->elf, &size) : NULL;
    return bytes && libdeflate_crc32(0, bytes, size) == wanted->checksum;
}

/* Returns the file name at the start of the section, and gives the bytes after its NUL. */
static const char *read_link(Elf *elf, const char *section_name, const uint8_t **rest, size_t *rest_size)
{
    GElf_Shdr header;
    Elf_Data *data = elf ? elf_rawdata(elf_find_section(elf, section_name, &header), NULL) : NULL;
    const uint8_t *end = data && data->d_buf ? memchr(data->d_buf, 0, data->d_size) : NULL;
    if (!end)
        return NULL;
    *rest = end + 1;
    *rest_size = data->d_size - (*rest - (const uint8_t *)data->d_buf);
    return data->d_buf;
}

struct image *debug_file_find(const struct image *image)
{
    struct debug_file_identity identity = {.build_id = image->build_id};
    struct file_search search = {image, has_identity, &identity};
    try_build_id(&search, &image->build_id);

    AUTO_FREE char *folder = folder_of(path_of(image));
    const uint8_t *rest;
    size_t rest_size;
    const char *link = read_link(image->elf, ".gnu_debuglink", &rest, &rest_size);
    if (link && rest_size >= sizeof identity.checksum) {
        identity.has_checksum = true;
        memcpy(&identity.checksum, rest + rest_size - sizeof identity.checksum, sizeof identity.checksum);
        try_name_in_folders(&search, folder, link);
        try_in_both_roots(&search, "%s/%s", folder, link);
        try_in_both_roots(&search, "%s/.debug/%s", folder, link);
        try_in_both_roots(&search, SYSTEM_FOLDER "%s/%s", folder, link);
    }
    if (image->build_id.size) {
        AUTO_FREE char *usual_name = text_format("%s.debug", basename(path_of(image)));
        try_name_in_folders(&search, folder, usual_name);
        try_name_in_folders(&search, folder, basename(path_of(image)));
        try_in_both_roots(&search, "%s/%s", folder, usual_name);
    }
    try_debuginfod(&search, &image->build_id);
    return finish_search(&search);
}

int debug_file_open_for_module(struct module *module, const struct debug_search *search)
{
    struct image absent = {.module = module, .search = search, .build_id = module->build_id, .fd = -1};
    struct image *found = debug_file_find(&absent);
    if (!found)
        return -1;
    int fd = fcntl(found->fd, F_DUPFD_CLOEXEC, 0);
    image_close(found);
    return fd;
}

/* Where the file really is, as we see it. A link from a build-id folder has been followed. */
static char *real_path_of(const struct image *image)
{
    AUTO_FREE char *link = text_format("/proc/self/fd/%d", image->fd);
    AUTO_FREE char *path = xcalloc(PATH_MAX + 1, 1);
    return readlink(link, path, PATH_MAX) > 0 ? TAKE(path) : xstrdup("");
}

static bool set_id(struct build_id *id, const uint8_t *bytes, size_t size)
{
    return size <= sizeof id->bytes && memcpy(id->bytes, bytes, id->size = size);
}

/* DWARF 5's .debug_sup has a checksum in both files. Returns the name in it, which is "" in the supplementary
 * file itself; or NULL. */
static const char *read_sup(Elf *elf, struct build_id *checksum)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    Elf_Scn *section = elf_find_section(elf, ".debug_sup", &header);
    if (gelf_getchdr(section, &compression) && compression.ch_size <= 2 * (size_t)PATH_MAX)
        elf_compress(section, 0, 0);
    Elf_Data *data = elf_getdata(section, NULL);
    struct cursor in = {data ? data->d_buf : NULL, data && data->d_buf ? data->d_size : 0};
    cursor_require(&in, cursor_number(&in, 2) == 5);
    cursor_bytes(&in, 1); /* is_supplementary */
    const char *name = cursor_text(&in);
    struct cursor bytes = cursor_block(&in);
    return !in.failed && set_id(checksum, bytes.at, bytes.left) ? name : NULL;
}

static bool is_supplementary_file(struct image *candidate, void *context)
{
    struct build_id checksum;
    const char *name = read_sup(candidate->elf, &checksum);
    const struct debug_file_identity *wanted = context;
    return (name && !name[0] && checksum.size && build_id_equal(&checksum, &wanted->build_id)) ||
           has_identity(candidate, context);
}

struct image *debug_file_find_supplementary(const struct image *image, const struct image *owner)
{
    const uint8_t *id;
    size_t id_size;
    struct debug_file_identity identity = {0};
    const char *link = read_link(owner->elf, ".gnu_debugaltlink", &id, &id_size);
    if (link ? !set_id(&identity.build_id, id, id_size) : !(link = read_sup(owner->elf, &identity.build_id)))
        return NULL;

    struct file_search search = {image, is_supplementary_file, &identity};
    AUTO_FREE char *real_path = real_path_of(owner);
    AUTO_FREE char *folder = link[0] == '/' ? xstrdup("") : folder_of(real_path);
    try_in_both_roots(&search, "%s%s%s", folder, link[0] == '/' ? "" : "/", link);
    try_build_id(&search, &identity.build_id);
    bool in_system = text_starts_with(link, SYSTEM_FOLDER "/");
    try_name_in_folders(&search, "", in_system ? link + strlen(SYSTEM_FOLDER "/") : link);
    try_debuginfod(&search, &identity.build_id);
    if (!finish_search(&search))
        module_report(image->module, "its shared debug file %s is missing; name its folder with --debug-dir",
                      link);
    return search.found;
}

struct image *debug_file_find_split(const struct image *image, const char *name, const char *build_folder,
                                    bool (*matches)(struct image *candidate, void *context), void *context)
{
    struct file_search search = {image, matches, context};
    AUTO_FREE char *folder = folder_of(path_of(image));
    if (name[0] == '/')
        try_in_both_roots(&search, "%s", name);
    else if (build_folder)
        try_in_both_roots(&search, "%s/%s", build_folder, name);
    try_in_both_roots(&search, "%s/%s", folder, name);
    try_in_both_roots(&search, "%s/%s", folder, basename(name));
    try_name_in_folders(&search, "", name);
    if (!finish_search(&search))
        module_report(image->module, "its split debug file %s is missing; name its folder with --debug-dir",
                      name);
    return search.found;
}

struct image *debug_file_find_package(const struct image *image,
                                      bool (*matches)(struct image *candidate, void *context), void *context)
{
    struct file_search search = {image, matches, context};
    AUTO_FREE char *folder = folder_of(path_of(image));
    const uint8_t *rest;
    size_t rest_size;
    const char *names[] = {basename(path_of(image)),
                           read_link(image->elf, ".gnu_debuglink", &rest, &rest_size)};
    for (size_t i = 0; i < ARRAY_SIZE(names) && names[i]; i++) {
        AUTO_FREE char *name = text_format("%s.dwp", names[i]);
        try_in_both_roots(&search, "%s/%s", folder, name);
        try_name_in_folders(&search, folder, name);
        try_in_both_roots(&search, "%s/.debug/%s", folder, name);
        try_in_both_roots(&search, SYSTEM_FOLDER "%s/%s", folder, name);
    }
    /* A saved target's file may have been found somewhere else, as by --exe. */
    AUTO_FREE char *real_path = real_path_of(image);
    if (real_path[0] == '/')
        try_in_our_root(&search, "%s.dwp", real_path);
    return finish_search(&search);
}

Elf *debug_file_embedded(const struct image *image, char **bytes)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_find_section(image->elf, ".gnu_debugdata", &header), NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!data || !data->d_buf || lzma_stream_decoder(&stream, UINT64_C(128) << 20, 0) != LZMA_OK)
        return NULL;
    stream.next_in = data->d_buf;
    stream.avail_in = data->d_size;
    lzma_ret result = LZMA_OK;
    for (size_t size = 8 * data->d_size; result == LZMA_OK && !elf_is_decompression_bomb(data->d_size, size);
         size *= 2) {
        *bytes = xrealloc(*bytes, size);
        stream.next_out = (uint8_t *)*bytes + stream.total_out;
        stream.avail_out = size - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    size_t size = stream.total_out;
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return elf_memory(*bytes, size);
    module_report(image->module, "its .gnu_debugdata section is damaged");
    return NULL;
}
