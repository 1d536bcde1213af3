/* How `gctap heap` asks a probe for a dump. It makes a private folder with two empty files, and has the tracing gctap
 * put the folder's number in a word of the ring. The probe creates nothing, so a request that has been given up leaves
 * nothing behind. */
#pragma once

#include "ring/dump_word.h"

#define DUMP_FOLDER_FORMAT "/tmp/.gctap-heap-%016llx"
#define DUMP_FILE "dump"
/* The probe adds a line to this as it starts, and another as it ends: DUMP_DONE, or why it failed. */
#define DUMP_STATUS_FILE "status"
#define DUMP_STARTED "started"
#define DUMP_DONE "done"
