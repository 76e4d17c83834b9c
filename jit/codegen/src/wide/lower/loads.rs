//! A burst's loads: the windows that they share, and the vectors that they fill.

use super::steps::{Sum, likely_step};
use super::{Lowering, Shadowed, Vectors};
use crate::Place;
use crate::arithmetic::Arithmetic;
use crate::wide::opcodes::{EVEN_WORDS, HIGH_PAIRS, LOW_PAIRS, ODD_WORDS, Opcode};
use crate::wide::program::{Constant, Fill, Id, Kind, Load, Node, Pointer, Source};
use crate::wide::window::{Field, Spacing, Window};
use smallvec::SmallVec;
use wavegrind_ir::{Access, Binary, Inst, Space, Type, Value};
use wavegrind_passes::Indexing;

/// Displacements and strides stay below this, so that their sums fit 32 bits.
const NEAR: i64 = 1 << 24;

#[derive(Default)]
pub struct Windows {
    pub all: Vec<Window>,
    /// The base and the addend of each one's first load.
    anchors: Vec<[Sum; 2]>,
}

impl Windows {
    /// Returns the window that takes in one load's own, and the load's displacement there.
    fn add(&mut self, new: Window, parts: [Sum; 2]) -> (usize, i32) {
        for (number, (window, anchor)) in self.all.iter_mut().zip(&self.anchors).enumerate() {
            let Some((displacement, addend)) = distance(window, anchor, &new, &parts) else { continue };
            window.bytes = window.bytes.start.min(displacement)..window.bytes.end.max(displacement + new.bytes.end);
            window.addends = [window.addends[0].min(addend), window.addends[1].max(addend)];
            window.watchers |= new.watchers;
            return (number, displacement);
        }
        self.all.push(new);
        self.anchors.push(parts);
        (self.all.len() - 1, 0)
    }
}

/// How far a load's bytes and its addend lie from those of a window's first, if one test serves both.
fn distance(window: &Window, anchor: &[Sum; 2], new: &Window, parts: &[Sum; 2]) -> Option<(i32, i32)> {
    let kind = |of: &Window| (of.spacing, of.scale, of.is_signed, of.align, of.roots);
    let is_near = |distance: &i64| (-NEAR..NEAR).contains(distance);
    let base = parts[0].beyond(&anchor[0]).map(u64::cast_signed).filter(is_near)?;
    if kind(window) != kind(new) {
        return None;
    }
    if window.spacing == Spacing::Gathered {
        // Their indices differ, so a wider window would refuse some that lie inside.
        return (base == 0 && window.bytes == new.bytes && window.skew == new.skew).then_some((0, 0));
    }
    let addend = Some(i64::from(parts[1].beyond(&anchor[1])? as i32)).filter(is_near)?;
    let displacement = Some(base + addend * i64::from(window.scale)).filter(is_near)?;
    let is_aligned = (displacement + i64::from(window.skew) - i64::from(new.skew)) % i64::from(window.align) == 0;
    is_aligned.then_some((displacement as i32, addend as i32))
}

/// Where one load's lanes lie.
#[derive(Clone, Copy)]
struct Address {
    pointer: Pointer,
    displacement: i32,
    /// Of a gathered load: each lane's place.
    places: Option<Id>,
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, site: usize, inst: &Inst, access: Access) -> Option<()> {
        let indexing = self.plan.indexing(inst.args[0]);
        if self.plan.uses(inst).chain(inst.results.iter().copied()).any(|value| self.taint.has(value)) {
            return None;
        }
        let ty = self.plan.function().ty(inst.results[0]);
        let count = inst.results.len() as i32;
        let base = indexing.map_or(inst.args[0], |parts| parts.base);
        let window = Window {
            spacing: indexing.map_or(Spacing::Uniform, |parts| self.spacing(parts)),
            base: self.plan.place(base)?,
            addend: indexing.map_or(Some(Place::Constant(0)), |parts| self.plan.place(parts.addend))?,
            scale: indexing.map_or(0, |parts| parts.scale),
            is_signed: indexing.is_none_or(|parts| parts.signed),
            bytes: 0..count * ty.bits() as i32 / 8,
            addends: [0; 2],
            align: access.align.max(1),
            skew: access.skew,
            watchers: self.bindings[site].watchers,
            roots: self.bindings[site].roots,
            looks_ahead: access.space != Space::Local,
        };
        let gathered = indexing.filter(|_| window.spacing == Spacing::Gathered);
        let addend = indexing.map_or_else(Sum::default, |parts| Sum::of(self.plan, parts.addend));
        let (window, displacement) = self.windows.add(window, [Sum::of(self.plan, base), addend]);
        let places = gathered.map(|parts| self.places(window, parts));
        let address = Address { pointer: Pointer { window, is_shadow: false }, displacement, places };
        for (&result, value) in inst.results.iter().zip(self.components(address, ty, count)) {
            self.values.insert(result, Shadowed { value, shadow: None });
        }
        if self.care?.tests_shadows {
            self.test_shadow(address, count * ty.bits() as i32 / 8);
        }
        Some(())
    }

    fn spacing(&self, parts: Indexing) -> Spacing {
        let is_expected = self.care.is_some_and(|care| care.expects_shapes) && !self.makes(parts.summary);
        let is_near = |step: &i64| step.unsigned_abs().saturating_mul(parts.scale.into()) < NEAR as u64;
        match (likely_step(self.plan, parts.index).filter(is_near), self.plan.frame.home(parts.summary)) {
            (Some(step), Some(summary)) if is_expected => {
                Spacing::Strided { summary, step: step as i32, is_wide: self.plan.function().ty(parts.index).is_wide() }
            }
            _ => Spacing::Gathered,
        }
    }

    /// Whether one of the loop's own instructions gives a value.
    fn makes(&self, value: Value) -> bool {
        let insts = &self.plan.function().blocks[self.work.block].insts;
        self.work.insts.iter().any(|&index| insts[index].results.contains(&value))
    }

    /// Each lane's index, in the units of the window's address scale. All lie inside: one that would not is a fault.
    fn places(&mut self, window: usize, parts: Indexing) -> Id {
        const TY: Type = Type::I32;
        let mut index = self.value(parts.index).value;
        if index.high.is_some() {
            let upper = self.program.binary_with(Binary::LShr, Type::I64, index, 32);
            let upper = self.program.low_words(upper);
            self.add_faults(upper.low);
            index = self.program.low_words(index);
        }
        let addend = self.value(parts.addend).value;
        let sum = self.program.binary(Binary::Add, TY, index, addend);
        // What an inactive lane holds would only cost a cache miss.
        let active = self.mask(None);
        let wanted = self.program.binary(Binary::And, TY, sum, active);
        let last = self.program.source(Source::Stacked(Field::LastIndex.of(window)));
        let inside = self.program.binary(Binary::UMin, TY, wanted, last.into());
        let outside = self.program.binary(Binary::Xor, TY, wanted, inside);
        self.add_faults(outside.low);

        let Window { scale, align, .. } = self.windows.all[window];
        let address_scale = self.windows.all[window].address_scale();
        let offsets = match scale.is_power_of_two() {
            true => self.program.binary_with(Binary::Shl, TY, inside, scale.ilog2().into()),
            false => self.program.binary_with(Binary::Mul, TY, inside, scale.into()),
        };
        if scale % align != 0 {
            let misaligned = self.program.binary_with(Binary::And, TY, offsets, (align - 1).into());
            self.add_faults(misaligned.low);
        }
        if address_scale == scale { inside.low } else { offsets.low }
    }

    fn test_shadow(&mut self, address: Address, bytes: i32) {
        let window = address.pointer.window;
        let address = Address { pointer: Pointer { window, is_shadow: true }, ..address };
        let [polarity, has_shadow] =
            [Field::Polarity, Field::HasShadow].map(|field| self.program.source(Source::Stacked(field.of(window))));
        let ty = Type::integer(1 << bytes.trailing_zeros().min(2));
        let expected = self.program.binary_with(Binary::And, Type::I32, polarity.into(), ty.mask());
        for part in self.components(address, ty, bytes * 8 / ty.bits() as i32) {
            let undefined = self.program.compute(Opcode::Xor, &[part.low, expected.low]);
            let undefined = self.program.compute(Opcode::And, &[undefined, has_shadow]);
            self.add_faults(undefined);
        }
    }

    fn components(&mut self, address: Address, ty: Type, count: i32) -> Vec<Vectors> {
        let size = ty.bits() as i32 / 8;
        let stride = self.windows.all[address.pointer.window].stride();
        if address.places.is_none() && stride == 0 {
            let copy = |component| {
                let copies = Vectors::alike(self.fill(address, component * size, Fill::Copies(size)), ty.is_wide());
                if size < 4 { self.program.binary_with(Binary::And, Type::I32, copies, ty.mask()) } else { copies }
            };
            return (0..count).map(copy).collect();
        }
        if count == 1 && stride == size {
            let low = self.fill(address, 0, Fill::Row(size.min(4)));
            let high = ty.is_wide().then(|| self.fill(address, self.program.width.bytes(), Fill::Row(4)));
            return vec![Vectors { low, high }];
        }
        let mut components = Vec::new();
        let mut done = 0;
        while done < count * size {
            let bytes = 1 << (count * size - done).min(16).ilog2();
            let words = self.words(address, done, bytes);
            match ty.is_wide() {
                true => components.extend(words.chunks(2).map(|pair| self.join(pair[0], pair[1]))),
                false => words.iter().for_each(|&word| components.extend(self.fields(word, bytes.min(4), ty))),
            }
            done += bytes;
        }
        components
    }

    /// Each lane's `bytes` from `skip` on, as a vector for each word of them.
    fn words(&mut self, address: Address, skip: i32, bytes: i32) -> SmallVec<[Id; 4]> {
        let lanes_in_vector = (16 / bytes).min(4);
        let firsts = (0..4).step_by(lanes_in_vector as usize);
        let pieces =
            SmallVec::<[Id; 4]>::from_iter(firsts.map(|first| self.fill(address, skip, Fill::Pieces { bytes, first })));
        let mut shuffle =
            |a, b, picks: [u8; 2]| picks.map(|pick| self.program.compute_with(Opcode::Shuffle, &[a, b], pick));
        match pieces[..] {
            [a, b] => shuffle(a, b, [EVEN_WORDS, ODD_WORDS])[..].into(),
            [a, b, c, d] => {
                let [front, back] = [[a, b], [c, d]].map(|[a, b]| shuffle(a, b, [LOW_PAIRS, HIGH_PAIRS]));
                (0..2).flat_map(|pair| shuffle(front[pair], back[pair], [EVEN_WORDS, ODD_WORDS])).collect()
            }
            _ => pieces,
        }
    }

    /// The components in the first `bytes` of a word, whose others are 0.
    fn fields(&mut self, word: Id, bytes: i32, ty: Type) -> SmallVec<[Vectors; 4]> {
        if 8 * bytes as u32 == ty.bits() {
            return [word.into()][..].into();
        }
        let field = |first_bit| {
            let shifted = self.program.binary_with(Binary::LShr, Type::I32, word.into(), first_bit);
            self.program.binary_with(Binary::And, Type::I32, shifted, ty.mask())
        };
        (0..8 * bytes as u64).step_by(ty.bits() as usize).map(field).collect()
    }

    fn join(&mut self, low: Id, high: Id) -> Vectors {
        let [low, high] = [low, high].map(|words| self.program.widen(Opcode::ZeroExtend32, words));
        let high = self.program.binary_with(Binary::Shl, Type::I64, high, 32);
        self.program.binary(Binary::Or, Type::I64, low, high)
    }

    fn fill(&mut self, address: Address, skip: i32, fill: Fill) -> Id {
        let Address { pointer, displacement, places } = address;
        let window = &self.windows.all[pointer.window];
        let is_invariant = window.spacing == Spacing::Uniform;
        let may_be_row = matches!(fill, Fill::Pieces { bytes: bytes @ ..=4, .. } if bytes as u32 == window.scale);
        let irregularity = places.filter(|_| may_be_row).map(|places| {
            let first = self.program.compute(Opcode::Broadcast32, &[places]);
            let iota = self.program.table(Constant::Iota);
            let row = self.program.compute(Opcode::Add32, &[first, iota]);
            self.program.compute(Opcode::Xor, &[row, places])
        });
        let kind = Kind::Load(Load { pointer, displacement: displacement + skip, fill });
        self.program.add(Node { kind, inputs: places.into_iter().chain(irregularity).collect(), is_invariant })
    }
}
