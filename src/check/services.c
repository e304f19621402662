#include "check/services.h"

const struct cg_services *cg_services;
