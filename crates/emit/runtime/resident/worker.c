#include "resident/worker.h"

#include "resident/answers.h"
#include "resident/copies.h"
#include "resident/mirror.h"
#include "resident/orders.h"
#include "resident/regions.h"
#include "resident/tasks.h"

#include <errno.h>
#include <string.h>

/* The order names the addresses that rank 0 has. */
static void sp_answer_roll_call(const sp_loop_order *order) {
    static sp_loop_answer one, joined;
    sp_extent wanted;
    memcpy(&wanted, order->common, sizeof wanted);
    if (!sp_regions.count)
        sp_find_regions();
    one.outcome.error = sp_extend_stack(wanted.first) && sp_extend_heap(wanted.end) ? 0 : ENOMEM;
    sp_gather_answers(&joined, order, &one, NULL);
}

void sp_serve(void) {
    for (sp_loop_order order = {.purpose = SP_WORK}; order.purpose != SP_LEAVE;) {
        order = sp_receive_order();
        sp_apply_patches(order.patches, order.patches + order.patch_bytes);
        if (order.purpose == SP_COPY)
            sp_do_copies(&order.part->task);
        else if (order.purpose == SP_ROLL_CALL)
            sp_answer_roll_call(&order);
        else if (order.common_bytes && order.wants_answer)
            sp_perform(&order);
        else if (order.common_bytes)
            sp_late.flags |= sp_perform(&order)->outcome.flags;
    }
}
