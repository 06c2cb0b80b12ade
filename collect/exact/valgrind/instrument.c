/* Adds the counting to a block of VEX's intermediate code. A straight run of instructions steps one
 * counter, and a load or store at a computed address steps its page's. */
#include "collect/exact/valgrind/tool.h"

typedef struct {
    IRExpr *load, *store; /* the addresses of an instruction's first load and first store */
    Int load_at, store_at;
} Accesses;

/* A step of a page's count that later references can join, by raising its amount. */
typedef struct {
    IRTemp key;
    IRConst *amount;
} Step;

typedef struct {
    const IRSB *in;
    IRSB *out;
    const VexGuestLayout *layout;
    IRExpr *counters;
    IRTemp *stack_root; /* for each temporary, the reading of the stack pointer that it is near */
    Site site;          /* the current instruction, in the current run */
    Accesses accesses;
    Bool has_accessed, is_generated;
    Step stack_step, last_step;
} Builder;

static IRExpr *constant(ULong value)
{
    return IRExpr_Const(IRConst_U64(value));
}

static IRExpr *assign(Builder *b, IRExpr *value)
{
    IRTemp temp = newIRTemp(b->out->tyenv, Ity_I64);
    addStmtToIRSB(b->out, IRStmt_WrTmp(temp, value));
    return IRExpr_RdTmp(temp);
}

static IRExpr *add(Builder *b, IRExpr *left, IRExpr *right)
{
    return assign(b, IRExpr_Binop(Iop_Add64, left, right));
}

static IRExpr *load(Builder *b, IRExpr *base, ULong offset)
{
    return assign(b, IRExpr_Load(Iend_LE, Ity_I64, add(b, base, constant(offset))));
}

/* The sum is spelled out twice so that each use folds into an addressing mode. */
static void increase(Builder *b, IRExpr *base, ULong offset, IRConst *amount)
{
    IRExpr *value = add(b, load(b, base, offset), IRExpr_Const(amount));
    addStmtToIRSB(b->out, IRStmt_Store(Iend_LE, add(b, base, constant(offset)), value));
}

static IRExpr *slot_offset(Builder *b, IRExpr *address)
{
    IRExpr *shift = IRExpr_Const(IRConst_U8(PAGE_BITS - 3));
    IRExpr *scaled = assign(b, IRExpr_Binop(Iop_Shr64, address, shift));
    return assign(b, IRExpr_Binop(Iop_And64, scaled, constant((PAGE_SLOTS - 1) * sizeof(ULong))));
}

/* Calls pages_refer for a high address. Returns the address for the table, which is then 0. */
static IRExpr *divert_if_high(Builder *b, IRExpr *address, IRConst *amount)
{
    IRTemp high = newIRTemp(b->out->tyenv, Ity_I1);
    addStmtToIRSB(b->out,
                  IRStmt_WrTmp(high, IRExpr_Binop(Iop_CmpLE64U, constant(LOW_END), address)));
    IRDirty *call =
        unsafeIRDirty_0_N(0, "refer", pages_refer, mkIRExprVec_2(address, IRExpr_Const(amount)));
    call->guard = IRExpr_RdTmp(high);
    addStmtToIRSB(b->out, IRStmt_Dirty(call));
    return assign(b, IRExpr_ITE(IRExpr_RdTmp(high), constant(0), address));
}

static void count_reference(Builder *b, IRExpr *address)
{
    IRTemp temp = address->tag == Iex_RdTmp ? address->Iex.RdTmp.tmp : IRTemp_INVALID;
    Bool on_stack = temp != IRTemp_INVALID && b->stack_root[temp] != IRTemp_INVALID;
    Step *step = on_stack ? &b->stack_step : &b->last_step;
    IRTemp key = on_stack ? b->stack_root[temp] : temp;
    if (key != IRTemp_INVALID && step->key == key) {
        step->amount->Ico.U64++;
        return;
    }
    *step = (Step){key, IRConst_U64(1)};
    if (pages.any_high)
        address = divert_if_high(b, address, step->amount);
    IRExpr *bias = load(b, slot_offset(b, address), (Addr)pages.bias);
    increase(b, slot_offset(b, add(b, bias, address)), (Addr)pages.references, step->amount);
}

static void end_site(Builder *b)
{
    if (b->site.events)
        counts_add_site(&b->site);
    b->site.events = 0;
    b->site.operand = 0;
}

static void begin_run(Builder *b)
{
    end_site(b);
    b->site.counter = counts_new_counter();
    b->stack_step.key = b->last_step.key = IRTemp_INVALID;
    increase(b, b->counters, b->site.counter * sizeof(ULong), IRConst_U64(1));
}

static void count_access(Builder *b, WireEvent event, IRExpr *address)
{
    Addr fixed = address->tag == Iex_Const ? address->Iex.Const.con->Ico.U64 : 0;
    if (fixed && !memory_is_static(fixed))
        fixed = 0;
    if (b->has_accessed && fixed != b->site.operand)
        end_site(b);
    b->has_accessed = True;
    b->site.events |= 1 << event;
    b->site.operand = fixed;
    if (!fixed)
        count_reference(b, address);
}

static Accesses accesses_of(const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_WrTmp: {
        const IRExpr *value = statement->Ist.WrTmp.data;
        return (Accesses){.load = value->tag == Iex_Load ? value->Iex.Load.addr : NULL};
    }
    case Ist_LoadG:
        return (Accesses){.load = statement->Ist.LoadG.details->addr};
    case Ist_Store:
        return (Accesses){.store = statement->Ist.Store.addr};
    case Ist_StoreG:
        return (Accesses){.store = statement->Ist.StoreG.details->addr};
    case Ist_CAS:
        return (Accesses){.load = statement->Ist.CAS.details->addr,
                          .store = statement->Ist.CAS.details->addr};
    case Ist_LLSC:
        return statement->Ist.LLSC.storedata ? (Accesses){.store = statement->Ist.LLSC.addr}
                                             : (Accesses){.load = statement->Ist.LLSC.addr};
    case Ist_Dirty: {
        const IRDirty *call = statement->Ist.Dirty.details;
        return (Accesses){.load = call->mFx == Ifx_Write ? NULL : call->mAddr,
                          .store = call->mFx == Ifx_Read ? NULL : call->mAddr};
    }
    default:
        return (Accesses){0};
    }
}

/* VEX splits wide accesses, so an instruction counts as one load and one store at most. */
static Accesses instruction_accesses(const Builder *b, Int mark)
{
    Accesses first = {.load_at = -1, .store_at = -1};
    Bool moves_stack = False;
    for (Int i = mark + 1; i < b->in->stmts_used && b->in->stmts[i]->tag != Ist_IMark; i++) {
        const IRStmt *statement = b->in->stmts[i];
        Accesses found = accesses_of(statement);
        moves_stack |=
            statement->tag == Ist_Put && statement->Ist.Put.offset == b->layout->offset_SP;
        if (found.load && !first.load) {
            first.load = found.load;
            first.load_at = i;
        }
        if (found.store && !first.store) {
            first.store = found.store;
            first.store_at = i;
        }
    }
    /* VEX does bt and its kin on a register by way of the stack, which the processor does not. */
    if (moves_stack && first.store && first.store_at < first.load_at)
        first.load_at = first.store_at = -1;
    return first;
}

static Bool is_plain_jump(Addr address)
{
#ifdef VGA_amd64
    return *(const UChar *)address == 0xeb || *(const UChar *)address == 0xe9;
#else
    return *(const UInt *)address >> 26 == 0x5;
#endif
}

/* Whether going on at `target` is a taken branch. Going back to itself is how a string instruction
 * repeats and how an atomic one tries again. */
static Bool is_taken(const Builder *b, Addr target)
{
    if (target == b->site.address)
        return !b->has_accessed;
    return target != b->site.address + b->site.length;
}

static void begin_instruction(Builder *b, Int index)
{
    const IRStmt *mark = b->in->stmts[index];
    if (b->site.address && is_taken(b, mark->Ist.IMark.addr)) /* in a loop that VEX unrolled */
        b->site.events |= 1 << WIRE_TAKEN;
    end_site(b);
    b->site.address = mark->Ist.IMark.addr;
    b->site.length = (UChar)mark->Ist.IMark.len;
    if (b->is_generated && b->site.length)
        b->site.code = VG_(memcpy)(VG_(perm_malloc)(b->site.length, 1),
                                   (const void *)b->site.address, b->site.length);
    b->site.events = b->site.length ? 1 << WIRE_EXECUTED : 0;
    b->accesses = instruction_accesses(b, index);
    b->has_accessed = False;
}

/* An exit is taken as often as the run before it is entered, less the run after it. */
static void count_exit(Builder *b, const IRStmt *exit)
{
    Bool taken = is_taken(b, exit->Ist.Exit.dst->Ico.U64);
    b->site.events |= taken << WIRE_TAKEN;
    begin_run(b);
    b->site.events = taken ? SITE_NOT_TAKEN : 0;
}

static void count_ending(Builder *b)
{
    const IRExpr *next = b->in->next;
    Bool taken = b->in->jumpkind == Ijk_Call || b->in->jumpkind == Ijk_Ret;
    if (b->in->jumpkind == Ijk_Boring)
        taken = next->tag != Iex_Const || is_taken(b, next->Iex.Const.con->Ico.U64) ||
                is_plain_jump(b->site.address);
    b->site.events |= taken << WIRE_TAKEN;
    end_site(b);
}

static void follow_stack_pointer(Builder *b, IRTemp temp, const IRExpr *value)
{
    if (value->tag == Iex_Get && value->Iex.Get.offset == b->layout->offset_SP)
        b->stack_root[temp] = temp;
    else if (value->tag == Iex_Binop &&
             (value->Iex.Binop.op == Iop_Add64 || value->Iex.Binop.op == Iop_Sub64) &&
             value->Iex.Binop.arg1->tag == Iex_RdTmp && value->Iex.Binop.arg2->tag == Iex_Const)
        b->stack_root[temp] = b->stack_root[value->Iex.Binop.arg1->Iex.RdTmp.tmp];
}

static void add_statement(Builder *b, Int index)
{
    IRStmt *statement = b->in->stmts[index];
    addStmtToIRSB(b->out, statement);
    if (statement->tag == Ist_IMark)
        begin_instruction(b, index);
    else if (statement->tag == Ist_WrTmp)
        follow_stack_pointer(b, statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data);
    else if (statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring)
        count_exit(b, statement);
    if (index == b->accesses.load_at)
        count_access(b, WIRE_LOADS, b->accesses.load);
    if (index == b->accesses.store_at)
        count_access(b, WIRE_STORES, b->accesses.store);
}

static void report_undecoded(Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);
    WireMessage *message = channel_begin_mapping(WIRE_UNDECODED, segment);
    WireCount *count = &message->counts[message->count++];
    *count = (WireCount){.address = address};
    count->length = (UChar)VG_MIN(sizeof count->code, segment->end + 1 - address);
    VG_(memcpy)(count->code, (const void *)address, count->length);
    channel_send();
}

IRSB *instrument(const IRSB *block, const VexGuestLayout *layout)
{
    Builder b = {.in = block, .out = deepCopyIRSBExceptStmts(block), .layout = layout};
    SizeT roots_size = (SizeT)block->tyenv->types_used * sizeof(IRTemp);
    b.stack_root = VG_(memset)(LibVEX_Alloc(roots_size), 0xff, roots_size); /* IRTemp_INVALID */

    Bool *unseen = unseen_register_writes(block, layout);
    Int i = 0;
    for (; block->stmts[i]->tag != Ist_IMark; i++) /* Valgrind's check for changed code */
        addStmtToIRSB(b.out, block->stmts[i]);
    b.is_generated = !memory_is_static(block->stmts[i]->Ist.IMark.addr);
    b.counters = assign(&b, IRExpr_Get(layout->total_sizeB, Ity_I64));
    begin_run(&b);
    for (; i < block->stmts_used; i++)
        if (!unseen[i])
            add_statement(&b, i);
    count_ending(&b);

    if (block->jumpkind == Ijk_NoDecode && !b.site.length) {
        IRExpr **arguments = mkIRExprVec_1(constant(b.site.address));
        addStmtToIRSB(b.out,
                      IRStmt_Dirty(unsafeIRDirty_0_N(0, "undecoded", report_undecoded, arguments)));
    }
    return b.out;
}
