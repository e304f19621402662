#pragma once

/* Starts a background thread that raises cg_event_tick about four times a second.
 * It ends when the program's own threads have. */
void cg_monitor_start(void);
