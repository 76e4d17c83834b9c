//! Vectors, arrays and records as values. Each is the list of its scalars.

use super::function::Emitter;
use crate::{Id, types};
use anyhow::{Context, Result, ensure};
use std::ops::Range;
use wavegrind_ir::{CType, Value, Values};

/// Which of a value's scalars make the part at a path.
fn leaves_at(mut ty: &CType, path: &[u32]) -> Result<Range<usize>> {
    let count = |ty| Ok::<_, anyhow::Error>(types::leaves(ty)?.len());
    let mut start = 0;
    for &index in path {
        let part = types::part(ty, index.into())?.0;
        if let CType::Record(_) = ty {
            for earlier in 0..index {
                start += count(types::part(ty, earlier.into())?.0)?;
            }
        } else {
            start += index as usize * count(part)?;
        }
        ty = part;
    }
    Ok(start..start + count(ty)?)
}

impl Emitter<'_, '_> {
    pub fn construct(&mut self, parts: &[Id], leaves: usize) -> Result<Values> {
        let mut values = Values::new();
        for &part in parts {
            values.extend(self.values(part)?);
            ensure!(values.len() <= leaves, "a composite has too many parts");
        }
        Ok(values)
    }

    pub fn extract(&mut self, composite: Id, path: &[u32]) -> Result<Values> {
        Ok(self.values(composite)?[leaves_at(self.ty(composite), path)?].into())
    }

    pub fn insert(&mut self, composite: Id, path: &[u32], part: Id) -> Result<Values> {
        let mut values = self.values(composite)?;
        let place = leaves_at(self.ty(composite), path)?;
        let part = self.values(part)?;
        ensure!(part.len() == place.len(), "a part does not fit its composite");
        values[place].copy_from_slice(&part);
        Ok(values)
    }

    pub fn index(&mut self, index: Id) -> Result<Value> {
        ensure!(!types::scalar(self.ty(index))?.is_float(), "an index is no integer");
        self.scalar(index)
    }

    pub fn extract_at(&mut self, vector: Id, index: Id) -> Result<Values> {
        let components = self.values(vector)?;
        if let Some(&component) = self.program.known_bits(index).and_then(|index| components.get(index as usize)) {
            return Ok(Values::from_elem(component, 1));
        }
        let index = self.index(index)?;
        if let Some(loaded) = self.narrowing.load_component(&mut self.builder, &components, index) {
            return Ok(loaded);
        }
        ensure!(!components.is_empty(), "a vector has no components");
        Ok(Values::from_elem(self.builder.component_at(&components, index), 1))
    }

    pub fn insert_at(&mut self, vector: Id, component: Id, index: Id, result: Id) -> Result<Values> {
        let mut components = self.values(vector)?;
        let new = self.scalar(component)?;
        if let Some(place) = self.program.known_bits(index).and_then(|index| components.get_mut(index as usize)) {
            *place = new;
            return Ok(components);
        }
        let position = self.index(index)?;
        self.narrowing.note_insertion(result, &components, new, position);
        for (own, place) in components.iter_mut().enumerate() {
            let is_wanted = self.builder.is_index(position, own);
            *place = self.builder.select(is_wanted, new, *place);
        }
        Ok(components)
    }

    pub fn shuffle(&mut self, a: Id, b: Id, components: &[Option<u32>]) -> Result<Values> {
        let ty = types::scalar(self.ty(a))?.value_type();
        let all = [&self.values(a)?[..], &self.values(b)?[..]].concat();
        let component = |index: &Option<u32>| match *index {
            Some(index) => all.get(index as usize).copied().context("a shuffle names a component that does not exist"),
            None => Ok(self.undefined(ty)),
        };
        components.iter().map(component).collect()
    }
}
