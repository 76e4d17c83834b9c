//! Speaks of memory and work-items as the kernel's source does.

use super::{MemoryAccess, WorkItem};
use wavegrind_analysis::{Grid, Root};
use wavegrind_execution::{Dispatch, PointerTarget};
use wavegrind_findings::text::coordinates;
use wavegrind_ir::{self as ir, CType, Origin, Space, Span, Vocabulary};
use wavegrind_passes::pointer::Object;

#[derive(Clone, Copy)]
pub struct Names<'a>(pub &'a Dispatch<'a>);

/// How the source declares an allocation.
struct Declaration<'a> {
    name: &'a str,
    /// A pointer parameter is an array of unknown length.
    ty: CType,
    span: Span,
}

impl<'a> Names<'a> {
    pub(crate) fn words(self) -> &'static Vocabulary {
        self.0.analysis().source().vocabulary
    }

    fn declaration(self, allocation: usize) -> Option<Declaration<'a>> {
        let kernel = self.0.analysis();
        let variable = match self.0.allocations()[allocation].root {
            Root::Object(Object::Slot(slot)) => &kernel.prepared.function.slots[slot].variable,
            Root::Object(Object::Global(id)) => &kernel.module.globals[id].variable,
            Root::Param(number) => {
                let param = &kernel.source().params[number];
                let ty = match &param.ty {
                    CType::Pointer(to) => CType::Array(to.ty.clone().into(), None),
                    other => other.clone(),
                };
                return Some(Declaration { name: &param.name, ty, span: param.span });
            }
            Root::Indirect => return None,
        };
        let declaration = Declaration { name: &variable.name, ty: variable.ty.clone(), span: variable.span };
        (!variable.name.is_empty()).then_some(declaration)
    }

    pub fn plain_name(self, allocation: usize) -> Option<&'a str> {
        self.declaration(allocation).map(|declared| declared.name)
    }

    pub fn declared_type(self, allocation: usize) -> Option<CType> {
        self.declaration(allocation).map(|declared| declared.ty)
    }

    /// Such as "`tile`".
    pub(crate) fn object(self, allocation: usize) -> String {
        match self.plain_name(allocation) {
            Some(name) => format!("`{name}`"),
            None if self.0.allocations()[allocation].root == Root::Indirect => self.words().unnamed_memory.into(),
            None if self.0.allocations()[allocation].space == Space::Constant => "a literal".into(),
            None => "an unnamed object".into(),
        }
    }

    pub(crate) fn declared_at(self, allocation: usize) -> Option<Origin> {
        self.declaration(allocation).map(|declared| Origin { span: declared.span, inlined: None })
    }

    /// Such as "tile[16][3]", for some bytes, and how far into that they start. An image has none.
    pub(crate) fn expression(self, target: PointerTarget, bytes: u64) -> Option<(String, i64)> {
        let is_image = self.0.allocations()[target.allocation].image.is_some();
        let Declaration { name, ty, .. } = self.declaration(target.allocation).filter(|_| !is_image)?;
        let (path, rest) = path(&ty, self.0.target(), target.offset, bytes);
        Some((format!("{name}{path}"), rest))
    }

    /// Such as "`tile[16][3]`" or "texel (2, 5) of `picture`".
    pub(crate) fn element(self, target: PointerTarget, bytes: u64) -> String {
        let object = || self.object(target.allocation);
        if let Some(image) = self.0.allocations()[target.allocation].image {
            let mut rest = target.offset as usize;
            let mut texel = [0; 3];
            for axis in (0..image.axes()).rev() {
                let stride = image.strides()[axis].max(1);
                texel[axis] = (rest / stride) as i32;
                rest %= stride;
            }
            return format!("{} of {}", texel_name(&texel[..image.axes()]), object());
        }
        match self.expression(target, bytes) {
            Some((expression, 0)) => format!("`{expression}`"),
            Some((expression, rest)) => format!("byte {rest} of `{expression}`"),
            None => format!("byte {} of {}", target.offset, object()),
        }
    }

    /// Such as "a global buffer of 400 bytes (100 × int)".
    pub(crate) fn extent(self, number: usize) -> String {
        let allocation = &self.0.allocations()[number];
        let space = self.words().space(allocation.space);
        let size = allocation.size;
        match self.declaration(number).map(|declared| declared.ty) {
            Some(CType::Array(element, None)) => {
                let what = if allocation.space == Space::Local { "argument" } else { "buffer" };
                match element.size(self.0.target()).filter(|&each| each != 0) {
                    Some(each) => format!("a {space} {what} of {size} bytes ({} × {element})", size / each),
                    None => format!("a {space} {what} of {size} bytes"),
                }
            }
            Some(ty) => format!("a {space} `{ty}` of {size} bytes"),
            None => format!("{size} bytes of {space} memory"),
        }
    }

    pub(crate) fn global_id(self, WorkItem { group, item }: WorkItem) -> [u64; 3] {
        self.0.grid().global_id(group, item)
    }

    fn local_id(self, WorkItem { group, item }: WorkItem) -> [u64; 3] {
        let grid = self.0.grid();
        Grid::local_id(grid.group_size(grid.group_id(group)), item).map(u64::from)
    }

    /// Such as "work-item (3, 4)" or "thread 3 of block 1".
    pub(crate) fn work_item(self, item: WorkItem) -> String {
        let named = |id| format!("{} {}", self.words().work_item, coordinates(id, self.0.grid().dimensions));
        match self.words().id_variables {
            Some(_) => format!("{} of {}", named(self.local_id(item)), self.work_group(item.group)),
            None => named(self.global_id(item)),
        }
    }

    /// Such as "threadIdx (3, 0, 0), blockIdx (1, 0, 0)".
    pub(crate) fn spelt_ids(self, item: WorkItem) -> Option<String> {
        let [in_group, of_group] = self.words().id_variables?;
        let group_id = self.0.grid().group_id(item.group);
        Some(format!("{in_group} {}, {of_group} {}", coordinates(self.local_id(item), 3), coordinates(group_id, 3)))
    }

    pub(crate) fn work_group(self, group: u64) -> String {
        format!("{} {}", self.words().work_group, coordinates(self.0.grid().group_id(group), self.0.grid().dimensions))
    }

    /// Such as "reads `a[7]`".
    pub(crate) fn action(self, access: MemoryAccess) -> String {
        format!("{} {}", access.action.verb(), self.element(access.target, access.bytes))
    }
}

/// Such as "texel (2, 5)".
pub fn texel_name(coordinates: &[i32]) -> String {
    format!("texel ({})", Vec::from_iter(coordinates.iter().map(i32::to_string)).join(", "))
}

/// The subscripts and fields that lead to an access, and the bytes that remain.
fn path(mut ty: &CType, target: ir::Target, mut offset: i64, bytes: u64) -> (String, i64) {
    let mut path = String::new();
    loop {
        let is_whole = offset == 0 && ty.size(target).is_some_and(|size| size <= bytes);
        match ty {
            CType::Array(element, _) => {
                let Some(each) = element.size(target).filter(|&each| each != 0) else { break };
                path += &format!("[{}]", offset.div_euclid(each as i64));
                ty = element;
                offset = offset.rem_euclid(each as i64);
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
                ty = &field.ty;
                offset -= field.offset as i64;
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
