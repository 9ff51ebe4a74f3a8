#include "translate.h"

#include <ctype.h>
#include <string.h>

typedef enum {
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_MARK,
    TOKEN_END
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *start;
    int length;
    bool at_file_scope; /* outside all brackets and preprocessor lines */
} Token;

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static Token scan_token(const char *start)
{
    const char *end = start + 1;
    TokenKind kind = TOKEN_MARK;
    if (isdigit((unsigned char)*start) || (*start == '.' && isdigit((unsigned char)*end))) {
        kind = TOKEN_NUMBER;
        bool hexadecimal = *end == 'x';
        while (is_name_character(*end) || *end == '.' ||
               ((*end == '-' || *end == '+') && !hexadecimal && tolower(end[-1]) == 'e'))
            end++;
    } else if (is_name_character(*start)) {
        kind = TOKEN_NAME;
        while (is_name_character(*end))
            end++;
    } else if (*start == '"') {
        end += strcspn(end, "\"\n");
        end += *end == '"';
    }
    return (Token){kind, start, (int)(end - start), false};
}

/* The list ends in three TOKEN_ENDs, so that looking ahead is safe. */
static const Token *tokenize(const char *code)
{
    Token *tokens = allocate_zeroed((strlen(code) + 3) * sizeof *tokens);
    Token *token = tokens;
    const char *next = code;
    int depth = 0;
    bool in_preprocessor_line = false;
    while (*next) {
        if (isspace((unsigned char)*next)) {
            if (*next == '\n' && (next == code || next[-1] != '\\'))
                in_preprocessor_line = false;
            next++;
            continue;
        }
        in_preprocessor_line |= *next == '#';
        *token = scan_token(next);
        token->at_file_scope = depth == 0 && !in_preprocessor_line;
        if (!in_preprocessor_line)
            depth += (*next == '{' || *next == '(') - (*next == '}' || *next == ')');
        next += token++->length;
    }
    for (int i = 0; i < 3; i++)
        token[i] = (Token){TOKEN_END, next, 0, false};
    return tokens;
}

static bool spells(const Token *token, const char *text, size_t length)
{
    return (size_t)token->length == length && strncmp(token->start, text, length) == 0;
}

static bool is(const Token *token, const char *text)
{
    return spells(token, text, strlen(text));
}

static bool begins_function(const Token *token)
{
    return token->at_file_scope && token->kind == TOKEN_NAME && token[1].kind == TOKEN_NAME &&
           is(token + 2, "(");
}

static bool names_function(const Token *tokens, const Token *name)
{
    for (const Token *token = tokens; token->kind != TOKEN_END; token++)
        if (begins_function(token) && spells(token + 1, name->start, (size_t)name->length))
            return true;
    return false;
}

static bool is_plain_floating_literal(const Token *token)
{
    size_t length = (size_t)token->length;
    return token->kind == TOKEN_NUMBER && strspn(token->start, "0123456789.eE+-") >= length &&
           strspn(token->start, "0123456789") < length;
}

void translate(Text *out, const char *code, Language language)
{
    static const char *const literal_endings[] = {
        [LANGUAGE_GLSL_FLOAT] = "", [LANGUAGE_GLSL_DOUBLE] = "LF", [LANGUAGE_OPENCL] = ")"};
    const Token *tokens = tokenize(code);
    bool opencl = language == LANGUAGE_OPENCL;
    const char *copied = code;
    for (const Token *token = tokens; token->kind != TOKEN_END; token++) {
        text_add(out, copied, (size_t)(token->start - copied));
        copied = token->start + token->length;
        if (opencl && begins_function(token))
            text_print(out, "FUNCTION ");
        if (opencl && token->at_file_scope && is(token, "struct"))
            text_print(out, "typedef struct %.*s %.*s; ", token[1].length, token[1].start,
                       token[1].length, token[1].start);

        bool literal = is_plain_floating_literal(token);
        text_print(out, "%s%.*s%s", literal && opencl ? "REAL(" : "", token->length, token->start,
                   literal ? literal_endings[language] : "");

        if (opencl && token > tokens && is(token, "(") && names_function(tokens, token - 1))
            text_print(out, "%s%s", token->at_file_scope ? "CONTEXT_PARAMETERS" : "CONTEXT",
                       is(token + 1, ")") ? "" : ", ");
    }
    text_print(out, "%s", copied);
}
