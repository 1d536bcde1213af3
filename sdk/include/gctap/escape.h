/* Keeps users' text, thread names above all, from being read as markup or as terminal commands. */
#ifndef GCTAP_ESCAPE_H
#define GCTAP_ESCAPE_H

#include <stdio.h>
#include <string.h>

enum {
    GCTAP_FOR_TERMINAL = 1, /* control characters become \xNN */
    GCTAP_FOR_JSON = 2,     /* the inside of a string, safe in an HTML script element too */
    GCTAP_FOR_XML = 3,      /* an attribute's value or an element's text, in XML or HTML */
};

/* The longest that one byte can become, without the NUL. */
enum { GCTAP_ESCAPE_GROWTH = 6 };

/* Writes the escape of one character below U+00A0; returns 0 if it needs none. */
static inline int gctap_escape_character(int style, unsigned code, char piece[8]) {
    const int control = code < 0x20 || code >= 0x7f;
    if (style == GCTAP_FOR_JSON) {
        if (code == '"' || code == '\\') return snprintf(piece, 8, "\\%c", (char)code);
        return control || code == '<' ? snprintf(piece, 8, "\\u%04x", code & 0xffU) : 0;
    }
    if (style == GCTAP_FOR_XML) {
        const int markup = code == '<' || code == '>' || code == '&' || code == '"' || code == '\'';
        if (markup || code == '\t' || code == '\n' || code == '\r') return snprintf(piece, 8, "&#%u;", code);
    }
    return control ? snprintf(piece, 8, "\\x%02x", code & 0xffU) : 0;
}

/* Escapes `size` bytes of UTF-8 into `out`, which must hold GCTAP_ESCAPE_GROWTH * size + 1 bytes.
 * Returns the length written, without the NUL. */
static inline size_t gctap_escape(int style, const char* text, size_t size, char* out) {
    const unsigned char* bytes = (const unsigned char*)text;
    size_t length = 0;
    for (size_t at = 0; at < size; at++) {
        unsigned code = bytes[at];
        char piece[8];
        int escaped = 0;
        if (code == 0xc2 && at + 1 < size && bytes[at + 1] < 0xa0) {
            /* U+0080 to U+009F, which terminals obey. */
            escaped = gctap_escape_character(style, bytes[++at], piece);
        } else if (style == GCTAP_FOR_XML && code == 0xef && at + 2 < size && bytes[at + 1] == 0xbf &&
                   bytes[at + 2] >= 0xbe) {
            /* XML has no way to write U+FFFE and U+FFFF. */
            escaped = snprintf(piece, sizeof piece, "\xef\xbf\xbd");
            at += 2;
        } else if (code < 0x80) {
            escaped = gctap_escape_character(style, code, piece);
        }
        if (escaped > 0) {
            memcpy(out + length, piece, (size_t)escaped);
            length += (size_t)escaped;
        } else {
            out[length++] = (char)code;
        }
    }
    out[length] = '\0';
    return length;
}

#endif
