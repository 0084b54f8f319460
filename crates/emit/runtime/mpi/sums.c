#include "mpi/sums.h"

#include "core/environment.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/grid.h"
#include "include/stayput.h"
#include "mpi/messages.h"
#include "sums/digests.h"
#include "sums/sums.h"
#include "sums/terms.h"

#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A rank's own terms, in parts that threads take. */

enum { SP_MOST_PARTS = 64 };

typedef struct {
    const stayput_terms *terms;
    long length;                      /* of a part, in whole blocks */
    double before[SP_MOST_PARTS + 1]; /* about what is added before each part, and up to the end of the last */
    uint64_t start;                   /* the bits of the sum before any rank's terms */
    sp_digest *digests;
} sp_local_terms;

static long sp_parts_of(const sp_local_terms *local) { return sp_ceiling(local->terms->count, local->length); }

static void sp_estimate_part(sp_local_terms *local, long part, const char *first, long count) {
    local->before[part + 1] = sp_estimate_sum(sp_kind_of_terms(local->terms), first, count);
}

static void sp_digest_part(sp_local_terms *local, long part, const char *first, long count) {
    sp_digest_ahead(sp_kind_of_terms(local->terms), local->start, local->before[part], first, count,
                    local->digests + part * local->length / SP_BLOCK);
}

static void sp_each_part(sp_local_terms *local,
                         void (*each)(sp_local_terms *local, long part, const char *first, long count)) {
    stayput_tiles tiles = {.strips = 1, .size = {1}, .last = {sp_parts_of(local) - 1},
                           .work = (double)local->terms->count};
    stayput_share(&tiles);
#pragma omp parallel num_threads(tiles.threads) if (tiles.threads > 1)
    for (stayput_tile tile = {0}; stayput_next(&tiles, &tile);) {
        long done = tile.lo[0] * local->length;
        const char *first = local->terms->first + done * local->terms->term_bytes;
        each(local, tile.lo[0], first, stayput_min(local->length, local->terms->count - done));
    }
    stayput_join(&tiles);
}

/* Of two estimates. It raises no flag. */
static double sp_rough_sum(double a, double b) {
    sp_environment program = sp_set_aside();
    volatile double first = a, sum = first + b;
    sp_set_environment(&program);
    return sum;
}

/* What some stretches do to the sum. */
typedef struct {
    long has_terms;
    sp_digest digest;
} sp_effect;

static void sp_extend_effect(sp_effect *effect, const sp_digest *next) {
    *effect = (sp_effect){1, effect->has_terms ? sp_join_digests(&effect->digest, next) : *next};
}

/* Zeros fill the last block. They do nothing to a sum that has a digest. */
static sp_effect sp_effect_of(const sp_local_terms *local) {
    const stayput_terms *terms = local->terms;
    sp_effect effect = {0};
    long blocks = terms->count / SP_BLOCK, left = terms->count % SP_BLOCK;
    for (long k = 0; k < blocks; k++)
        sp_extend_effect(&effect, &local->digests[k]);
    if (left) {
        _Alignas(double) char block[SP_BLOCK * sizeof(double)] = {0};
        sp_digest last;
        memcpy(block, terms->first + blocks * SP_BLOCK * terms->term_bytes, (size_t)(left * terms->term_bytes));
        sp_digest_ahead(sp_kind_of_terms(terms), local->start, local->before[sp_parts_of(local)], block, SP_BLOCK,
                        &last);
        sp_extend_effect(&effect, &last);
    }
    return effect;
}

/* The tree. */

/* Of a subtree, for its parent. */
typedef struct {
    long has_stretch;
    uint64_t start; /* what the total holds on the first rank that has one */
    double estimate;
} sp_summary;

/* For a subtree that has a stretch. */
typedef struct {
    long is_last; /* the sum visits it in any case, and does not come back */
    uint64_t start;
    double before;
} sp_outlook;

typedef struct {
    long visits;
    uint64_t sum;
} sp_arrival;

typedef struct {
    int rank;
    sp_summary summary;
    sp_effect effect;
} sp_subtree;

typedef struct {
    sp_lineup lineup;
    sp_call *call;
    int parent; /* -1 at the root */
    int count;
    sp_subtree children[32]; /* those that have a stretch, in order */
    sp_outlook outlook;
} sp_node;

int sp_rank_in_lineup(const sp_lineup *lineup, int place) {
    return (int)((long)(lineup->is_backward ? lineup->count - 1 - place : place) * lineup->ranks / lineup->count);
}

static void sp_pass_note(sp_node *node, int sending, int peer, void *note, int bytes) {
    sp_environment program = sp_set_aside();
    MPI_Request request;
    if (sending && node->call)
        sp_add_sent(node->call, STAYPUT_SEND, 1, bytes);
    if (sending)
        MPI_Isend(note, bytes, MPI_BYTE, peer, SP_TAG_SUM, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(note, bytes, MPI_BYTE, peer, SP_TAG_SUM, MPI_COMM_WORLD, &request);
    sp_complete(&request, MPI_STATUS_IGNORE);
    sp_set_environment(&program);
}

#define SP_TELL(node, peer, note) sp_pass_note(node, 1, peer, &(note), sizeof(note))
#define SP_HEAR(node, peer, note) sp_pass_note(node, 0, peer, &(note), sizeof(note))

static int sp_is_last_child(const sp_node *node, int k) { return node->outlook.is_last && k == node->count - 1; }

/* Finds the node's parent and children, and its outlook. Zero if its subtree has no stretch. */
static int sp_exchange_estimates(sp_node *node, sp_summary local) {
    int place = node->lineup.place;
    sp_summary subtree = local;
    for (int step = 1; !(place & step) && place + step < node->lineup.count; step *= 2) {
        sp_subtree child = {.rank = sp_rank_in_lineup(&node->lineup, place + step)};
        SP_HEAR(node, child.rank, child.summary);
        if (child.summary.has_stretch) {
            node->children[node->count++] = child;
            subtree = (sp_summary){1, subtree.has_stretch ? subtree.start : child.summary.start,
                                   sp_rough_sum(subtree.estimate, child.summary.estimate)};
        }
    }
    node->parent = place ? sp_rank_in_lineup(&node->lineup, place & (place - 1)) : -1;
    node->outlook = (sp_outlook){.is_last = 1, .start = subtree.start};
    if (place)
        SP_TELL(node, node->parent, subtree);
    if (place && subtree.has_stretch)
        SP_HEAR(node, node->parent, node->outlook);
    double before = sp_rough_sum(node->outlook.before, local.estimate);
    for (int k = 0; k < node->count; before = sp_rough_sum(before, node->children[k++].summary.estimate)) {
        sp_outlook outlook = {sp_is_last_child(node, k), node->outlook.start, before};
        SP_TELL(node, node->children[k].rank, outlook);
    }
    return (int)subtree.has_stretch;
}

static void sp_exchange_digests(sp_node *node, const sp_local_terms *local) {
    sp_effect effect = node->outlook.is_last ? (sp_effect){0} : sp_effect_of(local);
    for (int k = 0; k < node->count && !sp_is_last_child(node, k); k++) {
        SP_HEAR(node, node->children[k].rank, node->children[k].effect);
        if (node->children[k].effect.has_terms)
            sp_extend_effect(&effect, &node->children[k].effect.digest);
    }
    if (!node->outlook.is_last)
        SP_TELL(node, node->parent, effect);
}

static void sp_pass_sum_on(sp_node *node, const sp_local_terms *local) {
    const stayput_terms *terms = local->terms;
    sp_arrival arrival = {1, node->outlook.start};
    if (node->parent >= 0)
        SP_HEAR(node, node->parent, arrival);
    if (arrival.visits && terms->count) {
        uint64_t sum;
        sp_put_bits(terms->bytes, &sum, arrival.sum);
        sp_add_digested(sp_kind_of_terms(terms), &sum, terms->first, terms->count, local->digests, &(sp_respite){0});
        arrival.sum = sp_bits_at(terms->bytes, &sum);
    }
    for (int k = 0; k < node->count; k++) {
        const sp_subtree *child = &node->children[k];
        int is_last = sp_is_last_child(node, k), needs_visit = is_last;
        if (arrival.visits && !is_last && child->effect.has_terms)
            needs_visit = !sp_apply_digest(sp_format_of(terms->bytes), &child->effect.digest, &arrival.sum);
        sp_arrival below = {needs_visit, arrival.sum};
        SP_TELL(node, child->rank, below);
        if (needs_visit && !is_last)
            SP_HEAR(node, child->rank, arrival.sum);
    }
    if (node->outlook.is_last && !node->count)
        sp_put_bits(terms->bytes, terms->total, arrival.sum);
    else if (!node->outlook.is_last && arrival.visits)
        SP_TELL(node, node->parent, arrival.sum);
}

void sp_add_along(sp_lineup lineup, const stayput_terms *terms, sp_call *call) {
    long blocks = sp_ceiling(terms->count, SP_BLOCK);
    sp_local_terms local = {.terms = terms, .length = SP_BLOCK * stayput_max(1, sp_ceiling(blocks, SP_MOST_PARTS))};
    sp_node node = {.lineup = lineup, .call = call};
    long parts = sp_parts_of(&local);
    sp_each_part(&local, sp_estimate_part);
    for (long k = 0; k < parts; k++)
        local.before[k + 1] = sp_rough_sum(local.before[k], local.before[k + 1]);
    sp_summary summary = {terms->first != NULL, terms->first ? sp_bits_at(terms->bytes, terms->total) : 0,
                          local.before[parts]};
    if (!sp_exchange_estimates(&node, summary))
        return;
    for (long k = 0; k <= parts; k++)
        local.before[k] = sp_rough_sum(node.outlook.before, local.before[k]);
    sp_environment program = sp_set_aside();
    local.start = node.outlook.start, local.digests = sp_allocate((size_t)(blocks + 1) * sizeof *local.digests);
    sp_set_environment(&program);
    sp_each_part(&local, sp_digest_part);
    sp_exchange_digests(&node, &local);
    sp_pass_sum_on(&node, &local);
    free(local.digests);
}

void sp_add_on_ranks(stayput_ranks *ranks, const stayput_terms *terms, int backward) {
    sp_call *call = (sp_call *)ranks;
    int size = sp_grid_size(&call->grid);
    sp_add_along((sp_lineup){backward ? size - 1 - call->rank : call->rank, size, size, backward}, terms, call);
}
