/* The preloaded library's dlsym. It differs from libc's for two names alone. */
#pragma once

typedef void* dlsym_function(void* library, const char* name);

/* The dlsym that the program would have reached without us. */
dlsym_function* next_dlsym(void);

/* The function that is to answer this lookup. It is entered by a jump, so its caller is the program's own code. */
dlsym_function* choose_dlsym(void* library, const char* name);

/* Not strcmp, as a sanitizer calls dlsym before its own strcmp works. */
static inline int same_name(const char* one, const char* other) {
    for (; *one == *other; one++, other++) {
        if (*one == '\0') return 1;
    }
    return 0;
}
