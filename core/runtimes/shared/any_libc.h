/* Lets a probe that calls the dynamic loader's functions load with any glibc from 2.17, and with musl.
 *
 * glibc 2.34 moved them from libdl to libc. A reference with a version also names the library that must hold it, and an
 * older loader stops the program if that one does not. So these references have no version. They are weak because,
 * before 2.34, only some programs load libdl: every runtime does. */
#pragma once

#include <dlfcn.h>

#pragma weak dladdr
#pragma weak dladdr1
#pragma weak dlclose
#pragma weak dlerror
#pragma weak dlopen
#pragma weak dlsym
__asm__(
    ".symver dladdr,dladdr@; .symver dladdr1,dladdr1@; .symver dlclose,dlclose@;"
    ".symver dlerror,dlerror@; .symver dlopen,dlopen@; .symver dlsym,dlsym@");
