#include "resident/probes.h"

#include "core/limits.h"
#include "resident/guards.h"
#include "resident/host.h"
#include "resident/maps.h"

#include <cpuid.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum { SP_WIDEST_ELEMENT = 8, SP_TRAP_FLAG = 0x100, SP_STATE_OF_KEYS = 9 };
enum { SP_OTHER_INSTRUCTION, SP_MOVES_ELEMENT, SP_UPDATES_ELEMENT };

static int sp_is_among(int code, const char *codes) { return code && strchr(codes, code); }

/* `prefix` is as VEX encodes it: none, 66, F3 or F2. The maps are those after 0F and after 0F 38. */
static int sp_is_scalar_operation(int map, int prefix, int code) {
    if (map == 2) /* broadcasts, and fused multiplications and additions */
        return prefix == 1 && sp_is_among(code, "\x18\x19\x99\x9b\x9d\x9f\xa9\xab\xad\xaf\xb9\xbb\xbd\xbf");
    if (prefix >= 2) /* moves, conversions, arithmetic and comparisons */
        return map == 1 && sp_is_among(code, "\x10\x11\x2a\x2c\x2d\x51\x58\x59\x5a\x5c\x5d\x5e\x5f\xc2");
    return map == 1 && sp_is_among(code, "\x12\x13\x16\x17\x2e\x2f"); /* halves of vectors, and comparisons */
}

/* It knows only instructions with one operand in memory, of at most SP_WIDEST_ELEMENT bytes. */
static int sp_kind_of_instruction(const unsigned char *code) {
    int prefix = *code == 0x66 ? 1 : *code == 0xf3 ? 2 : *code == 0xf2 ? 3 : 0;
    if (*code == 0xc5)
        return sp_is_scalar_operation(1, code[1] & 3, code[2]);
    if (*code == 0xc4)
        return sp_is_scalar_operation(code[1] & 31, code[2] & 3, code[3]);
    if (*code == 0x62)
        return sp_is_scalar_operation(code[1] & 15, code[2] & 3, code[4]);
    code += !!prefix;
    code += (*code & 0xf0) == 0x40; /* REX */
    if (*code == 0x0f) /* the latter widen integers */
        return sp_is_scalar_operation(1, prefix, code[1]) || (prefix < 2 && sp_is_among(code[1], "\xb6\xb7\xbe\xbf"));
    int is_arithmetic = *code < 0x40 && (*code & 7) < 4;
    if ((is_arithmetic && *code & 2) || sp_is_among(*code, "\x63\x88\x89\x8a\x8b\xc6\xc7"))
        return SP_MOVES_ELEMENT;
    return is_arithmetic || sp_is_among(*code, "\x80\x81\x83") ? SP_UPDATES_ELEMENT : SP_OTHER_INSTRUCTION;
}

static struct {
    unsigned rights; /* where the state in a signal's frame has those of the keys; zero if there can be no probes */
    int is_under_way;
} sp_probes;

void sp_prepare_probes(void) {
    enum { STATE_LEAF = 13 };
    unsigned other;
    /* A debugger would take the trap for its own. */
    if (!sp_rights_of_guards() || sp_figure("/proc/self/status", "TracerPid: %ld", 1) ||
        !__get_cpuid_count(STATE_LEAF, SP_STATE_OF_KEYS, &other, &sp_probes.rights, &other, &other))
        sp_probes.rights = 0;
}

static uint32_t *sp_rights_in(const ucontext_t *context) {
    enum { PARTS_THAT_ARE_PRESENT = 512 };
    char *state = (char *)context->uc_mcontext.fpregs;
    *(uint64_t *)(state + PARTS_THAT_ARE_PRESENT) |= 1 << SP_STATE_OF_KEYS;
    return (uint32_t *)(state + sp_probes.rights);
}

int sp_begin_probe(ucontext_t *context, uintptr_t at, int writes) {
    greg_t *registers = context->uc_mcontext.gregs;
    if (!sp_probes.rights || registers[REG_EFL] & SP_TRAP_FLAG)
        return 0;
    int kind = sp_kind_of_instruction((const unsigned char *)registers[REG_RIP]);
    /* An access that crosses into a page may be reported at the start of that. */
    sp_extent bytes = {at - (at % SP_PAGE ? 0 : SP_WIDEST_ELEMENT), at + SP_WIDEST_ELEMENT};
    if (!kind || !sp_fetch_element(at, bytes, writes || kind == SP_UPDATES_ELEMENT))
        return 0;
    *sp_rights_in(context) &= ~sp_rights_of_guards(), registers[REG_EFL] |= SP_TRAP_FLAG;
    return sp_probes.is_under_way = 1;
}

int sp_end_probe(ucontext_t *context) {
    if (!sp_probes.is_under_way)
        return 0;
    *sp_rights_in(context) |= sp_rights_of_guards(), context->uc_mcontext.gregs[REG_EFL] &= ~SP_TRAP_FLAG;
    sp_probes.is_under_way = 0;
    return 1;
}
