//! Promotes slots to values: scalars, and the pieces of vectors, structs, unions and arrays that
//! are only reached at constant offsets. A slot with a faulty access stays in memory, to be reported.

use crate::Mode;
use crate::rewrite::Substitution;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use std::ops::Range;
use wavegrind_ir::*;

/// Beyond this many pieces, merging them at every join costs more than memory does.
const MAX_CELLS_IN_SLOT: usize = 520;

/// A piece of a slot that becomes one value. No access overlaps only a part of it.
struct Cell {
    slot: Slot,
    bytes: Range<u64>,
    ty: Type,
}

/// Returns whether any slot was promoted.
pub fn run(function: &mut Function, target: Target, mode: Mode) -> bool {
    let cfg = Cfg::new(function);
    let mut promoter = Promoter {
        function,
        target,
        places: SecondaryMap::new(),
        cells: Vec::new(),
        cells_of: SecondaryMap::new(),
        current: Vec::new(),
        undo: Vec::new(),
        substitution: Substitution::default(),
        out: Vec::new(),
        origin: Origin::default(),
    };
    if !promoter.choose_cells(&cfg, mode) {
        return false;
    }
    let merged = promoter.place_params(&cfg);
    promoter.rename(&cfg, &merged);
    if mode != Mode::Debug {
        function.scopes.clear();
    }
    true
}

struct Promoter<'a> {
    function: &'a mut Function,
    target: Target,
    /// Pointers at a constant offset into a slot.
    places: SecondaryMap<Value, Option<(Slot, u64)>>,
    cells: Vec<Cell>,
    cells_of: SecondaryMap<Slot, Option<Range<usize>>>,
    /// Each cell's value at the instruction that is being renamed.
    current: Vec<Value>,
    /// Cells with their earlier values, to restore when the walk leaves a subtree of the dominator tree.
    undo: Vec<(usize, Value)>,
    substitution: Substitution,
    out: Vec<Inst>,
    origin: Origin,
}

impl Promoter<'_> {
    fn place(&self, value: Value) -> Option<(Slot, u64)> {
        match self.function.values[value].constant {
            Some(Constant::SlotAddress(slot)) => Some((slot, 0)),
            _ => self.places[value],
        }
    }

    fn size(&self, ty: Type) -> u64 {
        if ty == Type::Ptr { self.target.pointer_bytes() } else { u64::from(ty.bits() / 8) }
    }

    /// The values that a load or store moves, each with its bytes.
    fn components(&self, inst: &Inst, offset: u64) -> SmallVec<[(Value, Range<u64>); 4]> {
        let values = if matches!(inst.op, Op::Load(_)) { &inst.results[..] } else { &inst.args[1..] };
        let size = self.size(self.function.ty(values[0]));
        let start = |index: u64| offset.saturating_add(index * size);
        values.iter().zip(0..).map(|(&value, index)| (value, start(index)..start(index + 1))).collect()
    }

    /// Cuts into cells each slot whose address is used only for valid accesses. Returns whether there is one.
    fn choose_cells(&mut self, cfg: &Cfg, mode: Mode) -> bool {
        let mut pieces = SecondaryMap::<Slot, Option<Vec<(u64, u64, Type)>>>::new();
        let mut kept = SecondaryMap::<Slot, bool>::new();
        for &block in &cfg.order {
            let data = &self.function.blocks[block];
            for inst in &data.insts {
                let mut escaping = &inst.args[..];
                match (&inst.op, inst.args.first().and_then(|&pointer| self.place(pointer))) {
                    (Op::PtrAdd, Some((slot, offset))) => match self.function.known_bits(inst.args[1]) {
                        Some(bytes) => {
                            self.places[inst.results[0]] = Some((slot, offset.wrapping_add(bytes)));
                            escaping = &[];
                        }
                        None => kept[slot] = true,
                    },
                    (Op::Load(access) | Op::Store(access), Some((slot, offset))) => {
                        kept[slot] |= offset % u64::from(access.align) != access.skew.into();
                        for (value, bytes) in self.components(inst, offset) {
                            kept[slot] |= bytes.end > self.function.slots[slot].size;
                            pieces[slot].get_or_insert_default().push((
                                bytes.start,
                                bytes.end,
                                self.function.ty(value),
                            ));
                        }
                        escaping = &inst.args[1..];
                    }
                    (Op::Declare, Some((slot, _))) => {
                        pieces[slot].get_or_insert_default();
                        escaping = &[];
                    }
                    _ => {}
                }
                escaping.iter().filter_map(|&arg| self.place(arg)).for_each(|(slot, _)| kept[slot] = true);
            }
            data.terminator.uses().filter_map(|value| self.place(value)).for_each(|(slot, _)| kept[slot] = true);
        }

        let mut any = false;
        for (slot, pieces) in pieces.iter_mut() {
            let visible = |slots: &Function| mode == Mode::Debug && !slots.slots[slot].variable.name.is_empty();
            if let Some(pieces) = pieces.take().filter(|_| !kept[slot] && !visible(self.function))
                && let Some(cells) = partition(slot, pieces)
            {
                self.cells_of[slot] = Some(self.cells.len()..self.cells.len() + cells.len());
                self.cells.extend(cells);
                any = true;
            }
        }
        any
    }

    fn cells_within(&self, slot: Slot, bytes: &Range<u64>) -> Range<usize> {
        let all = self.cells_of[slot].clone().unwrap_or_default();
        let before = |offset| all.start + self.cells[all.clone()].partition_point(|cell| cell.bytes.start < offset);
        before(bytes.start)..before(bytes.end)
    }

    /// The promoted place that an instruction works on.
    fn promoted(&self, inst: &Inst) -> Option<(Slot, u64)> {
        self.place(*inst.args.first()?).filter(|&(slot, _)| self.cells_of[slot].is_some())
    }

    /// Gives blocks a parameter for each cell whose definitions meet there; returns those cells.
    fn place_params(&mut self, cfg: &Cfg) -> SecondaryMap<Block, Vec<usize>> {
        let mut written = vec![SmallVec::<[Block; 2]>::new(); self.cells.len()];
        let mut crosses_blocks = vec![false; self.cells.len()];
        for &block in &cfg.order {
            for inst in &self.function.blocks[block].insts {
                let Some((slot, offset)) = self.promoted(inst) else { continue };
                let bytes = match inst.op {
                    Op::PtrAdd => continue,
                    Op::Declare => 0..u64::MAX,
                    _ => offset..self.components(inst, offset).last().map_or(offset, |(_, bytes)| bytes.end),
                };
                for cell in self.cells_within(slot, &bytes) {
                    match inst.op {
                        _ if written[cell].last() == Some(&block) => {}
                        Op::Load(_) => crosses_blocks[cell] = true,
                        _ => written[cell].push(block),
                    }
                }
            }
        }

        let frontiers = dominance_frontiers(cfg);
        let mut merged = SecondaryMap::<Block, Vec<usize>>::new();
        for (cell, mut blocks) in written.into_iter().enumerate().filter(|&(cell, _)| crosses_blocks[cell]) {
            while let Some(block) = blocks.pop() {
                for &join in &frontiers[block] {
                    if merged[join].last() != Some(&cell) {
                        merged[join].push(cell);
                        self.function.add_param(join, self.cells[cell].ty);
                        blocks.push(join);
                    }
                }
            }
        }
        merged
    }

    fn undefined(&mut self, cell: usize) -> Value {
        self.function.constant(self.cells[cell].ty, Constant::Undefined(self.cells[cell].slot))
    }

    fn assign(&mut self, cell: usize, value: Value) {
        self.undo.push((cell, std::mem::replace(&mut self.current[cell], value)));
    }

    /// Replaces the loads and stores of cells with values: the renaming step of SSA construction.
    fn rename(&mut self, cfg: &Cfg, merged: &SecondaryMap<Block, Vec<usize>>) {
        self.current = (0..self.cells.len()).map(|cell| self.undefined(cell)).collect();
        let mut ancestors: Vec<(Block, usize)> = Vec::new();
        for block in cfg.dominator_preorder() {
            while let Some((_, mark)) = ancestors.pop_if(|(above, _)| !cfg.dominates(*above, block)) {
                self.undo.drain(mark..).rev().for_each(|(cell, value)| self.current[cell] = value);
            }
            ancestors.push((block, self.undo.len()));
            let first = self.function.blocks[block].params.len() - merged[block].len();
            for (index, &cell) in merged[block].iter().enumerate() {
                self.assign(cell, self.function.blocks[block].params[first + index]);
            }
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                self.rename_inst(inst);
            }
            let data = &mut self.function.blocks[block];
            data.insts = std::mem::take(&mut self.out);
            data.terminator.map_uses(|value| self.substitution.get(value));
            for edge in data.terminator.edges_mut() {
                edge.args.extend(merged[edge.to].iter().map(|&cell| self.current[cell]));
            }
        }
    }

    fn rename_inst(&mut self, mut inst: Inst) {
        let place = self.promoted(&inst);
        inst.args.iter_mut().for_each(|arg| *arg = self.substitution.get(*arg));
        let Some((slot, offset)) = place else { return self.out.push(inst) };
        self.origin = inst.origin;
        match inst.op {
            Op::Declare => {
                for cell in self.cells_within(slot, &(0..u64::MAX)) {
                    let undefined = self.undefined(cell);
                    self.assign(cell, undefined);
                }
            }
            Op::Load(_) => {
                for (result, bytes) in self.components(&inst, offset) {
                    let value = self.read(self.cells_within(slot, &bytes), self.function.ty(result));
                    self.substitution.set(result, value);
                }
            }
            Op::Store(_) => {
                for (value, bytes) in self.components(&inst, offset) {
                    self.write(self.cells_within(slot, &bytes), value);
                }
            }
            _ => {}
        }
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let result = self.function.new_value(ty);
        self.out.push(Inst::new(op, args, &[result], self.origin));
        result
    }

    /// The same bytes as another type of the same size.
    fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        let from = self.function.ty(value);
        let integer = Type::integer(self.size(to));
        let op = match (from, to) {
            _ if from == to => return value,
            _ if from != integer && to != integer => {
                let bits = self.reinterpret(value, integer);
                return self.reinterpret(bits, to);
            }
            (Type::Ptr, _) => Convert::PtrToInt,
            (_, Type::Ptr) => Convert::IntToPtr,
            _ => Convert::Bitcast,
        };
        self.emit(Op::Convert(op), &[value], to)
    }

    /// A cell's distance from the first of a range, in bits.
    fn shift(&mut self, cells: &Range<usize>, cell: usize, ty: Type) -> Value {
        self.function.bits(ty, 8 * (self.cells[cell].bytes.start - self.cells[cells.start].bytes.start))
    }

    fn read(&mut self, cells: Range<usize>, ty: Type) -> Value {
        if cells.len() == 1 {
            return self.reinterpret(self.current[cells.start], ty);
        }
        let integer = Type::integer(self.size(ty));
        let mut whole = self.function.bits(integer, 0);
        for cell in cells.clone() {
            let bits = self.reinterpret(self.current[cell], Type::integer(self.size(self.cells[cell].ty)));
            let extended = self.emit(Op::Convert(Convert::ZeroExtend), &[bits], integer);
            let shift = self.shift(&cells, cell, integer);
            let placed = self.emit(Op::Binary(Binary::Shl), &[extended, shift], integer);
            whole = self.emit(Op::Binary(Binary::Or), &[placed, whole], integer);
        }
        self.reinterpret(whole, ty)
    }

    fn write(&mut self, cells: Range<usize>, value: Value) {
        let integer = Type::integer(self.size(self.function.ty(value)));
        for cell in cells.clone() {
            let ty = self.cells[cell].ty;
            let mut piece = value;
            if cells.len() > 1 {
                let whole = self.reinterpret(value, integer);
                let shift = self.shift(&cells, cell, integer);
                let lowered = self.emit(Op::Binary(Binary::LShr), &[whole, shift], integer);
                piece = self.emit(Op::Convert(Convert::Truncate), &[lowered], Type::integer(self.size(ty)));
            }
            let piece = self.reinterpret(piece, ty);
            self.assign(cell, piece);
        }
    }
}

/// Cuts a slot at the ends of every piece that is accessed.
fn partition(slot: Slot, mut pieces: Vec<(u64, u64, Type)>) -> Option<Vec<Cell>> {
    pieces.sort_unstable();
    pieces.dedup();
    let mut cuts: Vec<u64> = pieces.iter().flat_map(|&(start, end, _)| [start, end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut cells = Vec::new();
    let mut next = 0;
    let mut covered = 0;
    for pair in cuts.windows(2) {
        let mut start = pair[0];
        let end = pair[1];
        let mut exact = None;
        while let Some(&(_, piece_end, ty)) = pieces.get(next).filter(|piece| piece.0 == start) {
            covered = covered.max(piece_end);
            next += 1;
            exact = if piece_end == end { Some(ty) } else { exact };
        }
        while start < end.min(covered) {
            let size = 1 << (end - start).ilog2();
            cells.push(Cell { slot, bytes: start..start + size, ty: exact.unwrap_or(Type::integer(size)) });
            start += size;
        }
    }
    (cells.len() <= MAX_CELLS_IN_SLOT).then_some(cells)
}

fn dominance_frontiers(cfg: &Cfg) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &join in &cfg.order {
        for &from in cfg.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) =
                runner.filter(|&block| runner != cfg.dominator(join) && frontiers[block].last() != Some(&join))
            {
                frontiers[block].push(join);
                runner = cfg.dominator(block);
            }
        }
    }
    frontiers
}
