#pragma once

/* Writes a note for each thread that has been inside one CUDA call for hang_seconds. For one
 * thread to call, a few times a second. */
void cg_hang_look(void);
