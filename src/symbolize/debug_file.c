#include "debug_file.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/os/target_root.h"
#include "hstack/symbolize/debug_info.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <lzma.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

struct hunt {
    const struct image *image;
    bool (*matches)(struct image *candidate, void *context);
    void *context;

    struct image *found;
    const char *rejected; /* interned: the first file that was there, and did not match */
};

struct identity {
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

static void consider(struct hunt *hunt, int fd, const char *path)
{
    AUTO_CLOSE int guarded = fd;
    if (fd < 0 || is_same_file(hunt->image, fd))
        return;
    struct image *candidate = image_open(take_fd(&guarded));
    if (candidate && hunt->matches(candidate, hunt->context)) {
        hunt->found = candidate;
        return;
    }
    image_close(candidate);
    if (!hunt->rejected)
        hunt->rejected = text_intern(path);
}

PRINTF_LIKE(2) static void try_ours(struct hunt *hunt, const char *format, ...)
{
    AUTO_FREE char *path = FORMATTED(format);
    if (!hunt->found)
        consider(hunt, file_open_regular(AT_FDCWD, path), path);
}

/* In the target's root, and then in ours. */
PRINTF_LIKE(2) static void try_both(struct hunt *hunt, const char *format, ...)
{
    AUTO_FREE char *path = FORMATTED(format);
    const struct target_root *root = hunt->image->module ? hunt->image->module->root : NULL;
    if (!hunt->found && root && root->fd >= 0)
        consider(hunt, target_root_open(root, path), path);
    if (!hunt->found)
        consider(hunt, target_root_open(NULL, path), path);
}

static struct debug_search search_of(const struct hunt *hunt)
{
    return hunt->image->search ? *hunt->image->search : (struct debug_search){0};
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

static void try_build_id(struct hunt *hunt, const struct build_id *id)
{
    if (id->size < 2)
        return;
    struct build_id_text hex = build_id_format(id);
    struct debug_search search = search_of(hunt);
    VECTOR_FOR_EACH (folder, &search.folders) {
        try_ours(hunt, "%s/.build-id/%.2s/%s.debug", *folder, hex.text, hex.text + 2);
        try_ours(hunt, "%s/%.2s/%s.debug", *folder, hex.text, hex.text + 2);
        try_ours(hunt, "%s/%s/debuginfo", *folder, hex.text);
    }
    try_both(hunt, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
}

static void try_name_in_folders(struct hunt *hunt, const char *tree, const char *name)
{
    struct debug_search search = search_of(hunt);
    VECTOR_FOR_EACH (folder, &search.folders) {
        try_ours(hunt, "%s/%s", *folder, basename(name));
        try_ours(hunt, "%s%s/%s", *folder, tree, name);
    }
}

static void try_servers(struct hunt *hunt, const struct build_id *id)
{
    if (!hunt->found && id->size && search_of(hunt).debuginfod)
        consider(hunt, debuginfod_fetch(hunt->image->module, id), "from debuginfod");
}

static struct image *conclude(const struct hunt *hunt)
{
    if (!hunt->found && hunt->rejected)
        module_report(hunt->image->module, "the debug file %s does not match, and is not used",
                      hunt->rejected);
    return hunt->found;
}

static bool has_identity(struct image *candidate, void *context)
{
    const struct identity *wanted = context;
    if (wanted->build_id.size && candidate->build_id.size)
        return build_id_equal(&wanted->build_id, &candidate->build_id);
    size_t size;
    const char *bytes = wanted->has_checksum ? elf_rawfile(candidate->elf, &size) : NULL;
    return bytes && libdeflate_crc32(0, bytes, size) == wanted->checksum;
}

/* A section that starts with a file's name. Gives that, and the bytes after its NUL. */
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
    struct identity identity = {.build_id = image->build_id};
    struct hunt hunt = {image, has_identity, &identity};
    try_build_id(&hunt, &image->build_id);

    AUTO_FREE char *folder = folder_of(path_of(image));
    const uint8_t *rest;
    size_t rest_size;
    const char *link = read_link(image->elf, ".gnu_debuglink", &rest, &rest_size);
    if (link && rest_size >= sizeof identity.checksum) {
        identity.has_checksum = true;
        memcpy(&identity.checksum, rest + rest_size - sizeof identity.checksum, sizeof identity.checksum);
        try_name_in_folders(&hunt, folder, link);
        try_both(&hunt, "%s/%s", folder, link);
        try_both(&hunt, "%s/.debug/%s", folder, link);
        try_both(&hunt, SYSTEM_FOLDER "%s/%s", folder, link);
    }
    if (image->build_id.size) {
        AUTO_FREE char *usual_name = text_format("%s.debug", basename(path_of(image)));
        try_name_in_folders(&hunt, folder, usual_name);
        try_name_in_folders(&hunt, folder, basename(path_of(image)));
        try_both(&hunt, "%s/%s", folder, usual_name);
    }
    try_servers(&hunt, &image->build_id);
    return conclude(&hunt);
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
static char *real_folder_of(const struct image *image)
{
    AUTO_FREE char *link = text_format("/proc/self/fd/%d", image->fd);
    AUTO_FREE char *path = xcalloc(PATH_MAX + 1, 1);
    return readlink(link, path, PATH_MAX) > 0 ? folder_of(path) : xstrdup("");
}

struct image *debug_file_find_shared(const struct image *image, const struct image *owner)
{
    const uint8_t *id;
    size_t id_size;
    struct identity identity = {0};
    const char *link = read_link(owner->elf, ".gnu_debugaltlink", &id, &id_size);
    if (!link || id_size > sizeof identity.build_id.bytes)
        return NULL;
    memcpy(identity.build_id.bytes, id, identity.build_id.size = id_size);

    struct hunt hunt = {image, has_identity, &identity};
    AUTO_FREE char *folder = link[0] == '/' ? xstrdup("") : real_folder_of(owner);
    try_both(&hunt, "%s%s%s", folder, link[0] == '/' ? "" : "/", link);
    try_build_id(&hunt, &identity.build_id);
    bool in_system = text_starts_with(link, SYSTEM_FOLDER "/");
    try_name_in_folders(&hunt, "", in_system ? link + strlen(SYSTEM_FOLDER "/") : link);
    try_servers(&hunt, &identity.build_id);
    if (!conclude(&hunt))
        module_report(image->module, "its shared debug file %s is missing; --debug-dir tells where it is",
                      link);
    return hunt.found;
}

struct image *debug_file_find_split(const struct image *image, const char *name, const char *build_folder,
                                    bool (*matches)(struct image *candidate, void *context), void *context)
{
    struct hunt hunt = {image, matches, context};
    AUTO_FREE char *folder = folder_of(path_of(image));
    if (name[0] == '/')
        try_both(&hunt, "%s", name);
    else if (build_folder)
        try_both(&hunt, "%s/%s", build_folder, name);
    try_both(&hunt, "%s/%s", folder, name);
    try_both(&hunt, "%s/%s", folder, basename(name));
    try_name_in_folders(&hunt, "", name);
    if (!conclude(&hunt))
        module_report(image->module, "its split debug file %s is missing; --debug-dir tells where it is",
                      name);
    return hunt.found;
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
    for (size_t size = 8 * data->d_size; result == LZMA_OK && !is_inflation_bomb(data->d_size, size);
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
