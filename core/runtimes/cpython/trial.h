#pragma once

/* In a trial of `gctap tune`, runs the tried code, or ends the process if that fails. Otherwise it does nothing. */
void cpython_run_trial(void);
