//! Gives a journal's words their names and types.

use super::journal::{Goal, Journal, Piece, Word};
use super::{Fact, Lead, Operand, Role, Seen};
use crate::Value;
use crate::bytes::Bytes;
use crate::leaves::{leaf_at, path_to};
use crate::scene::name_offset;
use std::ops::Range;
use wavegrind_image::ImageLayout;
use wavegrind_ir::{CType, Scalar, Type};

pub fn scalar_for(ty: Type) -> Scalar {
    match ty {
        Type::Bool => Scalar::Bool,
        Type::I8 => Scalar::Char,
        Type::I16 => Scalar::Short,
        Type::I32 => Scalar::Int,
        Type::I64 | Type::Ptr => Scalar::Long,
        Type::F32 => Scalar::Float,
        Type::F64 => Scalar::Double,
    }
}

impl Journal {
    /// A word as a number or a pointer. `declared` tells more than the IR's type does, if it fits.
    pub fn fact(&self, name: String, word: Word, ty: Type, declared: Option<&CType>) -> Fact {
        let target = self.plan.module.target;
        if ty == Type::Ptr && word.undefined == 0 {
            let pointee = if let Some(CType::Pointer(to)) = declared { to.ty.size(target) } else { None };
            let object = &self.objects[word.object].name;
            let named = name_offset(object, word.bits as i64, pointee.unwrap_or(1));
            let value = named.map_or_else(|| format!("{:#x}", word.bits), |named| format!("→ {named}"));
            return Fact { name, value, ..Fact::default() };
        }
        let size = ty.bits().div_ceil(8) as usize;
        let fits = |declared: &&CType| !ty.is_float() && declared.size(target) == Some(size as u64);
        let ty = declared.filter(fits).cloned().unwrap_or(CType::Scalar(scalar_for(ty)));
        let [data, undefined] = [word.bits, word.undefined].map(|bits| bits.to_le_bytes()[..size].to_vec());
        Fact::new(name, Value { ty, bytes: Bytes { data, undefined } }, target)
    }

    /// Such as `tile[3][4]`.
    pub fn name_bytes(&self, object: usize, bytes: &Range<i64>) -> String {
        if let Some((texel, channel)) = self.texel_at(object, bytes) {
            let component = channel.map(|channel| format!(".s{channel}"));
            return format!("{}{texel}{}", self.objects[object].name, component.unwrap_or_default());
        }
        let object = &self.objects[object];
        match &object.ty {
            Some(ty) if bytes.start >= 0 => {
                format!("{}{}", object.name, path_to(ty, bytes.start as u64..bytes.end as u64, self.plan.module.target))
            }
            _ if object.name.is_empty() => format!("byte {} of unnamed memory", bytes.start),
            _ => format!("byte {} of {}", bytes.start, object.name),
        }
    }

    /// One of an access's words, as what lies at some bytes of its object.
    pub fn fact_in_memory(&self, number: u64, position: usize, bytes: &Range<i64>) -> Fact {
        let site = self.site(number);
        let words = &self.entry(number).words;
        let object = words[0].object;
        let leaf = self.objects[object].ty.as_ref().zip(u64::try_from(bytes.start).ok());
        let leaf = leaf.and_then(|(ty, start)| leaf_at(ty, start, self.plan.module.target));
        let ty = self.plan.function(site).ty(site.values[position]);
        self.fact(self.name_bytes(object, bytes), words[position], ty, leaf.map(|leaf| leaf.ty))
    }

    /// Some bytes as an entry finds them.
    pub fn read_by(&self, number: u64, object: usize, bytes: Range<i64>, fact: Fact, role: Role) -> Operand {
        let is_inside = bytes.start >= 0 && bytes.end as u64 <= self.objects[object].size;
        let extent = self.homes.extent(object, bytes).filter(|_| is_inside);
        let lead = extent.map(|extent| Lead::Memory(extent, Seen::ByEntry(self.actor, number)));
        Operand { remark: if is_inside { "" } else { "out of bounds" }.into(), ..Operand::new(fact, role, lead) }
    }

    /// The condition of a branch's or a select's entry.
    pub fn condition(&self, number: u64, role: Role) -> Operand {
        let site = self.site(number);
        let branch = self.plan.terminator(site).map(|_| self.plan.span(site));
        let name = self.plan.name_condition(site.function, site.values[0], branch);
        let word = self.entry(number).words[0];
        let word = Word { undefined: if word.undefined == 0 { 0 } else { u64::MAX }, ..word };
        let fact = Fact { is_condition: true, bytes: Bytes::default(), ..self.fact(name, word, Type::Bool, None) };
        let lead = Lead::Operand(self.actor, Goal::Entry(number), 0);
        Operand { witness: Some((number, 0)), ..Operand::new(fact, role, Some(lead)) }
    }

    /// For some bytes of an image: their texel, such as "(2, 5)", and their part of its colour if they are one channel.
    pub fn texel_at(&self, object: usize, bytes: &Range<i64>) -> Option<(String, Option<usize>)> {
        let image = self.images[object]?;
        let mut rest = usize::try_from(bytes.start).ok()?;
        let mut texel = vec![String::new(); image.axes()];
        for (axis, coordinate) in texel.iter_mut().enumerate().rev() {
            let stride = image.strides()[axis].max(1);
            *coordinate = (rest / stride).to_string();
            rest %= stride;
        }
        let size = channel_size(&image)
            .filter(|&size| size == (bytes.end - bytes.start) as usize && rest.is_multiple_of(size));
        let channel = size.and_then(|size| image.format.order().channels().get(rest / size).copied());
        Some((format!("({})", texel.join(", ")), channel))
    }

    /// What a texel gives to one part of the colour that an entry reads.
    pub fn texel(&self, number: u64, piece: &Piece, component: usize, role: Role) -> Option<Operand> {
        let image = self.images[piece.object]?;
        let stored = image.format.order().channels().iter().position(|&own| own == component);
        let own = channel_size(&image).zip(stored).map(|(size, stored)| stored * size..(stored + 1) * size);
        let own = own.unwrap_or(0..piece.bytes.len());
        let scalar = image.format.data_type().stored_as();
        let ty = match own.len() as u64 / scalar.size() {
            1 => CType::Scalar(scalar),
            count => CType::Array(CType::Scalar(scalar).into(), Some(count)),
        };
        let bytes = match self.entry(number).words[component].undefined {
            0 => Bytes::defined(piece.bytes.get(own.clone())?.into()),
            _ => Bytes::undefined(own.len()),
        };
        let range = piece.offset + own.start as i64..piece.offset + own.end as i64;
        let fact = Fact::new(self.name_bytes(piece.object, &range), Value { ty, bytes }, self.plan.module.target);
        Some(self.read_by(number, piece.object, range, fact, role))
    }
}

/// `None` if the channels are packed.
fn channel_size(image: &ImageLayout) -> Option<usize> {
    let size = image.format.data_type().stored_as().size() as usize;
    (size * image.format.order().channels().len() == image.format.bytes()).then_some(size)
}
