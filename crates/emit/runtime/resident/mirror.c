#include "resident/mirror.h"

#include "core/support.h"
#include "resident/maps.h"
#include "resident/orders.h"

#include <stdint.h>
#include <string.h>

/* Changes that are closer than this travel as one patch. */
enum { SP_MIRROR_BUCKETS = 1024, SP_LEAST_UNCHANGED = 16 };

typedef struct sp_image {
    struct sp_image *next;
    uintptr_t page;
    char bytes[SP_PAGE], is_known[SP_PAGE];
} sp_image;

static sp_image *sp_images[SP_MIRROR_BUCKETS];

static sp_image *sp_image_of(uintptr_t at) {
    sp_image **link = &sp_images[at / SP_PAGE % SP_MIRROR_BUCKETS];
    while (*link && (*link)->page != at / SP_PAGE)
        link = &(*link)->next;
    if (!*link)
        (*link = sp_zeros(1, sizeof **link))->page = at / SP_PAGE;
    return *link;
}

static int sp_is_mirrored(const sp_image *image, uintptr_t at, size_t bytes) {
    return !memcmp(image->bytes + at % SP_PAGE, (const void *)at, bytes) &&
           !memchr(image->is_known + at % SP_PAGE, 0, bytes);
}

/* A patch is an address in six bytes, a length in two, and the new bytes. */
static void sp_mirror_in_page(sp_parcel *patches, uintptr_t at, uintptr_t end) {
    enum { STRIDE = 128 };
    sp_image *image = sp_image_of(at);
    if (sp_is_mirrored(image, at, end - at))
        return;
    while (at < end) {
        if (!(at % STRIDE) && end - at >= STRIDE && sp_is_mirrored(image, at, STRIDE)) {
            at += STRIDE;
            continue;
        }
        uintptr_t after = at;
        for (uintptr_t next = at; next < end && next < after + (after == at ? 1 : SP_LEAST_UNCHANGED); next++)
            if (!image->is_known[next % SP_PAGE] || image->bytes[next % SP_PAGE] != *(const char *)next)
                after = next + 1;
        uint64_t head = (after - at) << 48 | at;
        if (after > at) {
            SP_PUT(patches, head), sp_put(patches, (const void *)at, after - at);
            memcpy(image->bytes + at % SP_PAGE, (const void *)at, after - at);
            memset(image->is_known + at % SP_PAGE, 1, after - at);
        }
        at = after > at ? after : at + 1;
    }
}

void sp_mirror(sp_parcel *patches, sp_extent bytes) {
    for (uintptr_t at = bytes.first, end; at < bytes.end; at = end)
        sp_mirror_in_page(patches, at, end = sp_common(bytes, sp_pages_around((sp_extent){at, at + 1})).end);
}

void sp_apply_patches(const char *from, const char *end) {
    for (uint64_t head; from < end; sp_take(&from, (void *)(head << 16 >> 16), head >> 48))
        SP_TAKE(&from, head);
}

void sp_take_changes(sp_extent bytes, const char *from) {
    sp_image *image = NULL;
    for (uintptr_t at = bytes.first; at < bytes.end; at++, from++) {
        image = image && at % SP_PAGE ? image : sp_image_of(at);
        if (*from != image->bytes[at % SP_PAGE])
            *(char *)at = *from, image->is_known[at % SP_PAGE] = 0;
    }
}
