//! Turns a loop's instructions into programs.

mod arith;
mod convert;
mod loads;
mod steps;

use super::Work;
use super::opcodes::Opcode;
use super::program::{Array, Constant, Effect, Id, Kind, Node, Program, Routine, Shadows, Source, Widening};
use crate::arithmetic::{self, Arithmetic};
use crate::plan::{Move, Reader};
use crate::width::Width;
use crate::{Binding, Place, Plan, Taint};
pub use arith::Vectors;
use loads::Windows;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavegrind_ir::{Binary, Compare, Convert, Inst, Op, Type, Value};

type Shadowed = arithmetic::Shadowed<Vectors>;

/// How much a form of a burst can deal with.
#[derive(Clone, Copy)]
pub struct Care {
    /// If not, all its varying loads are gathered.
    pub expects_shapes: bool,
    pub tests_shadows: bool,
}

pub struct Lowering<'a> {
    plan: &'a Plan,
    taint: &'a Taint,
    bindings: &'a [Binding],
    work: Work<'a>,
    /// `None` for a phase's own lane loop.
    care: Option<Care>,
    program: Program,
    values: FxHashMap<Value, Shadowed>,
    windows: Windows,
    /// Not 0 in the lanes that make a burst give up, if they are active.
    faults: Option<Id>,
}

impl<'a> Lowering<'a> {
    pub fn new(
        plan: &'a Plan,
        taint: &'a Taint,
        bindings: &'a [Binding],
        work: Work<'a>,
        care: Option<Care>,
    ) -> Option<Self> {
        Some(Self {
            plan,
            taint,
            bindings,
            work,
            care,
            program: Program::new(plan.width?),
            values: FxHashMap::default(),
            windows: Windows::default(),
            faults: None,
        })
    }

    pub fn finish(mut self) -> Option<Routine> {
        let Work { block, insts, moves } = self.work;
        let all = &self.plan.function().blocks[block].insts;
        for &index in insts {
            self.inst(index, &all[index])?;
            for result in &all[index].results {
                if let Some(&lanes) = self.values.get(result).filter(|_| self.is_read_afterwards(*result)) {
                    self.store(*result, lanes);
                }
            }
        }
        let mut programs = Vec::new();
        // A move cannot be taken back, so it waits for a loop of its own if this one may give up.
        if let Some(faults) = self.faults {
            let is_own = |arg| self.plan.frame.reader(arg) == Reader::Move;
            for &(_, arg, _) in moves.iter().filter(|&&(_, arg, _)| is_own(arg)) {
                self.values.get(&arg).copied().into_iter().for_each(|lanes| self.store(arg, lanes));
            }
            let active = self.mask(None);
            let active_faults = self.program.compute(Opcode::And, &[faults, active.low]);
            self.program.effect(Effect::GiveUp, active_faults);
            let next = Program::new(self.program.width);
            programs.push(std::mem::replace(&mut self.program, next));
            self.values.clear();
        }
        self.make_moves(moves);
        programs.push(self.program);
        let shadows = match self.care {
            Some(Care { tests_shadows: true, .. }) => Shadows::Tested,
            _ if self.taint.follows_memory() => Shadows::Refused,
            _ => Shadows::Absent,
        };
        let is_whole = !programs.iter().any(|program| program.is_incomplete);
        is_whole.then_some(Routine { windows: self.windows.all, programs, shadows })
    }

    fn is_read_afterwards(&self, value: Value) -> bool {
        match (self.plan.frame.reader(value), self.care) {
            (Reader::Later, _) => true,
            (Reader::None, _) | (_, Some(_)) => false,
            (Reader::Decision, None) => self.taint.has(value),
            (Reader::Phase | Reader::Move, None) => true,
        }
    }

    fn inst(&mut self, index: usize, inst: &Inst) -> Option<()> {
        let result = match inst.op {
            Op::Load(access) => return self.load(self.plan.site_number(self.work.block, index), inst, access),
            Op::Summarize => return Some(()),
            // After a phase's own loop, its caller looks at the condition's home.
            Op::Decide if self.care.is_none() || !self.taint.has(inst.args[0]) => return Some(()),
            Op::Decide | Op::Guard(_) => {
                let condition = self.value(inst.args[0]);
                let lanes = if inst.op == Op::Decide { condition.shadow? } else { condition.value };
                self.add_faults(lanes.low);
                return Some(());
            }
            Op::Reach(_) => return None,
            Op::LanesLess if self.taint.has(inst.results[0]) => return None,
            Op::LanesLess => Shadowed { value: self.lanes_less(inst), shadow: None },
            _ => {
                let args: SmallVec<[Shadowed; 3]> = inst.args.iter().map(|&arg| self.value(arg)).collect();
                self.program.inst(self.plan.function(), inst, &args, self.taint.has(inst.results[0]))
            }
        };
        self.values.insert(inst.results[0], result);
        Some(())
    }

    fn lanes_less(&mut self, inst: &Inst) -> Vectors {
        let ty = self.plan.function().ty(inst.args[1]);
        let [a, b] = [0, 2].map(|side| {
            let [mut lanes, addend] = [side, side + 1].map(|at| self.value(inst.args[at]).value);
            if ty.is_wide() {
                lanes = self.program.op(&Op::Convert(Convert::SignExtend), &[lanes], Type::I32, ty);
            }
            self.program.binary(Binary::Add, ty, lanes, addend)
        });
        self.program.compare(Compare::SLt, ty, a, b)
    }

    fn add_faults(&mut self, lanes: Id) {
        self.faults = Some(self.faults.map_or(lanes, |others| self.program.compute(Opcode::Or, &[others, lanes])));
    }

    fn value(&mut self, value: Value) -> Shadowed {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let ty = self.plan.function().ty(value);
        let is_tainted = self.taint.has(value);
        let place = self.plan.place(value).expect("what a wide loop reads has a home");
        let lanes = match place {
            Place::Constant(bits) => self.program.shadowed_constant(ty, bits, is_tainted),
            _ => Shadowed {
                value: self.fetch(value, place),
                shadow: is_tainted.then(|| self.fetch(value, place.displaced(self.plan.frame.shadow))),
            },
        };
        self.values.insert(value, lanes);
        lanes
    }

    fn fetch(&mut self, value: Value, place: Place) -> Vectors {
        let is_wide = self.plan.function().ty(value).is_wide();
        let mut array = |home, half| self.program.source(Source::Array(Array { home, half }));
        match place {
            Place::Narrow(home) => array(home, None).into(),
            Place::Wide(home) => Vectors::pair(array(home, Some(0)), array(home, Some(1))),
            Place::Mask(home) if self.plan.is_varying(value) => self.mask(Some(home)),
            Place::Mask(home) | Place::Scalar(home) => {
                Vectors::alike(self.program.source(Source::Scalar { home, is_wide }), is_wide)
            }
            Place::Constant(_) => unreachable!("a constant is not fetched"),
        }
    }

    /// The mask at a frame offset, or else the loop's own, as `Bool`s.
    fn mask(&mut self, home: Option<u32>) -> Vectors {
        let program = &mut self.program;
        let bits = program.add(Node { kind: Kind::Mask(home), inputs: SmallVec::new(), is_invariant: false });
        if program.width == Width::Avx512 {
            return bits.into();
        }
        let own = program.table(Constant::LaneBits);
        let picked = program.compute(Opcode::And, &[bits, own]);
        program.compute(Opcode::Equal32, &[picked, own]).into()
    }

    fn store(&mut self, value: Value, lanes: Shadowed) {
        let ty = self.plan.function().ty(value);
        let place = self.plan.place(value).expect("what is read afterwards has a home");
        self.store_at(value, place, lanes.value);
        if self.taint.has(value) {
            let shadow = lanes.shadow.unwrap_or_else(|| self.program.constant(ty.as_integer(), 0));
            self.store_at(value, place.displaced(self.plan.frame.shadow), shadow);
        }
    }

    fn store_at(&mut self, value: Value, place: Place, lanes: Vectors) {
        let effect = match place {
            Place::Wide(home) => {
                self.program.effect(Effect::StoreArray(Array { home, half: Some(1) }), lanes.upper());
                Effect::StoreArray(Array { home, half: Some(0) })
            }
            Place::Narrow(home) => Effect::StoreArray(Array { home, half: None }),
            Place::Mask(home) if self.plan.is_varying(value) => Effect::StoreMask { home },
            Place::Mask(home) => Effect::StoreScalar { home, widening: Widening::Sign },
            Place::Scalar(home) if lanes.high.is_some() => Effect::StoreScalar { home, widening: Widening::None },
            Place::Scalar(home) => Effect::StoreScalar { home, widening: Widening::Zeros },
            Place::Constant(_) => unreachable!("a constant is not stored"),
        };
        self.program.effect(effect, lanes.low);
    }

    /// All are read before any is written.
    fn make_moves(&mut self, moves: &[Move]) {
        let shadow = self.plan.frame.shadow;
        let homes = Vec::from_iter(moves.iter().filter_map(|&(param, ..)| self.plan.frame.home(param)));
        let mut passed = Vec::new();
        for &(param, arg, blends) in moves {
            let mut new = self.value(arg);
            if blends {
                let active = self.mask(None);
                let old = self.value(param);
                new = self.program.blend(self.plan.function().ty(param), active, new, old);
            }
            let mut secure = |id: Id| match self.program.nodes[id].kind {
                Kind::Source(Source::Array(array)) if homes.contains(&(array.home % shadow)) => {
                    self.program.compute(Opcode::Copy, &[id])
                }
                _ => id,
            };
            let shadow = new.shadow.map(|shadow| shadow.map(&mut secure));
            passed.push((param, Shadowed { value: new.value.map(secure), shadow }));
        }
        passed.into_iter().for_each(|(param, new)| self.store(param, new));
    }
}
