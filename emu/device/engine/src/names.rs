//! Speaks of memory and work-items as the kernel's source does.

use crate::kernel::Root;
use crate::run::Run;
use wavegrind_codegen::Object;
use wavegrind_findings::text::coordinates;
use wavegrind_ir::{CType, Origin, Space, Span, Target};

/// What the source calls an allocation.
struct Named<'a> {
    name: &'a str,
    /// A pointer parameter is an array of unknown length.
    ty: CType,
    span: Span,
}

impl Run<'_> {
    fn named(&self, allocation: usize) -> Option<Named<'_>> {
        let variable = match self.descriptions[allocation].root {
            Root::Object(Object::Slot(slot)) => &self.kernel.plan.function().slots[slot].variable,
            Root::Object(Object::Global(id)) => &self.kernel.module.globals[id].variable,
            Root::Param(number) => {
                let param = &self.kernel.source().params[number];
                let ty = match &param.ty {
                    CType::Pointer(to) => CType::Array(to.ty.clone().into(), None),
                    other => other.clone(),
                };
                return Some(Named { name: &param.name, ty, span: param.span });
            }
            Root::Indirect => return None,
        };
        (!variable.name.is_empty()).then(|| Named {
            name: &variable.name,
            ty: variable.ty.clone(),
            span: variable.span,
        })
    }

    pub fn plain_name(&self, allocation: usize) -> Option<&str> {
        self.named(allocation).map(|named| named.name)
    }

    /// Such as "`tile`".
    pub fn name(&self, allocation: usize) -> String {
        match (self.named(allocation), &self.descriptions[allocation]) {
            (Some(named), _) => format!("`{}`", named.name),
            (None, description) if description.root == Root::Indirect => "an SVM block".into(),
            _ => "a literal".into(),
        }
    }

    pub fn declaration(&self, allocation: usize) -> Option<Origin> {
        self.named(allocation).map(|named| Origin { span: named.span, inlined: None })
    }

    /// Such as "`tile[16][3]`", for the `bytes` bytes at `offset`.
    pub fn element(&self, allocation: usize, offset: i64, bytes: u64) -> String {
        let Some(Named { name, ty, .. }) = self.named(allocation) else {
            return format!("byte {offset} of {}", self.name(allocation));
        };
        let (path, rest) = path(&ty, self.kernel.module.target, offset, bytes);
        if rest == 0 { format!("`{name}{path}`") } else { format!("byte {rest} of `{name}{path}`") }
    }

    /// Such as "a global buffer of 400 bytes (100 × int)".
    pub fn extent(&self, allocation: usize) -> String {
        let description = &self.descriptions[allocation];
        let (space, size) = (description.space.name(), description.size);
        match self.named(allocation).map(|named| named.ty) {
            Some(CType::Array(element, None)) => {
                let what = if description.space == Space::Local { "argument" } else { "buffer" };
                match element.size(self.kernel.module.target).filter(|&each| each != 0) {
                    Some(each) => format!("a {space} {what} of {size} bytes ({} × {element})", size / each),
                    None => format!("a {space} {what} of {size} bytes"),
                }
            }
            Some(ty) => format!("a {space} `{ty}` of {size} bytes"),
            None => format!("{size} bytes of {space} memory"),
        }
    }

    /// Such as "work-item (3, 4)".
    pub fn work_item(&self, group: u64, item: usize) -> String {
        format!("work-item {}", coordinates(self.global_id(group, item), self.grid.dimensions))
    }

    pub fn work_group(&self, group: u64) -> String {
        format!("work-group {}", coordinates(self.group_id(group), self.grid.dimensions))
    }
}

/// The subscripts and fields that lead to an access, and the bytes that remain.
fn path(mut ty: &CType, target: Target, mut offset: i64, bytes: u64) -> (String, i64) {
    let mut path = String::new();
    loop {
        let is_whole = offset == 0 && ty.size(target).is_some_and(|size| size <= bytes);
        match ty {
            CType::Array(element, _) => {
                let Some(each) = element.size(target).filter(|&each| each != 0) else { break };
                path += &format!("[{}]", offset.div_euclid(each as i64));
                (ty, offset) = (element, offset.rem_euclid(each as i64));
            }
            CType::Record(record) if !is_whole => {
                let mut fields = record.layout.get().into_iter().flat_map(|layout| &layout.fields);
                let holds = |start: u64, size: Option<u64>| {
                    (0..size.unwrap_or(u64::MAX >> 1) as i64).contains(&(offset - start as i64))
                };
                let Some(field) = fields.find(|field| holds(field.offset, field.ty.size(target))) else { break };
                if !field.name.is_empty() {
                    path += &format!(".{}", field.name);
                }
                (ty, offset) = (&field.ty, offset - field.offset as i64);
            }
            CType::Vector(scalar, count)
                if bytes <= scalar.size() && (0..i64::from(*count)).contains(&(offset / scalar.size() as i64)) =>
            {
                path += &format!(".s{:x}", offset / scalar.size() as i64);
                return (path, offset % scalar.size() as i64);
            }
            _ => break,
        }
    }
    (path, offset)
}
