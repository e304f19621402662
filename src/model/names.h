/* Names that the program gave to blocks. They matter only to reports, so they lie apart. */
#pragma once

#include "memory/block.h"

/* `site` is where the program asked for the block, if the block's own site does not show that. */
void cg_name_block(const struct cg_block *block, const char *name, cg_site site);

/* Fills in the name of this very block, if it has one. */
void cg_name_apply(struct cg_block *block);
