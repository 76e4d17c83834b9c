//! The memory objects of a process, and their contents at any step, from the recorded bytes alone.

use crate::reader::room_for;
use crate::{Data, Error, Patch, Result, Step, Trace};
use rustc_hash::FxHashMap;
use std::ops::Range;
use wavegrind_command::{Access, Command, MemoryId, Rect, Residence};
use wavegrind_image::ImageLayout;

/// An allocation or a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    /// The allocation that holds its bytes, and where in that they start.
    pub root: MemoryId,
    pub offset: usize,
    pub size: usize,
    pub image: Option<ImageLayout>,
    pub access: Access,
    pub residence: Residence,
}

impl Object {
    /// Where some of its bytes lie in its root. What lies beyond its end is left out.
    pub fn in_root(&self, range: Range<usize>) -> Range<usize> {
        self.offset + range.start.min(self.size)..self.offset + range.end.min(self.size)
    }

    pub fn whole(&self) -> Range<usize> {
        self.in_root(0..self.size)
    }

    /// For an image in the program's own memory, where its texels lie if it has padding, which stays the program's.
    pub fn texels_among_padding(&self) -> Option<Rect> {
        let layout = self.image.filter(|_| matches!(self.residence, Residence::Host { .. }))?;
        let [texel, row_pitch, slice_pitch] = layout.strides();
        let [width, height, depth] = layout.size;
        let pitches = [row_pitch, if depth > 1 { slice_pitch } else { 0 }];
        let texels = Rect::new([self.offset, 0, 0], [width * texel, height, depth], pitches).ok()?;
        (texels.volume() < self.size).then_some(texels)
    }

    /// Whether the host can write it with no mapping, so that it always counts as defined.
    pub fn is_host_memory(&self) -> bool {
        matches!(self.residence, Residence::Host { .. } | Residence::Shared { .. })
    }
}

/// The memory objects that exist, as commands make and free them.
#[derive(Clone, Debug, Default)]
pub struct Objects(FxHashMap<MemoryId, Object>);

impl Objects {
    pub fn get(&self, memory: MemoryId) -> Result<Object> {
        self.0.get(&memory).copied().ok_or(Error::NoSuchMemory(memory.0))
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<(MemoryId, Object)> {
        let mut all = Vec::from_iter(self.0.iter().map(|(&memory, &object)| (memory, object)));
        all.sort_by_key(|&(memory, _)| memory);
        all
    }

    /// Takes account of a command that has succeeded.
    pub fn apply(&mut self, command: &Command) -> Result<()> {
        let (memory, object) = match *command {
            Command::Allocate(ref new) => {
                let root = new.memory;
                let size = new.size;
                let image = new.image;
                let residence = new.residence;
                (root, Object { root, offset: 0, size, image, access: new.access, residence })
            }
            Command::View(ref view) => {
                let parent = self.get(view.parent)?;
                if view.offset.checked_add(view.size).is_none_or(|end| end > parent.size) {
                    return Err(Error::Inconsistent("a view leaves its parent"));
                }
                let offset = parent.offset + view.offset;
                let size = view.size;
                let image = view.image;
                (view.memory, Object { offset, size, image, access: view.access, ..parent })
            }
            Command::Free(memory) => {
                self.0.remove(&memory);
                return Ok(());
            }
            _ => return Ok(()),
        };
        if object.image.is_some_and(|layout| layout.bytes() > object.size) {
            return Err(Error::Inconsistent("an image is larger than its memory"));
        }
        self.0.insert(memory, object);
        Ok(())
    }

    pub fn follow(&mut self, step: &Step) -> Result<()> {
        if step.status == 0 { self.apply(&step.command) } else { Ok(()) }
    }
}

/// A range of one allocation, which follows the patches that it is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    pub root: MemoryId,
    pub range: Range<usize>,
    pub bytes: Vec<u8>,
    /// Each byte's undefined bits.
    pub undefined: Vec<u8>,
}

impl Contents {
    /// Some of an object's bytes, before anything has been written.
    pub fn new(object: Object, range: Range<usize>) -> Result<Self> {
        let range = object.in_root(range);
        let filled = |byte| {
            let mut bytes = room_for(range.len())?;
            bytes.resize(range.len(), byte);
            Ok::<_, Error>(bytes)
        };
        let undefined = filled(if object.is_host_memory() { 0 } else { u8::MAX })?;
        Ok(Self { root: object.root, bytes: filled(0)?, undefined, range })
    }

    /// The part of a patch that lies within, as offsets into `bytes`.
    pub fn overlap(&self, patch: &Patch) -> Option<Range<usize>> {
        let from = patch.range().start.max(self.range.start);
        let to = patch.range().end.min(self.range.end);
        (patch.memory == self.root && from < to).then(|| from - self.range.start..to - self.range.start)
    }

    pub fn apply(&mut self, trace: &Trace, patch: &Patch) -> Result<()> {
        let Some(part) = self.overlap(patch) else { return Ok(()) };
        let skipped = self.range.start + part.start - patch.offset;
        let copy = |data: &Data, into: &mut [u8]| {
            trace.pieces(data, skipped..skipped + into.len()).try_for_each(|piece| {
                piece.map(|(at, bytes)| into[at - skipped..][..bytes.len()].copy_from_slice(&bytes))
            })
        };
        copy(&patch.data, &mut self.bytes[part.clone()])?;
        self.undefined[part.clone()].fill(0);
        patch.undefined.iter().try_for_each(|bits| copy(bits, &mut self.undefined[part.clone()]))
    }
}

impl Trace {
    /// The objects that a step finds.
    pub fn objects_before(&self, index: usize) -> Result<Objects> {
        let mut objects = Objects::default();
        self.lineage(self.process_of(index)?, 0..index).try_for_each(|index| objects.follow(&self.step(index)?))?;
        Ok(objects)
    }

    /// An object's bytes as a step finds them, with what the host wrote just before it.
    pub fn contents_before(&self, index: usize, object: Object) -> Result<Contents> {
        let mut contents = Contents::new(object, 0..object.size)?;
        // What a later patch wholly replaces need not be read.
        let mut patches = Vec::new();
        for earlier in self.lineage(self.process_of(index)?, 0..index + 1) {
            let Step { host_writes, effects, .. } = self.step(earlier)?;
            for patch in host_writes.into_iter().chain(effects.into_iter().filter(|_| earlier < index)) {
                match contents.overlap(&patch) {
                    Some(part) if part.len() == object.size => patches = vec![patch],
                    Some(_) => patches.push(patch),
                    None => {}
                }
            }
        }
        patches.iter().try_for_each(|patch| contents.apply(self, patch))?;
        Ok(contents)
    }

    /// An object's bytes as a step leaves them.
    pub fn contents_after(&self, index: usize, object: Object) -> Result<Contents> {
        let mut contents = self.contents_before(index, object)?;
        self.step(index)?.effects.iter().try_for_each(|patch| contents.apply(self, patch))?;
        Ok(contents)
    }
}
