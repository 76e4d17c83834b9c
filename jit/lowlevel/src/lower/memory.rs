//! Loads, stores and atomics.

use super::function::Emitter;
use super::narrowing::VectorLoad;
use crate::types::{self, Run};
use crate::{Id, MemoryAccess};
use anyhow::{Result, bail, ensure};
use wavegrind_builtins::{AtomicCall, emit_atomic};
use wavegrind_ir::{Access, AtomicOp, CType, Op, Scalar, Space, Type, Value, Values, align_at};

/// No device aligns its memory more.
const MAX_ALIGN: u64 = 1 << 16;

/// The given one, or else the type's.
pub(super) fn alignment(given: Option<u64>, ty: &CType) -> Result<u64> {
    let align = given.filter(|&align| align != 0).unwrap_or_else(|| types::align(ty));
    ensure!(align.is_power_of_two() && align <= MAX_ALIGN, "an alignment of {align} bytes is not supported");
    Ok(align)
}

/// Where an object lies, and what is promised of that.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub pointer: Value,
    pub space: Space,
    pub align: u64,
    pub is_volatile: bool,
    /// Whether it is moved as a whole, so that undefined bytes in it are no fault.
    pub is_aggregate: bool,
}

impl Place {
    pub fn new(pointer: Value, space: Space, access: MemoryAccess, ty: &CType) -> Result<Self> {
        let align = alignment(access.align, ty)?;
        Ok(Self { pointer, space, align, is_volatile: access.is_volatile, is_aggregate: ty.is_aggregate() })
    }

    pub fn access(self, run: Run) -> Access {
        let align = align_at(self.align, run.offset).min(run.align);
        Access { volatile: self.is_volatile, aggregate: self.is_aggregate, ..Access::new(self.space, align) }
    }
}

impl Emitter<'_, '_> {
    pub fn load_run(&mut self, from: Place, run: Run) -> Values {
        let pointer = self.builder.displaced(from.pointer, run.offset);
        self.builder.load(from.access(run), pointer, run.stored_type(), run.count)
    }

    pub fn store_run(&mut self, to: Place, run: Run, values: &[Value]) {
        let pointer = self.builder.displaced(to.pointer, run.offset);
        self.builder.store(to.access(run), pointer, values);
    }

    pub fn load(&mut self, pointer: Id, access: MemoryAccess, ty: &CType) -> Result<Values> {
        let address = self.accessed(pointer)?;
        let space = types::space(self.ty(pointer))?;
        let values = self.load_at(address, space, access, ty)?;
        if matches!(ty, CType::Vector(scalar, _) if *scalar != Scalar::Bool) {
            let access = Place::new(address, space, access, ty)?.access(types::runs(ty)?[0]);
            self.narrowing.note_load(VectorLoad {
                pointer: address,
                access,
                components: values.clone(),
                span: self.builder.span,
            });
        }
        Ok(values)
    }

    pub fn load_at(&mut self, pointer: Value, space: Space, access: MemoryAccess, ty: &CType) -> Result<Values> {
        let place = Place::new(pointer, space, access, ty)?;
        let mut values = Values::new();
        for run in types::runs(ty)? {
            let loaded = self.load_run(place, run);
            values.extend(
                loaded.into_iter().map(|value| if run.ty == Type::Bool { self.is_not_zero(value) } else { value }),
            );
        }
        Ok(values)
    }

    pub fn store(&mut self, pointer: Id, access: MemoryAccess, value: Id) -> Result<()> {
        let ty = self.ty(value);
        let place = Place::new(self.accessed(pointer)?, types::space(self.ty(pointer))?, access, ty)?;
        let as_stored = |this: &mut Self, value| match this.builder.ty(value) {
            Type::Bool => this.builder.resize(value, Type::I8, false),
            _ => value,
        };
        let values = Values::from_iter(self.values(value)?.into_iter().map(|value| as_stored(self, value)));
        let mut rest = &values[..];
        for run in types::runs(ty)? {
            let own = rest.split_off(..run.count).unwrap_or_default();
            match ty {
                CType::Vector(..) => {
                    self.narrowing.store(&mut self.builder, place.pointer, place.access(run), value, own)
                }
                _ => self.store_run(place, run, own),
            }
        }
        self.narrowing.forget();
        Ok(())
    }

    pub fn start_lifetime(&mut self, pointer: Id) -> Result<()> {
        let address = self.scalar(pointer)?;
        if self.slot_at(address).is_some() {
            self.builder.emit(Op::Declare, &[address], &[]);
        }
        Ok(())
    }

    pub fn atomic(&mut self, op: AtomicOp, is_legacy: bool, args: &[Id], result: &CType) -> Result<Values> {
        let &[order, failure_order, scope, pointer, ref given @ ..] = args else {
            bail!("an atomic has too few operands")
        };
        let ty = given.first().map_or(result, |&operand| self.ty(operand));
        let word = match types::leaves(ty)?[..] {
            [held] if held.bits() == 32 => Scalar::UInt,
            [held] if held.bits() == 64 => Scalar::ULong,
            _ => bail!("an atomic access to a `{ty}` is not supported"),
        };
        let mut operands = vec![self.accessed(pointer)?];
        for &operand in given {
            let operand = self.scalar(operand)?;
            operands.push(self.bits_of(operand));
        }
        let mut number = |id: Id| {
            let value = self.index(id)?;
            Ok::<_, anyhow::Error>(self.builder.resize(value, Type::I32, false))
        };
        let call = AtomicCall {
            order: number(order)?,
            failure_order: number(failure_order)?,
            scope: number(scope)?,
            op,
            space: types::space(self.ty(pointer))?,
            is_legacy,
            operands: &operands,
            word,
        };
        let old = emit_atomic(&mut self.builder, &call);
        Ok(old
            .zip(types::leaves(result)?.first())
            .map(|(old, &held)| self.value_with_bits(old, held))
            .into_iter()
            .collect())
    }
}
