//! Copies and fills of bytes.
//!
//! Where the object's type is known, its members are moved as what they are. The passes can then keep it in values, and
//! its pointers keep their allocations. Padding is moved too, as the type may be that of one member of a union.

use super::function::Emitter;
use super::memory::Place;
use crate::types::{self, Run, align_at, runs_of};
use crate::{Id, MemoryAccess};
use anyhow::{Result, ensure};
use wavegrind_ir::{Binary, CType, Compare, Scalar, Space, Type, Value, Values, little_endian};

/// More bytes than this are moved by a loop.
const MAX_UNROLLED_BYTES: u64 = 1024;
/// The passes give all work-items one copy of a table that is filled with constants, so it is worth more code.
const MAX_TABLE_BYTES: u64 = 16 << 10;
const BYTE: CType = CType::Scalar(Scalar::UChar);

#[derive(Clone)]
enum Source {
    Memory(Place),
    Constant(Vec<u8>),
    Repeated(u8),
}

impl Emitter<'_, '_> {
    fn bytes_at(&mut self, pointer: Id, access: MemoryAccess) -> Result<Place> {
        let place = Place::new(self.accessed(pointer)?, types::space(self.ty(pointer))?, access, &BYTE)?;
        Ok(Place { is_aggregate: true, ..place })
    }

    /// The target and the source, each as a pointer, its space and what is promised of it.
    pub fn copy_object(&mut self, ends: [(Value, Space, MemoryAccess); 2], ty: &CType) -> Result<()> {
        let [target, source] = ends.map(|(pointer, space, access)| Place::new(pointer, space, access, ty));
        let source = Source::Memory(Place { is_aggregate: true, ..source? });
        self.transfer(Place { is_aggregate: true, ..target? }, &source, types::size(ty)?, Some(ty));
        Ok(())
    }

    pub fn copy(&mut self, [to, from]: [Id; 2], accesses: [MemoryAccess; 2], bytes: Id) -> Result<()> {
        let Some(size) = self.known_size(bytes)? else {
            return self.builtin("__builtin_memcpy", &[to, from, bytes], &CType::Void).map(drop);
        };
        let target = self.bytes_at(to, accesses[0])?;
        let source = self.bytes_at(from, accesses[1])?;
        let constant = (size <= MAX_TABLE_BYTES).then(|| self.constant_bytes(from)).flatten();
        let source = match constant.filter(|bytes| bytes.len() as u64 >= size) {
            Some(bytes) => Source::Constant(bytes),
            None => Source::Memory(source),
        };
        self.transfer(target, &source, size, self.type_of_size(&[to, from], size).as_ref());
        Ok(())
    }

    pub fn fill(&mut self, to: Id, access: MemoryAccess, byte: Id, bytes: Id) -> Result<()> {
        let (Some(pattern), Some(size)) = (self.program.known_bits(byte), self.known_size(bytes)?) else {
            return self.builtin("__builtin_memset", &[to, byte, bytes], &CType::Void).map(drop);
        };
        let target = self.bytes_at(to, access)?;
        self.transfer(target, &Source::Repeated(pattern as u8), size, self.type_of_size(&[to], size).as_ref());
        Ok(())
    }

    fn known_size(&self, bytes: Id) -> Result<Option<u64>> {
        let size = self.program.known_bits(bytes);
        ensure!(
            size <= Some(types::MAX_OBJECT_BYTES),
            "a copy of more than {} bytes is not supported",
            types::MAX_OBJECT_BYTES
        );
        Ok(size)
    }

    /// The bytes from a pointer to the end of its variable, if those are small, constant and no pointers.
    pub fn constant_bytes(&self, pointer: Id) -> Option<Vec<u8>> {
        let (id, offset) = self.pointees.get(&pointer)?.variable?;
        let variable = &self.program.variables[id];
        let size = types::size(&variable.ty).ok().filter(|&size| size <= MAX_TABLE_BYTES)?;
        let is_constant = variable.is_constant && !super::link::is_implicit(self.program, id);
        let mut image = self.lowering.image(id).ok().filter(|image| is_constant && image.pointers.is_empty())?;
        image.bytes.resize(size as usize, 0);
        Some(image.bytes.get(usize::try_from(offset).ok()?..)?.to_vec())
    }

    /// What one of these points at, if that has this size or a few bytes of padding more.
    fn type_of_size(&self, pointers: &[Id], size: u64) -> Option<CType> {
        let covers = |ty: &CType| types::size(ty).is_ok_and(|own| (size..size + types::align(ty)).contains(&own));
        pointers.iter().filter_map(|&pointer| self.pointee(pointer)).map(|pointee| pointee.ty).find(covers)
    }

    fn transfer(&mut self, target: Place, source: &Source, size: u64, ty: Option<&CType>) {
        let align = if let Source::Memory(source) = source { target.align.min(source.align) } else { target.align };
        let is_unrolled = size <= MAX_UNROLLED_BYTES || matches!(source, Source::Constant(_));
        let mut runs = Vec::new();
        let mut done = 0;
        if is_unrolled {
            let members = ty.and_then(|ty| types::runs(ty).ok()).unwrap_or_default();
            for member in members.into_iter().take_while(|member| member.end() <= size) {
                runs.extend(words(done, member.offset, align));
                // Constant bytes that are no null pointer are an address.
                let is_bits = member.ty == Type::Ptr && !matches!(source, Source::Memory(_) | Source::Repeated(0));
                runs.push(if is_bits { Run { ty: Type::I64, ..member } } else { member });
                done = member.end();
            }
        } else {
            let turn = words(0, MAX_UNROLLED_BYTES, align)[0];
            done = size / turn.end() * turn.end();
            self.repeat(target, source, turn, done);
        }
        runs.extend(words(done, size, align));
        runs.into_iter().for_each(|run| self.transfer_run(target, source, run));
    }

    fn transfer_run(&mut self, target: Place, source: &Source, run: Run) {
        let ty = run.stored_type();
        let values = match source {
            Source::Memory(source) => self.load_run(*source, run),
            Source::Repeated(byte) => {
                Values::from_elem(self.builder.function.bits(ty, little_endian(&[*byte; 8])), run.count)
            }
            Source::Constant(bytes) => {
                let elements = bytes[run.offset as usize..run.end() as usize].chunks(run.element_bytes() as usize);
                elements.map(|element| self.builder.function.bits(ty, little_endian(element))).collect()
            }
        };
        self.store_run(target, run, &values);
    }

    /// Emits a loop that moves one run in each turn, up to this many bytes.
    fn repeat(&mut self, target: Place, source: &Source, turn: Run, end: u64) {
        let [zero, stride, end] = [0, turn.end(), end].map(|bytes| self.builder.int(Type::I64, bytes as i64));
        let [head, again, exit] = [(); 3].map(|()| self.builder.function.new_block());
        let offset = self.builder.function.add_param(head, Type::I64);
        self.builder.jump(head, &[zero]);
        self.builder.block = head;
        let mut moved = |place: Place| Place {
            pointer: self.builder.ptr_add(place.pointer, offset),
            align: align_at(place.align, turn.end()),
            ..place
        };
        let target = moved(target);
        let source = if let Source::Memory(source) = source { Source::Memory(moved(*source)) } else { source.clone() };
        self.transfer_run(target, &source, turn);
        let next = self.builder.binary(Binary::Add, offset, stride);
        let has_more = self.builder.compare(Compare::ULt, next, end);
        self.builder.branch(has_more, again, exit);
        self.builder.block = again;
        self.builder.jump(head, &[next]);
        self.builder.block = exit;
    }
}

/// Covers some bytes with the widest integers that are aligned.
fn words(mut start: u64, end: u64, align: u64) -> Vec<Run> {
    let mut runs = Vec::new();
    while start < end {
        let widest = align.min(8);
        let bytes = align_at(widest, start).min(1 << (end - start).ilog2());
        let count = if bytes == widest { (end - start) / bytes } else { 1 };
        runs.extend(runs_of(Type::integer(bytes), start, count));
        start += count * bytes;
    }
    runs
}
