/* Keeps cuguard's handler on the fatal signals, while the program sees and runs its own. */
#pragma once

void cg_signals_start(void);
