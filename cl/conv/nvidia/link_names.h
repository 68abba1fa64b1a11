// A chain holds a layer's file once for each link, so there every name takes the link's number.
#include "conv/nvidia/mma.h"

#define Operands JOIN(Operands_, LINK)
#define Sources JOIN(Sources_, LINK)
#define find_cells JOIN(find_cells_, LINK)
#define fetch_weights JOIN(fetch_weights_, LINK)
#define fetch_values JOIN(fetch_values_, LINK)
#define place_of JOIN(place_of_, LINK)
#define apply_prologue JOIN(apply_prologue_, LINK)
#define multiply JOIN(multiply_, LINK)
#define add_up JOIN(add_up_, LINK)
#define count_blocks JOIN(count_blocks_, LINK)
#define run_block JOIN(run_block_, LINK)
#define result_at JOIN(result_at_, LINK)
