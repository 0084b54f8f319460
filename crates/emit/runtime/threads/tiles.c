#include "threads/tiles.h"

#include "core/context.h"
#include "core/environment.h"
#include "core/errors.h"
#include "core/machine.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/stayput.h"
#include "threads/context.h"
#include "threads/persistent.h"
#include "threads/pool.h"
#include "threads/team.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Enough tiles for each thread to even out triangles and slow neighbours. */
enum { SP_TILES_PER_THREAD = 4 };
enum { SP_STARTS_IN_CREATION = 64 };

STAYPUT_API double stayput_least_shared;

/* Pieces of equal size, rounded up to whole vectors and register tiles where that costs little. */
static long sp_even_piece(long length, long pieces, long largest) {
    long size = sp_ceiling(length, pieces), unit = size > 96 ? 24 : size > 32 ? 8 : 1;
    return stayput_max(1, stayput_min(sp_ceiling(size, unit) * unit, largest));
}

STAYPUT_API long stayput_piece(long first, long last, long size, int threads) {
    long length = last - first + 1, least = threads > 1 ? 2L * threads : 1;
    size = sp_capped(size);
    if (length <= 0 || length >= (least + 3) * size || (threads == 1 && size <= 8))
        return size;
    return sp_even_piece(length, stayput_max(sp_ceiling(length, size), least), size);
}

long sp_worthwhile_threads(double work) {
    static _Atomic long seen;
    if (sp_settings.force)
        return sp_threads();
    if (work < sp_machine.thread_start)
        return 1;
    double starts = work / sp_machine.thread_start;
    long more = starts < 1e9 ? (long)starts : 1000000000;
    if (more < 1 || (seen < SP_STARTS_IN_CREATION && (seen += more) < SP_STARTS_IN_CREATION))
        return 1;
    return stayput_min(sp_threads(), more + 1);
}

static void sp_cut_tiles(stayput_tiles *tiles, long threads) {
    long length[3];
    tiles->total = 1;
    for (int k = 0; k < tiles->strips; k++) {
        length[k] = stayput_max(0, tiles->last[k] - tiles->first[k] + 1);
        tiles->size[k] = sp_capped(tiles->size[k]);
        tiles->total *= tiles->count[k] = sp_ceiling(length[k], tiles->size[k]);
    }
    long wanted = threads == 1 ? 1 : tiles->pipeline ? threads : SP_TILES_PER_THREAD * threads;
    while (tiles->total > 0 && (tiles->total < wanted || (tiles->total < 4 * wanted && tiles->total % threads))) {
        /* Cut the strip whose pieces are still nearest to their best size. */
        int best = -1;
        double fullest = 0;
        for (int k = 0; k < tiles->strips; k++) {
            double full = (double)length[k] / (double)tiles->count[k] / (double)tiles->size[k];
            if (tiles->count[k] < length[k] && full > fullest)
                best = k, fullest = full;
        }
        if (best < 0)
            break;
        tiles->total = tiles->total / tiles->count[best] * (tiles->count[best] + 1);
        tiles->count[best]++;
    }
    for (int k = 0; k < tiles->strips && tiles->total > 1; k++) {
        tiles->total /= tiles->count[k];
        tiles->size[k] = sp_even_piece(length[k], tiles->count[k], tiles->size[k]);
        tiles->total *= tiles->count[k] = sp_ceiling(length[k], tiles->size[k]);
    }
}

STAYPUT_API void stayput_share(stayput_tiles *tiles) {
    sp_environment program = sp_set_aside();
    long threads = sp_worthwhile_threads(tiles->work / (tiles->pipeline ? 4 : 1));
    sp_cut_tiles(tiles, threads);
    threads = stayput_min(threads, tiles->total);
    int in_order = tiles->pipeline || tiles->tasks;
    long count = in_order ? tiles->total : threads;
    if (threads > 1 &&
        (tiles->progress = aligned_alloc(sizeof *tiles->progress, (size_t)count * sizeof *tiles->progress))) {
        for (long k = 0; k < count; k++)
            atomic_init(&tiles->progress[k].column, in_order ? -2 * STAYPUT_FAR : 1);
        if (!(tiles->team = sp_open_team((int)threads, 0, &program)))
            free(tiles->progress), tiles->progress = NULL;
    }
    tiles->threads = stayput_team_size(tiles->team);
    sp_set_environment(&program);
}

/* Each thread starts with the tile of its own number, and then takes the next that is free. */
static long sp_next_in_order(stayput_tiles *tiles, const stayput_tile *tile) {
    if (!tile->number)
        return omp_get_thread_num();
    if (tiles->pipeline)
        stayput_wait(tiles, tile, 2 * STAYPUT_FAR);
    stayput_post(tiles, tile, 2 * STAYPUT_FAR);
    return sp_members() + atomic_fetch_add(&tiles->taken, 1);
}

/* Each thread has a stretch of the tiles, so that it meets its own data again in the next call. When that is done, it
 * helps with the others. The first tile of a stretch is kept for its owner. */
static long sp_next_in_any_order(stayput_tiles *tiles, stayput_tile *tile) {
    for (long threads = sp_members(); tile->stretches < threads; tile->stretches++) {
        long owner = (omp_get_thread_num() + tile->stretches) % threads, number = tiles->total * owner / threads;
        number += tile->number ? atomic_fetch_add(&tiles->progress[owner].column, 1) : 0;
        if (number < tiles->total * (owner + 1) / threads)
            return number;
    }
    return tiles->total;
}

STAYPUT_API int stayput_next(stayput_tiles *tiles, stayput_tile *tile) {
    long number = tile->number;
    if (tiles->team) {
        if (!number)
            stayput_team_enter(tiles->team);
        if (!number && omp_get_thread_num() == 1)
            tiles->shared = 1;
        number = tiles->pipeline || tiles->tasks ? sp_next_in_order(tiles, tile) : sp_next_in_any_order(tiles, tile);
    }
    if (number >= tiles->total) {
        if (tiles->team) {
            stayput_note_errno(0, NULL);
            sp_merge_error(&sp_threading_tls.member.error, &sp_core_tls.last_error);
            stayput_team_leave(tiles->team, 0);
        }
        return 0;
    }
    if (sp_threading.between_tiles && !(sp_threading.is_funneled && omp_get_thread_num()))
        sp_threading.between_tiles();
    tile->number = number + 1;
    for (int k = tiles->strips - 1; k >= 0; k--) {
        long outer = number < tiles->count[k] ? 0 : number / tiles->count[k];
        tile->lo[k] = tiles->first[k] + (number - outer * tiles->count[k]) * tiles->size[k];
        number = outer;
        tile->hi[k] = stayput_min(tile->lo[k] + tiles->size[k] - 1, tiles->last[k]);
    }
    return 1;
}

STAYPUT_API void stayput_join(stayput_tiles *tiles) {
    sp_threading_tls.was_parallel |= tiles->shared;
    free(tiles->progress);
    if (tiles->team) {
        sp_close_team(tiles->team);
        sp_merge_error(&sp_core_tls.last_error, &tiles->team->error);
    }
}

STAYPUT_API void stayput_wait(const stayput_tiles *tiles, const stayput_tile *row, long column) {
    if (tiles->progress && row->number != 1)
        sp_await(&tiles->progress[row->number - 2].column, column);
}

STAYPUT_API void stayput_follow(const stayput_tiles *tiles, long task) {
    stayput_wait(tiles, &(stayput_tile){.number = task + 2}, 2 * STAYPUT_FAR);
}

STAYPUT_API void stayput_post(const stayput_tiles *tiles, const stayput_tile *row, long column) {
    if (tiles->progress)
        atomic_store_explicit(&tiles->progress[row->number - 1].column, column, memory_order_release);
}
