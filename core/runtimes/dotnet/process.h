#pragma once

#include "runtimes/dotnet/clr.h"

/* Sends what the process is, and how its collector is set up. The heap must exist. */
void dotnet_send_process(clr_info info, int attached);
