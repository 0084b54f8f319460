#include "resident/answers.h"

#include "core/support.h"
#include "loops/gathering.h"
#include "loops/lanes.h"
#include "loops/partials.h"
#include "loops/sifting.h"
#include "mpi/context.h"
#include "mpi/messages.h"

static const stayput_shared_loop sp_no_loop;

void sp_clear_answer(sp_loop_answer *answer, const stayput_shared_loop *plan) {
    answer->has_pieces = 0, answer->outcome = (sp_outcome){0};
    answer->reductions.count = answer->results.count = answer->changes.count = answer->output.count = 0;
    for (int k = 0; k < plan->lane_count; k++)
        answer->entries[k].count = 0, answer->sums[k] = (sp_running_sum){0};
}

static void sp_put_counted(sp_parcel *to, const sp_parcel *bytes) {
    SP_PUT(to, bytes->count), sp_put(to, bytes->at, bytes->count);
}

static void sp_append_counted(sp_parcel *to, const char **from) {
    size_t count;
    SP_TAKE(from, count);
    sp_put(to, sp_take(from, NULL, count), count);
}

static void sp_put_answer(sp_parcel *to, const sp_loop_answer *answer, const stayput_shared_loop *plan) {
    to->count = 0, SP_PUT(to, answer->outcome);
    for (int k = 0; k < plan->reduction_count; k++)
        sp_put(to, &answer->reductions.at[k], (size_t)plan->reductions[k].bytes);
    for (int k = 0; k < plan->lane_count; k++)
        if (sp_is_in_order(&plan->lanes[k]))
            SP_PUT(to, answer->sums[k]);
        else
            sp_put_counted(to, &answer->entries[k]);
    sp_put_counted(to, &answer->results), sp_put_counted(to, &answer->changes);
    if (plan->has_rare_paths)
        sp_put_counted(to, &answer->output);
}

/* `from` answers for the pieces that come next. */
static void sp_join_answer(sp_loop_answer *joined, const char *from, const sp_question_of_loop *loop) {
    const stayput_shared_loop *plan = loop->plan;
    const char *values = loop->before;
    sp_outcome next;
    SP_TAKE(&from, next);
    joined->outcome.owed |= next.owed;
    if (joined->outcome.has_stopped)
        return;
    joined->outcome.flags |= next.flags;
    joined->outcome.has_stopped = next.has_stopped;
    joined->outcome.nanoseconds += next.nanoseconds;
    joined->outcome.error = next.error ? next.error : joined->outcome.error;
    for (int k = 0; k < plan->reduction_count; k++) {
        sp_partial before = {{0}}, partial = {{0}};
        sp_take(&values, &before, (size_t)plan->reductions[k].bytes);
        sp_take(&from, &partial, (size_t)plan->reductions[k].bytes);
        if (joined->has_pieces)
            sp_join_partials(&plan->reductions[k], &before, &joined->reductions.at[k], &partial);
        else
            SP_APPEND(joined->reductions, partial);
    }
    for (int k = 0; k < plan->lane_count; k++) {
        uint64_t had_terms = joined->sums[k].has_terms;
        if (sp_is_in_order(&plan->lanes[k]))
            SP_TAKE(&from, joined->sums[k]), joined->sums[k].has_terms |= had_terms;
        else
            sp_append_counted(&joined->entries[k], &from);
    }
    sp_append_counted(&joined->results, &from), sp_append_counted(&joined->changes, &from);
    if (plan->has_rare_paths)
        sp_append_counted(&joined->output, &from);
    joined->has_pieces = 1;
}

static void sp_sift_answer(sp_loop_answer *answer, const stayput_shared_loop *plan) {
    sp_lane lanes[SP_LANES];
    for (int k = 0; k < plan->lane_count; k++)
        lanes[k].open = (stayput_buffer){.count = (long)answer->entries[k].count / plan->lanes[k].bytes,
                                         .at = answer->entries[k].at};
    for (int k = 0; k < plan->lane_count; k++) {
        if (plan->lanes[k].purpose != STAYPUT_LOWEST && plan->lanes[k].purpose != STAYPUT_HIGHEST)
            continue;
        sp_sift(&plan->lanes[k], &lanes[k], sp_followers_of(plan, k));
        for (int n = k + sp_followers_of(plan, k); n >= k; n--)
            answer->entries[n].count = (size_t)(lanes[k].open.count * plan->lanes[n].bytes);
    }
}

void sp_gather_answers(sp_loop_answer *joined, const sp_loop_order *order, const sp_loop_answer *one,
                       const sp_question_of_loop *loop) {
    static sp_parcel message;
    static const sp_question_of_loop roll_call = {&sp_no_loop, NULL, 0};
    loop = loop ? loop : &roll_call;
    sp_clear_answer(joined, loop->plan);
    /* Bit 0 is this rank, and bit k + 1 the child 2^k after it. */
    for (unsigned left = 2 * order->part->working + !!one; left;) {
        int next = loop->is_backward ? 31 - __builtin_clz(left) : __builtin_ctz(left);
        left &= ~(1U << next);
        if (next) {
            sp_receive_parcel(&message, sp_mpi.rank + (1 << (next - 1)), SP_TAG_RESULT);
            sp_count_volume((long)message.count);
        } else {
            sp_put_answer(&message, one, loop->plan);
        }
        sp_join_answer(joined, message.at, loop);
    }
    if (!sp_mpi.rank)
        return;
    joined->outcome.owed |= (char)sp_late.flags, sp_late.flags = 0;
    sp_sift_answer(joined, loop->plan);
    sp_put_answer(&message, joined, loop->plan);
    sp_post_parcel(&message, sp_parent_rank(), SP_TAG_RESULT);
    sp_complete_posted();
}
