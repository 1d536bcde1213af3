#pragma once

/* Takes and returns a JavaVMInitArgs. In a trial of `gctap tune`, the result has the tried flags at its end, where they
 * win. Otherwise it is `given`. */
void* jvm_trial_arguments(void* given, int is_openj9);

/* If the JDK's launcher itself acts on this option, the prefix by which it knows it; otherwise NULL. */
const char* hotspot_launcher_option(const char* option);
