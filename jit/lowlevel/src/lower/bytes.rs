//! Copies and fills of bytes.
//!
//! Where the object's type is known, its members are moved as what they are. The passes can then keep it in values, and
//! its pointers keep their allocations. Padding is moved too, as the type may be that of one member of a union.

use super::function::Emitter;
use super::memory::Place;
use crate::types::{self, Run, runs_of};
use crate::{Id, MemoryAccess};
use anyhow::{Result, ensure};
use wavegrind_ir::{CType, Scalar, Space, Type, Value, Values, align_at, little_endian};

/// More bytes than this are moved by a loop.
const MAX_UNROLLED_BYTES: u64 = 1024;
/// The passes give all work-items one copy of a table that is filled with constants, so it is worth more code.
const MAX_TABLE_BYTES: u64 = 16 << 10;
const BYTE: CType = CType::Scalar(Scalar::UChar);

#[derive(Clone)]
enum ByteSource {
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
        let source = ByteSource::Memory(Place { is_aggregate: true, ..source? });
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
            Some(bytes) => ByteSource::Constant(bytes),
            None => ByteSource::Memory(source),
        };
        self.transfer(target, &source, size, self.type_of_size(&[to, from], size).as_ref());
        Ok(())
    }

    pub fn fill(&mut self, to: Id, access: MemoryAccess, byte: Id, bytes: Id) -> Result<()> {
        let (Some(pattern), Some(size)) = (self.program.known_bits(byte), self.known_size(bytes)?) else {
            return self.builtin("__builtin_memset", &[to, byte, bytes], &CType::Void).map(drop);
        };
        let target = self.bytes_at(to, access)?;
        self.transfer(target, &ByteSource::Repeated(pattern as u8), size, self.type_of_size(&[to], size).as_ref());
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
        let (id, offset) = self.pointer_facts.get(&pointer)?.variable?;
        let variable = &self.program.variables[id];
        let size = types::size(&variable.ty).ok().filter(|&size| size <= MAX_TABLE_BYTES)?;
        let is_constant = variable.is_constant && !super::link::is_implicit(self.program, id);
        let mut contents =
            self.lowering.initial_bytes(id).ok().filter(|contents| is_constant && contents.pointers.is_empty())?;
        contents.bytes.resize(size as usize, 0);
        Some(contents.bytes.get(usize::try_from(offset).ok()?..)?.to_vec())
    }

    /// What one of these points at, if that has this size or a few bytes of padding more.
    fn type_of_size(&self, pointers: &[Id], size: u64) -> Option<CType> {
        let covers = |ty: &CType| types::size(ty).is_ok_and(|own| (size..size + types::align(ty)).contains(&own));
        pointers.iter().filter_map(|&pointer| self.facts_of(pointer)).map(|facts| facts.pointee).find(covers)
    }

    fn transfer(&mut self, target: Place, source: &ByteSource, size: u64, ty: Option<&CType>) {
        let align = if let ByteSource::Memory(source) = source { target.align.min(source.align) } else { target.align };
        let is_unrolled = size <= MAX_UNROLLED_BYTES || matches!(source, ByteSource::Constant(_));
        let mut runs = Vec::new();
        let mut done = 0;
        if is_unrolled {
            let members = ty.and_then(|ty| types::runs(ty).ok()).unwrap_or_default();
            for member in members.into_iter().take_while(|member| member.end() <= size) {
                runs.extend(words(done, member.offset, align));
                // Constant bytes that are no null pointer are an address.
                let is_bits =
                    member.ty == Type::Ptr && !matches!(source, ByteSource::Memory(_) | ByteSource::Repeated(0));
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

    fn transfer_run(&mut self, target: Place, source: &ByteSource, run: Run) {
        let ty = run.stored_type();
        let values = match source {
            ByteSource::Memory(source) => self.load_run(*source, run),
            ByteSource::Repeated(byte) => {
                Values::from_elem(self.builder.function.bits(ty, little_endian(&[*byte; 8])), run.count)
            }
            ByteSource::Constant(bytes) => {
                let elements = bytes[run.offset as usize..run.end() as usize].chunks(run.element_bytes() as usize);
                elements.map(|element| self.builder.function.bits(ty, little_endian(element))).collect()
            }
        };
        self.store_run(target, run, &values);
    }

    /// Emits a loop that moves one run in each turn, up to this many bytes.
    fn repeat(&mut self, target: Place, source: &ByteSource, turn: Run, end: u64) {
        let repeated = self.builder.begin_loop();
        let mut moved = |place: Place| Place {
            pointer: self.builder.ptr_add(place.pointer, repeated.offset),
            align: align_at(place.align, turn.end()),
            ..place
        };
        let target = moved(target);
        let source =
            if let ByteSource::Memory(source) = source { ByteSource::Memory(moved(*source)) } else { source.clone() };
        self.transfer_run(target, &source, turn);
        self.builder.end_loop(repeated, turn.end(), end);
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
