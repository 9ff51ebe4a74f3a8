#include "base/words.h"

#include <string.h>

static int fold(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool starts_with(const char *text, const char *prefix, size_t length)
{
    size_t i = 0;
    while (i < length && text[i] && fold(text[i]) == fold(prefix[i]))
        i++;
    return i == length;
}

int words_find(const char *words, const char *text, size_t length)
{
    for (int index = 0; *words; index++) {
        size_t word_length = strcspn(words, ",");
        if (word_length == length && starts_with(words, text, length))
            return index;
        words += word_length;
        words += strspn(words, ", ");
    }
    return -1;
}

int words_count(const char *words)
{
    int count = 1;
    for (; *words; words++)
        count += *words == ',';
    return count;
}

bool text_contains(const char *text, const char *part)
{
    for (; *text; text++)
        if (starts_with(text, part, strlen(part)))
            return true;
    return false;
}
