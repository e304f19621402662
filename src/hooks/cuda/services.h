#pragma once

/* Gives the checks their table of driver functions. The driver is open. */
void cg_driver_services_start(void);
