/* VEX can drop unseen register writes by itself, but it does so before a tool sees the block, and
 * the loads that fed them go too. So it is told to keep them all, and they are dropped here.
 *
 * Every register stays right at each load and store, for programs that resume after a fault. */
#include "collect/exact/valgrind/tool.h"

static Bool may_see_registers(const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_NoOp:
    case Ist_IMark:
    case Ist_AbiHint:
    case Ist_Put:
    case Ist_PutI:
        return False;
    case Ist_WrTmp:
        return statement->Ist.WrTmp.data->tag == Iex_Load ||
               statement->Ist.WrTmp.data->tag == Iex_GetI;
    default:
        return True;
    }
}

/* Sets `size` stamps, and says whether they all had that value already. */
static Bool stamp(UShort *stamps, Int size, UShort value)
{
    Bool same = True;
    for (Int i = 0; i < size; i++) {
        same &= stamps[i] == value;
        stamps[i] = value;
    }
    return same;
}

Bool *unseen_register_writes(const IRSB *block, const VexGuestLayout *layout)
{
    /* Going backwards, a byte of the registers is dead while its stamp is the current one. */
    SizeT size = (SizeT)layout->total_sizeB * sizeof(UShort);
    UShort *stamps = VG_(memset)(LibVEX_Alloc(size), 0, size), dead = 1;
    Bool *unseen = LibVEX_Alloc((SizeT)block->stmts_used);

    stamp(stamps + block->offsIP, layout->sizeof_IP, dead);
    for (Int i = block->stmts_used - 1; i >= 0; i--) {
        const IRStmt *statement = block->stmts[i];
        unseen[i] = statement->tag == Ist_AbiHint;
        if (may_see_registers(statement)) {
            /* An exit sets the program counter itself, so that stays dead if it was. */
            Bool pc_dead = statement->tag == Ist_Exit && stamps[block->offsIP] == dead;
            dead++;
            if (pc_dead)
                stamp(stamps + block->offsIP, layout->sizeof_IP, dead);
        } else if (statement->tag == Ist_Put) {
            IRType type = typeOfIRExpr(block->tyenv, statement->Ist.Put.data);
            unseen[i] = stamp(stamps + statement->Ist.Put.offset, sizeofIRType(type), dead);
        } else if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Get) {
            const IRExpr *get = statement->Ist.WrTmp.data;
            stamp(stamps + get->Iex.Get.offset, sizeofIRType(get->Iex.Get.ty), 0);
        }
    }
    return unseen;
}
