#include "loops/verdicts.h"

#include "core/context.h"
#include "core/machine.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/coverage.h"
#include "loops/dependences.h"
#include "loops/lanes.h"
#include "loops/ranges.h"
#include "loops/steps.h"
#include "loops/writes.h"
#include "policy/autotuning.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* In cycles: the least work of a shared call, of a chunk where there are many, of what a thread claims at a time, and of
 * a call in which threads help each other. */
#define SP_LEAST_SHARED_WORK 1.2e4
#define SP_CHUNK_WORK 1e4
#define SP_CLAIM_WORK 6e4
#define SP_LEAST_WORK_TO_HELP 3e5
/* In nanoseconds, once the calls have been timed. */
#define SP_SHORTEST_CALL_TO_HELP 150000

static void sp_forget_verdict(sp_verdict *verdict, int scratch_count) {
    for (int k = 0; k < scratch_count; k++)
        free(verdict->copies[k].stretches);
    if (verdict->placements)
        sp_forget_placements_of(verdict->placements);
    sp_forget_owners(verdict->appending->owners);
    free(verdict->appending->starts), free(verdict->read.readings), free(verdict);
}

static void sp_forget_verdicts(sp_site *site, int scratch_count) {
    for (int k = 0; k < SP_BUCKETS; k++)
        for (sp_verdict *verdict; (verdict = site->buckets[k]); sp_forget_verdict(verdict, scratch_count))
            site->buckets[k] = verdict->next;
    site->count = site->bytes = 0;
}

static void sp_forget_sites(void *value) {
    sp_sites *sites = value;
    for (int k = 0; k < sites->count; k++)
        if (sites->at[k]) {
            sp_forget_verdicts(sites->at[k], sites->at[k]->inspector.scratch_count);
            free(sites->at[k]->inspector.memos), free(sites->at[k]->inspector.readings), free(sites->at[k]);
        }
    free(sites->at);
    *sites = (sp_sites){NULL, 0};
    sp_forget_slots();
    sp_autotuner.timed = NULL, sp_autotuner.depth = 0;
}

static pthread_key_t sp_sites_key;
static int sp_has_sites_key;

static void sp_make_sites_key(void) { sp_has_sites_key = !pthread_key_create(&sp_sites_key, sp_forget_sites); }

/* A thread may end after the library that holds this code has been unloaded. */
__attribute__((destructor)) static void sp_delete_sites_key(void) {
    if (sp_has_sites_key)
        pthread_key_delete(sp_sites_key);
    sp_has_sites_key = 0;
}

sp_site *sp_make_site(const stayput_shared_loop *plan) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sp_sites *sites = &sp_thread_sites;
    if (plan->number >= sites->count) {
        int count = 2 * plan->number + 8;
        sp_site **more = realloc(sites->at, (size_t)count * sizeof *more);
        if (!more)
            return NULL;
        memset(more + sites->count, 0, (size_t)(count - sites->count) * sizeof *more);
        *sites = (sp_sites){more, count};
        if (!pthread_once(&once, sp_make_sites_key) && sp_has_sites_key)
            pthread_setspecific(sp_sites_key, sites);
    }
    sp_site *site = calloc(1, sizeof *site);
    if (!site || !sp_make_inspector(&site->inspector, plan))
        return free(site), NULL;
    site->fuel = SP_FIRST_FUEL;
    return sites->at[plan->number] = site;
}

static int sp_is_same_call(sp_verdict *verdict, const long *inputs, int count) {
    return !memcmp(verdict->inputs, inputs, (size_t)count * sizeof *inputs) && sp_still_holds(&verdict->read);
}

static sp_verdict **sp_bucket_of(sp_site *site, const long *inputs, int count) {
    unsigned long hash = 0;
    for (int k = 0; k < count; k++)
        hash = (hash + (unsigned long)inputs[k]) * 0x9e3779b97f4a7c15UL;
    return &site->buckets[hash >> 56];
}

/* Zero if the bounds are not known. */
static int sp_measure_cut(sp_inspector *inspector, int nest, sp_chunking *cut, long least_passes) {
    sp_range range;
    cut->passes = sp_passes(inspector, &inspector->plan->nests[nest], &cut->step, &range);
    cut->first = cut->step > 0 ? range.lo : range.hi;
    return cut->passes >= least_passes;
}

static void sp_cut_into(sp_chunking *cut, double pieces, long longest) {
    cut->size = sp_ceiling(cut->passes, pieces < (double)cut->passes ? (long)pieces : cut->passes);
    if (cut->size > 4 * SP_VECTOR_PASSES)
        cut->size = sp_ceiling(cut->size, SP_VECTOR_PASSES) * SP_VECTOR_PASSES;
    cut->size = stayput_min(cut->size, longest);
    cut->pieces = sp_ceiling(cut->passes, cut->size);
}

static double sp_chunks_for(double work, double each) {
    return work < SP_FEW_CHUNKS * each ? SP_FEW_CHUNKS : work > SP_MOST_CHUNKS * each ? SP_MOST_CHUNKS : work / each;
}

void sp_make_chunks(sp_verdict *verdict, long longest) {
    double chunks = sp_chunks_for(verdict->work, SP_CHUNK_WORK), appended = verdict->appending->bytes / SP_CHUNK_BYTES;
    /* A light loop fills a lane's few blocks in less than a chunk's work. */
    chunks = appended > chunks || (appended > SP_FEW_CHUNKS && 4 * appended > chunks) ? appended : chunks;
    /* A thread whose log is full can only wait. */
    if (verdict->appending->may_be_more && verdict->work / (2 * SP_CHUNK_WORK) > chunks)
        chunks = verdict->work / (2 * SP_CHUNK_WORK);
    sp_cut_into(&verdict->cuts[0], chunks, longest);
    sp_cut_into(&verdict->cuts[1], 1, STAYPUT_FAR);
}

static void sp_make_tiles(sp_verdict *verdict) {
    double strips = SP_FEW_CHUNKS;
    while (strips < SP_MOST_STRIPS && 4 * strips * strips < verdict->work / SP_CHUNK_WORK)
        strips++;
    sp_cut_into(&verdict->cuts[0], 2 * strips, STAYPUT_FAR);
    sp_cut_into(&verdict->cuts[1], strips, STAYPUT_FAR);
}

static double sp_work_of_row(const sp_verdict *verdict) { return verdict->work / (double)verdict->cuts[0].passes; }

static void sp_make_strips(sp_verdict *verdict) {
    sp_cut_into(&verdict->cuts[0], 1, STAYPUT_FAR);
    sp_cut_into(&verdict->cuts[1], sp_chunks_for(sp_work_of_row(verdict), SP_CHUNK_WORK), STAYPUT_FAR);
}

/* In a short call, a chunk's data take longer to reach another thread than that would save. Short rows of a strip would
 * defeat the prefetcher. The clock knows more than the estimate where loops run for as long as their data say. */
long sp_chunks_in_claim(const sp_verdict *verdict, int threads) {
    double timed = verdict->pace ? 1e-9 * (double)(verdict->pace->in_team * threads) / sp_machine.cycle_seconds : 0;
    double work = timed > 4 * verdict->work ? timed : verdict->work;
    int is_short = timed ? verdict->pace->in_team < SP_SHORTEST_CALL_TO_HELP : work < SP_LEAST_WORK_TO_HELP;
    if (is_short || (verdict->axis && sp_work_of_row(verdict) < SP_FEW_CHUNKS * SP_CHUNK_WORK))
        return 0;
    return 1 + (long)(SP_CLAIM_WORK * (double)verdict->cuts[verdict->axis].pieces / work);
}

void sp_note_declined(const stayput_shared_loop *plan, int why) {
    if (sp_core_tls.is_sampled)
        plan->record->declined = why;
}

/* Sets the bounds and the work, and says whether they are worth an inspection. */
static int sp_is_large(sp_inspector *inspector, sp_verdict *verdict, int takes_short) {
    sp_walk walk = {.inspector = inspector, .weight = 1};
    verdict->cuts[1] = (sp_chunking){.step = 1, .passes = 1};
    /* No condition shows that an excluded path is not taken, or that the program has not stopped. */
    if (!sp_is_false(sp_evaluate_in_doubt(inspector, inspector->plan->is_excluded)))
        return sp_note_declined(inspector->plan, SP_EXCLUDED), 0;
    /* A boundary of one row must still run on the rank that holds it. */
    long least = inspector->plan->least_passes - (takes_short && inspector->plan->least_passes == 2);
    if (!sp_measure_cut(inspector, 0, &verdict->cuts[0], least) ||
        (inspector->plan->wavefront && !sp_measure_cut(inspector, 1, &verdict->cuts[1], least)))
        return sp_note_declined(inspector->plan, SP_TOO_SHORT), 0;
    inspector->doubts = inspector->plan->has_rare_paths;
    sp_walk_tree(&walk, inspector->plan->work);
    verdict->work = walk.cycles;
    double least_work = SP_LEAST_SHARED_WORK * (sp_has_log(inspector->plan) ? SP_WORK_FOR_A_LOG : 1);
    least_work *= inspector->plan->always_prints ? (double)verdict->cuts->passes : 1;
    verdict->is_short = !sp_settings.force && walk.cycles < least_work;
    if (verdict->is_short)
        sp_note_declined(inspector->plan, SP_TOO_SHORT);
    return takes_short || !verdict->is_short;
}

/* Whether one half of the passes has much more work than the other. */
static int sp_is_uneven(sp_inspector *inspector, const sp_verdict *verdict) {
    enum { SAMPLES = 32 };
    double halves[2] = {0, 0};
    if (verdict->work < SP_LEAST_UNEVEN_WORK ||
        (sp_work_at(inspector, 0.2) == verdict->work && sp_work_at(inspector, 0.8) == verdict->work))
        return 0;
    for (int k = 0; k < SAMPLES; k++)
        halves[2 * k / SAMPLES] += sp_work_at(inspector, (k + 0.5) / SAMPLES);
    return halves[0] > 1.5 * halves[1] || halves[1] > 1.5 * halves[0];
}

static int sp_inspect_call(sp_site *site, sp_verdict *verdict) {
    sp_inspector *inspector = &site->inspector;
    const stayput_shared_loop *plan = inspector->plan;
    long longest = sp_measure_lanes(inspector, verdict->appending);
    if (!longest || (plan->always_prints && verdict->cuts->passes > SP_MOST_PRINTING_PASSES))
        return 0;
    for (int k = 0; k < plan->reduction_count; k++) {
        int node = plan->reductions[k].growth;
        sp_range growth = node < 0 ? (sp_range){0, 0} : sp_evaluate_in_doubt(inspector, node);
        if (!sp_is_point(growth))
            return 0;
        verdict->growths[k] = growth.lo;
    }
    if (plan->row_bytes) {
        double noted = 1 + sp_work_of_row(verdict) * plan->noted_bytes / 1024;
        long passes = stayput_min(SP_ROWS_OF_CHUNK / plan->row_bytes, (long)(SP_NOTES_OF_CHUNK / noted));
        longest = stayput_min(longest, stayput_max(1, passes));
        if (noted > SP_MOST_NOTES_OF_PASS)
            return 0;
    }
    if (plan->wavefront)
        sp_make_tiles(verdict);
    else if (plan->migrates)
        sp_cut_into(&verdict->cuts[0], 1, STAYPUT_FAR), sp_cut_into(&verdict->cuts[1], 1, STAYPUT_FAR);
    else
        sp_make_chunks(verdict, plan->always_prints ? 1 : longest);
    verdict->appending->is_uneven = sp_has_lanes_in_order(plan) && !plan->has_rare_paths &&
                                    sp_is_uneven(inspector, verdict);
    sp_range stack = sp_evaluate_in_doubt(inspector, plan->stack_bytes);
    verdict->stack_bytes = stack.hi;
    for (int k = 0; k < plan->scratch_count; k++) {
        sp_set_counters(inspector, sp_whole_range(&verdict->cuts[0]), sp_whole_range(&verdict->cuts[1]));
        if (!sp_can_be_private(inspector, &plan->scratch[k], &verdict->copies[k]))
            return 0;
    }
    if (plan->has_free_strips) {
        sp_make_strips(verdict);
        if ((verdict->axis = sp_are_independent(inspector, verdict->cuts, 1, verdict->copies, &verdict->level)))
            return 1;
        sp_make_tiles(verdict);
    }
    return sp_are_independent(inspector, verdict->cuts, 0, verdict->copies, &verdict->level);
}

static long sp_much_more_than(long fuel) { return stayput_min(16 * fuel, STAYPUT_FAR); }

/* Null if the call is short, or without memory. */
static sp_verdict *sp_make_verdict(sp_site *site, const stayput_shared_loop *plan, const long *inputs, int is_needed) {
    sp_inspector *inspector = &site->inspector;
    sp_verdict measured = {0}, *verdict;
    size_t copies = (size_t)plan->scratch_count * sizeof(sp_privacy);
    size_t values = (size_t)plan->input_count * sizeof *inputs, growths = (size_t)plan->reduction_count * sizeof(long);
    size_t lanes = sizeof *verdict->appending + (size_t)plan->lane_count * sizeof *verdict->appending->of;
    sp_reset_inspector(inspector, plan, inputs);
    if (!sp_is_large(inspector, &measured, is_needed) ||
        !(verdict = calloc(1, sizeof *verdict + copies + values + growths + lanes)))
        return NULL;
    *verdict = measured;
    verdict->pace = sp_timings_for(site->paces, verdict->work);
    verdict->copies = (sp_privacy *)(verdict + 1);
    verdict->inputs = memcpy((char *)verdict->copies + copies, inputs, values);
    verdict->growths = verdict->inputs + plan->input_count;
    verdict->appending = (sp_appending *)(verdict->growths + plan->reduction_count);
    if (is_needed) {
        long for_colours = plan->has_colours ? (long)(4 * verdict->work / SP_OPERATION_CYCLES) : 0;
        site->fuel = stayput_max(site->fuel, SP_NEEDED_FUEL + for_colours);
    }
    long fuel = sp_settings.force ? SP_FORCED_FUEL : site->fuel + (long)(verdict->work / 10 / SP_OPERATION_CYCLES);
    inspector->fuel = fuel = fuel > site->needs ? fuel : 0;
    verdict->is_shared = fuel && sp_inspect_call(site, verdict) && inspector->fuel > 0;
    verdict->is_starved = inspector->fuel <= 0;
    if (fuel)
        site->needs = verdict->is_starved ? 2 * fuel : stayput_min(site->needs, fuel - inspector->fuel);
    site->fuel -= sp_settings.force ? 0 : fuel - inspector->fuel;
    /* Each call would pay for the comparison, whether or not it then got a team. */
    if (!sp_settings.force && !is_needed && !sp_watch && sp_cycles_to_compare(inspector) > verdict->work / 3) {
        site->has_decided = 1, site->needs = stayput_max(site->needs, sp_much_more_than(fuel - inspector->fuel));
        verdict->is_shared = 0, verdict->is_starved = 1;
    }
    if (verdict->is_starved)
        sp_forget_readings(inspector);
    if (site->count >= SP_MOST_VERDICTS || site->bytes >= SP_MOST_REMEMBERED_BYTES)
        sp_forget_verdicts(site, plan->scratch_count);
    long bytes = sp_recollect(&verdict->read, inspector);
    if (bytes)
        return site->bytes += bytes, site->count++, verdict;
    sp_forget_verdict(verdict, plan->scratch_count);
    return NULL;
}

sp_verdict *sp_judge(sp_site *site, const stayput_shared_loop *plan, const long *inputs, int is_needed) {
    sp_verdict **bucket = sp_bucket_of(site, inputs, plan->input_count), **link = bucket, *verdict;
    /* Where the data that the inspector reads keeps changing, only the latest few are worth comparing. */
    for (int alike = 0; (verdict = *link) && !sp_is_same_call(verdict, inputs, plan->input_count);)
        if (!memcmp(verdict->inputs, inputs, (size_t)plan->input_count * sizeof *inputs) && ++alike > 2 * SP_FEW_CHUNKS)
            *link = verdict->next, sp_forget_verdict(verdict, plan->scratch_count);
        else
            link = &verdict->next;
    if (verdict && verdict->is_starved && stayput_max(site->fuel, is_needed * SP_NEEDED_FUEL) > site->needs)
        *link = verdict->next, sp_forget_verdict(verdict, plan->scratch_count), verdict = NULL;
    /* One that is first already is not written to, since the workers have it in their caches. */
    if (verdict && link != bucket)
        *link = verdict->next, verdict->next = *bucket, *bucket = verdict;
    if (!verdict && (verdict = sp_make_verdict(site, plan, inputs, is_needed)))
        verdict->next = *bucket, *bucket = verdict;
    if (verdict) {
        site->has_decided |= !verdict->is_starved;
        double cycles = verdict->work / (site->has_decided ? 10 : 4);
        site->fuel = stayput_min(site->fuel + (long)(cycles / SP_OPERATION_CYCLES), STAYPUT_FAR);
    }
    if (verdict && !verdict->is_shared)
        sp_note_declined(plan, SP_UNPROVED);
    int is_hopeful = verdict && !verdict->is_short && (verdict->is_shared || verdict->is_starved);
    site->failures = is_hopeful ? 0 : site->failures + 1;
    site->rest = sp_settings.force ? 0 : stayput_min(site->failures / SP_PATIENCE * 15, SP_LONGEST_REST);
    return verdict && verdict->is_shared && (is_needed || !verdict->is_short) ? verdict : NULL;
}

sp_owners *sp_owners_of(sp_site *site, sp_verdict *verdict, int threads) {
    sp_appending *appending = verdict->appending;
    sp_inspector *inspector = &site->inspector;
    long chunks = sp_ceiling(verdict->cuts->pieces, threads), fuel = sp_settings.force ? SP_FORCED_FUEL : site->fuel;
    sp_owners *old = appending->owners;
    /* A thread whose lanes fill up has to wait for all earlier stretches. Where owners were of no use, they are looked
     * for ever more rarely, since the index arrays may get a better order. */
    if (old && (appending->spills > 1 || old->have_changed || old->chunks_in_stretch != chunks)) {
        if (appending->spills > 1)
            appending->needs = sp_much_more_than(stayput_max(appending->needs, site->fuel));
        site->bytes -= old->bytes, sp_forget_owners(old), appending->owners = NULL;
    }
    if (appending->owners || fuel <= appending->needs || site->bytes >= SP_MOST_REMEMBERED_BYTES ||
        chunks > sp_longest_batch(inspector->plan, appending, verdict->cuts) ||
            (appending->is_uneven && !sp_settings.force))
        return appending->owners;
    sp_reset_inspector(inspector, inspector->plan, verdict->inputs);
    inspector->fuel = fuel;
    appending->owners = sp_find_owners(inspector, verdict->cuts, threads, sp_settings.force);
    if (appending->owners)
        appending->needs = fuel - inspector->fuel;
    else
        appending->needs = inspector->fuel > 0 ? sp_much_more_than(fuel) : 2 * fuel;
    site->fuel -= sp_settings.force ? 0 : fuel - inspector->fuel;
    if (appending->owners)
        site->bytes += appending->owners->bytes, appending->spills = 0, verdict->pace->way = SP_IN_TEAM;
    return appending->owners;
}
