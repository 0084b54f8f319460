#include "core/settings.h"

#include "core/support.h"
#include "include/stayput.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static long sp_number(const char *name, long least, long most) {
    const char *text = getenv(name);
    if (!text || !*text)
        return 0;
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < least || value > most)
        sp_fail("%s is \"%s\", but must be a whole number from %ld to %ld", name, text, least, most);
    return value;
}

/* Such as 4G, 1.5 GiB or 65_536, as the command line takes them. Every unit is a power of 1024. */
static long sp_bytes(const char *name) {
    const char *text = getenv(name), *units = "KMGTPE", *unit;
    if (!text || !*text)
        return 0;
    char plain[64] = "", *end;
    for (size_t k = 0, used = 0; text[k] && used + 1 < sizeof plain; k++)
        if (text[k] != '_' && text[k] != ' ')
            plain[used++] = text[k];
    double bytes = strpbrk(plain, "xX") ? (end = plain, 0) : strtod(plain, &end);
    if (*end && (unit = strchr(units, toupper((unsigned char)*end)))) {
        bytes *= (double)(1L << 10 * (unit - units + 1));
        end += 1 + (end[1] == 'i' || end[1] == 'I');
    }
    end += *end == 'B' || *end == 'b';
    if (*end || !(bytes >= 1 && bytes <= (double)STAYPUT_FAR))
        sp_fail("%s is \"%s\", but must be a size such as 512M or 4G", name, text);
    return (long)bytes;
}

static int sp_replication(const char *name) {
    const char *text = getenv(name), *words[] = {[SP_BEST] = "best", [SP_GREEDY] = "greedy", [SP_NONE] = "none"};
    for (int k = 0; k <= SP_NONE; k++)
        if (!text || !*text || !strcmp(text, words[k]))
            return k;
    sp_fail("%s is \"%s\", but must be none, greedy or best", name, text);
}

void sp_read_settings(void) {
    sp_settings.replicate = sp_replication("STAYPUT_REPLICATE");
    sp_settings.force = (int)sp_number("STAYPUT_FORCE", 0, 1);
    sp_settings.tile = sp_number("STAYPUT_TILE", 1, 1000000000);
    sp_settings.grain = sp_number("STAYPUT_GRAIN", 1, 1000000000);
    sp_settings.depth = sp_number("STAYPUT_DEPTH", 1, 1000000);
    sp_settings.memory = sp_bytes("STAYPUT_MEMORY");
    sp_settings.piece = sp_number("STAYPUT_PIECE", 64, 1 << 30);
    sp_settings.piece = sp_settings.piece ? sp_settings.piece : 256 << 10;
}

long sp_capped(long size) { return sp_settings.tile ? stayput_min(size, sp_settings.tile) : size; }
