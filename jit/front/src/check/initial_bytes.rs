//! Works out the initial bytes of variables outside private memory.

use super::Checker;
use crate::ast::{Expr, ExprKind, InitialBytes, Initializer, Lvalue};
use crate::reported::Parsed;
use crate::{fold, types};
use wavegrind_ir::{CType, Space};

/// How far into their variables all initialisers together may reach.
const MAX_INITIAL_BYTES: u64 = 256 << 20;

impl Checker<'_> {
    pub fn initial_bytes(&mut self, initializer: &Initializer) -> Parsed<InitialBytes> {
        let mut initial = InitialBytes::default();
        for (offset, value) in &initializer.entries {
            let end = offset + self.size_of(&value.ty, value.span)?;
            if self.total_initial_bytes + end > MAX_INITIAL_BYTES {
                let message = format!("the program's initialised data is larger than {} MiB", MAX_INITIAL_BYTES >> 20);
                return self.fail(value.span, message);
            } else if (*offset as usize) < initial.bytes.len() {
                initial.pointers.retain(|pointer| !(*offset..end).contains(&pointer.0));
            }
            initial.bytes.resize(initial.bytes.len().max(end as usize), 0);
            if self.write(&mut initial, *offset, end - offset, value).is_none() {
                return self.fail(value.span, "the initialiser is not a compile-time constant");
            }
        }
        self.total_initial_bytes += initial.bytes.len() as u64;
        Ok(initial)
    }

    fn write(&self, initial: &mut InitialBytes, offset: u64, size: u64, value: &Expr) -> Option<()> {
        let room = &mut initial.bytes[offset as usize..][..size as usize];
        let mut fill = |bytes: &mut dyn Iterator<Item = u8>| room.fill_with(|| bytes.next().unwrap_or(0));
        match &value.kind {
            ExprKind::Constant(bits) | ExprKind::Hazardous(bits, _) => {
                initial.overflow = initial.overflow.or(value.overflowing_conversion());
                fill(&mut fold::bytes(bits, types::element(&value.ty).map_or(size, |scalar| scalar.size())));
            }
            // A copy of part of another constant, or of a compound literal.
            ExprKind::Load(source) if !matches!(source.kind, ExprKind::Swizzle(..)) => {
                let (index, start) = fold::address(source)?;
                let object = &self.program.statics[index?];
                let start = u64::try_from(start).ok()?;
                let Lvalue { space, qualifiers, .. } = source.lvalue?;
                let is_fixed = space == Space::Constant || qualifiers.is_const || object.variable.name.is_empty();
                let from = object.initial.as_ref().filter(|_| is_fixed)?;
                fill(&mut from.bytes.iter().copied().skip(start as usize));
                let within = from.pointers.iter().filter(|pointer| (start..start + size).contains(&pointer.0));
                initial.pointers.extend(within.map(|&(at, target, addend)| (at - start + offset, target, addend)));
            }
            _ if matches!(value.ty, CType::Pointer(_)) => match fold::address(value)? {
                (Some(target), addend) => initial.pointers.push((offset, target, addend)),
                (None, address) => fill(&mut address.to_le_bytes().into_iter()),
            },
            _ => return None,
        }
        Some(())
    }
}
