//! Computes addresses, and follows what each is known to point at.

use super::function::Emitter;
use crate::{Id, Program, VariableId, types};
use anyhow::{Context, Result};
use wavegrind_builtins::operators;
use wavegrind_ir::{CType, Scalar, Value, Values};

/// What is known of a pointer from the instructions that made it. LLVM's pointers have no pointee in their type.
#[derive(Clone)]
pub(super) struct PointerFacts {
    pub pointee: CType,
    role: Role,
    /// The variable that it lies in, and its offset there.
    pub variable: Option<(VariableId, i64)>,
    /// Those that lead to it within inner arrays. They are checked if it is accessed.
    subscripts: Vec<Subscript>,
}

/// What the pointee is to the object that holds it.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Whole,
    Member,
    Element,
}

#[derive(Clone, Copy)]
struct Subscript {
    index: Value,
    length: u32,
    is_member: bool,
}

impl PointerFacts {
    pub fn whole(ty: CType) -> Self {
        Self { pointee: ty, role: Role::Whole, variable: None, subscripts: Vec::new() }
    }

    pub fn of_variable(variable: VariableId, ty: CType) -> Self {
        Self { variable: Some((variable, 0)), ..Self::whole(ty) }
    }
}

/// One index of an address: it steps over elements of some size, or is the constant offset of a field.
enum Step {
    Elements { stride: u64, length: Option<u64> },
    Field(u64),
}

/// The step that an index takes within a type, and the type that it leads to.
fn step<'t>(program: &Program, ty: &'t CType, index: Id) -> Result<(Step, &'t CType)> {
    Ok(match ty {
        CType::Array(element, length) => (Step::Elements { stride: types::size(element)?, length: *length }, element),
        CType::Record(_) => {
            let (field, offset) =
                types::part(ty, program.known_bits(index).context("a field's number is no constant")?)?;
            (Step::Field(offset), field)
        }
        _ => {
            let component = types::part(ty, 0)?.0;
            (Step::Elements { stride: types::size(component)?, length: None }, component)
        }
    })
}

fn known_index(program: &Program, index: Id) -> Option<i64> {
    Some(types::scalar(&program.values[index].ty).ok()?.value_type().sign_extend(program.known_bits(index)?))
}

/// In bytes. `None` unless each index is a constant.
pub(super) fn constant_offset(program: &Program, mut ty: &CType, indices: &[Id]) -> Result<Option<i64>> {
    let Some((&first, rest)) = indices.split_first() else { return Ok(Some(0)) };
    let scaled = |index, stride: u64| known_index(program, index).map(|index| index.wrapping_mul(stride as i64));
    let mut total = scaled(first, types::size(ty)?);
    for &index in rest {
        let (step, inner) = step(program, ty, index)?;
        let bytes = match step {
            Step::Elements { stride, .. } => scaled(index, stride),
            Step::Field(offset) => Some(offset as i64),
        };
        total = total.zip(bytes).map(|(total, bytes)| total.wrapping_add(bytes));
        ty = inner;
    }
    Ok(total)
}

impl Emitter<'_, '_> {
    /// What is known of a pointer whose value has been asked for.
    pub fn facts_of(&self, pointer: Id) -> Option<PointerFacts> {
        let by_type = || match self.ty(pointer) {
            CType::Pointer(to) if to.ty != CType::Void => {
                Some(PointerFacts { role: Role::Element, ..PointerFacts::whole(to.ty.clone()) })
            }
            _ => None,
        };
        self.pointer_facts.get(&pointer).cloned().or_else(by_type)
    }

    /// For a cast. What the pointer was made for says more than what it is cast to.
    pub fn pass_facts_on(&mut self, from: Id, to: Id) {
        self.pointer_facts.extend(self.facts_of(from).map(|facts| (to, facts)));
    }

    pub fn offset(&mut self, base: Id, stepped: &CType, indices: &[Id], result: Id) -> Result<Values> {
        let mut pointer = self.scalar(base)?;
        let Some((&first, rest)) = indices.split_first() else { return Ok(Values::from_elem(pointer, 1)) };
        let known = self.facts_of(base);
        let start = known.as_ref().and_then(|known| known.variable);
        // A step over whole objects leaves whatever array the pointer was in.
        let kept = known.filter(|_| self.program.known_bits(first) == Some(0));
        // A union's member is reached by a mere cast.
        let is_member =
            |kept: &PointerFacts| matches!(kept.pointee, CType::Record(_)) && matches!(stepped, CType::Array(..));
        let mut role =
            kept.as_ref().map_or(Role::Element, |kept| if is_member(kept) { Role::Member } else { kept.role });
        let mut subscripts = kept.map(|kept| kept.subscripts).unwrap_or_default();
        // An optimiser may merge steps into one that leaves an inner array, and so may the folding of constants.
        let is_as_written = self.source.is_unoptimised && self.program.values[result].constant.is_none();

        pointer = self.step_over(pointer, first, types::size(stepped)?)?;
        let mut ty = stepped;
        for &index in rest {
            let (step, inner) = step(self.program, ty, index)?;
            match step {
                Step::Elements { stride, length } => {
                    pointer = self.step_over(pointer, index, stride)?;
                    let is_member = role == Role::Member;
                    // A member of one element is the old way to write a flexible array.
                    let length =
                        length.filter(|&length| length > u64::from(is_member) && role != Role::Whole && is_as_written);
                    if let Some(length) = length {
                        subscripts.push(Subscript { index: self.index(index)?, length: length as u32, is_member });
                    }
                    role = Role::Element;
                }
                Step::Field(offset) => {
                    pointer = self.builder.displaced(pointer, offset);
                    role = Role::Member;
                }
            }
            ty = inner;
        }
        let offset = constant_offset(self.program, stepped, indices)?;
        let variable = start.zip(offset).map(|((variable, start), offset)| (variable, start.wrapping_add(offset)));
        self.pointer_facts.insert(result, PointerFacts { pointee: ty.clone(), role, variable, subscripts });
        Ok(Values::from_elem(pointer, 1))
    }

    fn step_over(&mut self, pointer: Value, index: Id, stride: u64) -> Result<Value> {
        if self.program.known_bits(index) == Some(0) {
            return Ok(pointer);
        }
        let index = self.index(index)?;
        Ok(operators::offset(&mut self.builder, pointer, index, Scalar::Long, stride as i64))
    }

    /// The value of a pointer that is about to be accessed. The subscripts that lead to it are guarded.
    pub fn accessed(&mut self, pointer: Id) -> Result<Value> {
        let value = self.scalar(pointer)?;
        self.guard_subscripts(pointer);
        Ok(value)
    }

    /// Does nothing for a value that is no pointer into an inner array.
    pub fn guard_subscripts(&mut self, pointer: Id) {
        let subscripts = self.pointer_facts.get(&pointer).map(|facts| facts.subscripts.clone());
        for Subscript { index, length, is_member } in subscripts.unwrap_or_default() {
            self.builder.guard_subscript(index, true, length, is_member);
        }
    }
}
