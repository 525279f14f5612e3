/* Escapes, measures, interns and compares texts. */
#include "hstack/base/text.h"

#include "hstack/base/hash_index.h"
#include "hstack/base/vector.h"

#include <pthread.h>
#include <unistr.h>
#include <uniwidth.h>

static bool is_plain_ascii(char byte)
{
    return byte >= ' ' && byte <= '~';
}

static bool is_safe(ucs4_t letter)
{
    bool reorders_or_breaks =
        (letter >= 0x2028 && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
    bool is_noncharacter = letter == 0xfffe || letter == 0xffff;
    return letter >= 0xa0 && !reorders_or_breaks && !is_noncharacter;
}

/* The length of the text's first character if it is safe and not ASCII; else 0. */
static size_t safe_letter_length(const char *text)
{
    ucs4_t letter;
    int length = u8_strmbtouc(&letter, (const uint8_t *)text);
    return length > 0 && is_safe(letter) ? (size_t)length : 0;
}

void text_write(FILE *out, const char *text)
{
    while (*text) {
        size_t length = 0;
        while (is_plain_ascii(text[length]))
            length++;
        if (length == 0)
            length = safe_letter_length(text);

        if (length)
            fwrite(text, 1, length, out);
        else if (*text == '\n' || *text == '\t')
            fputs(*text == '\n' ? "\\n" : "\\t", out);
        else
            fprintf(out, "\\x%02x", (unsigned char)*text);
        text += MAX(length, 1);
    }
}

FILE *text_stream(char **text, size_t *length)
{
    FILE *out = open_memstream(text, length);
    if (!out)
        xmalloc_failed(BUFSIZ);
    return out;
}

char *text_escape(const char *text)
{
    char *escaped;
    size_t length;
    FILE *out = text_stream(&escaped, &length);
    text_write(out, text);
    fclose(out);
    return escaped;
}

/* wcwidth would need a locale's files. */
unsigned text_next_letter(const char **text)
{
    ucs4_t letter;
    int length = (unsigned char)**text < 0x80 ? 0 : u8_strmbtouc(&letter, (const uint8_t *)*text);
    int width = length > 0 ? uc_width(letter, "UTF-8") : 1;
    *text += MAX(length, 1);
    return width < 0 ? 1 : (unsigned)width;
}

unsigned text_width(const char *text)
{
    unsigned width = 0;
    while (*text)
        width += text_next_letter(&text);
    return width;
}

const char *text_fitting_end(const char *text, unsigned room)
{
    for (const char *next = text; *text; text = next) {
        unsigned width = text_next_letter(&next);
        if (width > room)
            break;
        room -= width;
    }
    return text;
}

struct interned_text {
    char *text;
    size_t length;
};

const char *text_intern_length(const char *text, size_t length)
{
    static VECTOR(struct interned_text) pool;
    static struct hash_index index;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    size_t number = HASH_INDEX_FIND(&index, hash_text(text, length), pool.count, known,
                                    pool.items[known].length == length &&
                                        memcmp(pool.items[known].text, text, length) == 0);
    if (number == pool.count)
        VECTOR_PUSH(&pool, (struct interned_text){xmemdup(text, length, length + 1), length});
    const char *interned = pool.items[number].text;
    pthread_mutex_unlock(&lock);
    return interned;
}

const char *text_intern(const char *text)
{
    return text ? text_intern_length(text, strlen(text)) : NULL;
}

bool text_lists(const char *list, const char *word)
{
    size_t length = word ? strlen(word) : 0;
    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
