/* Reads the headers of code objects in batches, as it is done while a thread is held. */
#include "code_header.h"

enum { BATCH = 64, LARGEST_CODE_HEADER = 256, LARGEST_PART_HEADER = 64, HASHED_BYTES = 64 };

enum { WORD = sizeof(uint64_t), INT = sizeof(uint32_t) };

/* An offset of 0 is that of a field which this version lacks. */
static uint64_t field(const uint8_t *bytes, uint32_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes + offset, offset ? size : 0);
    return value;
}

static bool read_fields(const struct python_layout *at, struct heap_source source,
                        struct code_header *headers, size_t count)
{
    uint8_t bytes[BATCH][LARGEST_CODE_HEADER];
    struct iovec local[BATCH], remote[BATCH];
    size_t size =
        sizeof(uint64_t) + MAX(MAX(at->code_name, at->code_file), MAX(at->code_lines, at->code_first_line));
    size = MAX(size,
               MAX(at->code_first_traceable, MAX(at->code_constants, at->code_version)) + sizeof(uint64_t));
    for (size_t i = 0; i < count; i++) {
        local[i] = (struct iovec){bytes[i], size};
        remote[i] = (struct iovec){(void *)headers[i].address, size};
    }
    if (size > LARGEST_CODE_HEADER || !heap_read_parts(source, local, remote, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        headers[i] = (struct code_header){
            .address = headers[i].address,
            .type = field(bytes[i], at->object_type, WORD),
            .parts = {field(bytes[i], at->code_name, WORD), field(bytes[i], at->code_file, WORD),
                      field(bytes[i], at->code_lines, WORD)},
            .first_line = (uint32_t)field(bytes[i], at->code_first_line, INT),
            .first_traceable = (uint32_t)field(bytes[i], at->code_first_traceable, INT),
            .constants = field(bytes[i], at->code_constants, WORD),
            .version = field(bytes[i], at->code_version, INT)};
        headers[i].fingerprint = hash_words(&headers[i], sizeof *headers);
    }
    return true;
}

static uint32_t data_offset(const struct python_layout *at, size_t part)
{
    return part == CODE_LINES ? at->bytes_data : at->str_ascii_data;
}

/* A string that is not ASCII has other fields there, which can change. */
static uint64_t hash_part(const struct python_layout *at, size_t part, const struct iovec *copy)
{
    enum { ASCII_BIT = 4 };
    const uint8_t *bytes = copy->iov_base;
    uint64_t length = field(bytes, at->object_size, sizeof length);
    uint32_t start = data_offset(at, part);
    if (part != CODE_LINES &&
        !(field(bytes, at->str_state, sizeof(uint32_t)) >> (at->str_kind_shift + ASCII_BIT) & 1))
        return length;
    return hash_mix(length, hash_text((const char *)bytes + start, MIN(length, copy->iov_len - start)));
}

static bool hash_parts(const struct python_layout *at, struct heap_source source, struct code_header *headers,
                       size_t count)
{
    uint8_t bytes[MOST_HASHED_CODES * CODE_PARTS][LARGEST_PART_HEADER + HASHED_BYTES];
    struct iovec local[MOST_HASHED_CODES * CODE_PARTS] = {0}, remote[MOST_HASHED_CODES * CODE_PARTS] = {0};
    for (size_t i = 0; i < count * CODE_PARTS; i++) {
        /* The next page may not be mapped. */
        uint64_t address = headers[i / CODE_PARTS].parts[i % CODE_PARTS],
                 start = data_offset(at, i % CODE_PARTS);
        size_t size = start + MIN(HASHED_BYTES, CACHED_PAGE_SIZE - (address + start) % CACHED_PAGE_SIZE);
        local[i] = (struct iovec){bytes[i], size};
        remote[i] = (struct iovec){(void *)address, size};
    }
    if (!heap_read_parts(source, local, remote, count * CODE_PARTS))
        return false;
    for (size_t i = 0; i < count * CODE_PARTS; i++) {
        struct code_header *header = &headers[i / CODE_PARTS];
        header->has_hashed_parts = true;
        header->fingerprint =
            hash_mix(hash_words(header, sizeof *header), hash_part(at, i % CODE_PARTS, &local[i]));
    }
    return true;
}

bool code_headers_read(const struct python_build *build, struct heap_source source,
                       struct code_header *headers, size_t count, size_t hashed)
{
    for (size_t done = 0; done < count; done += BATCH)
        if (!read_fields(&build->offsets, source, headers + done, MIN(BATCH, count - done)))
            return false;
    hashed = build->offsets.code_version ? 0 : MIN(MIN(hashed, count), MOST_HASHED_CODES);
    return !hashed || hash_parts(&build->offsets, source, headers, hashed);
}
