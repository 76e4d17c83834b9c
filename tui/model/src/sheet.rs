//! A piece of memory, laid out as rows of numbers.

mod element;
mod origins;
mod shape;
mod strides;

pub(crate) use element::split_subscripts;

use crate::Spot;
use crate::bytes::Bytes;
use crate::leaves::path_to;
use crate::timeline::MemoryUse;
use crate::value::{format_scalar, scalar_of};
use std::ops::Range;
use wavegrind_command::Rect;
use wavegrind_image::ImageLayout;
use wavegrind_ir::{CType, Scalar, Target, little_endian};

const DEFAULT_COLUMNS: usize = 8;
/// The bytes of one bank of local memory.
const BANK_BYTES: usize = 4;

pub struct Sheet {
    pub name: String,
    /// When it has these bytes, such as "after command 3".
    pub moment: String,
    pub scalar: Scalar,
    /// The bytes in a row.
    pub pitch: usize,
    /// What the kernel takes for one element, which may be a vector or a struct.
    element: (CType, Target),
    /// What the command transfers.
    pub rect: Option<Rect>,
    pub image: Option<ImageLayout>,
    pub notes: Vec<Note>,
    /// How many elements differ in the other run.
    pub differing: usize,
    pub(crate) whole: Spot,
    pub(crate) bytes: Bytes,
    /// The first byte that the trace has. Earlier ones only pad the host's first row.
    known_from: usize,
    /// The same memory in the other run.
    other: Option<Vec<u8>>,
    /// What the present statement is about to touch, and whether it writes.
    touched: Vec<(Range<usize>, bool)>,
    /// The first byte that the selected lane is about to write or, failing that, to read.
    own_touch: Option<usize>,
    /// For local memory: its offset in the group's, and the number of banks.
    banks: Option<(usize, usize)>,
    /// The command whose kernel gives it a name, a type and a width.
    launch: Option<usize>,
}

/// Something to be said of a whole sheet.
pub struct Note {
    pub text: String,
    pub is_of_unwritten: bool,
}

impl Note {
    fn plain(text: String) -> Self {
        Self { text, is_of_unwritten: false }
    }
}

/// One element of a sheet.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    pub text: String,
    pub is_undefined: bool,
    pub is_in_rect: bool,
    /// The other run's value, where that differs.
    pub other: Option<String>,
    /// Whether the present statement writes it, if it touches it at all.
    pub touch: Option<bool>,
    pub bank: Option<usize>,
}

/// The type that all numbers in a type have, a struct's too.
fn common_scalar(ty: &CType, target: Target) -> Option<Scalar> {
    match ty {
        CType::Array(element, _) => common_scalar(element, target),
        CType::Record(_) => {
            let mut fields = ty.parts(target).map(|field| common_scalar(field.ty, target));
            fields.next()?.filter(|&first| fields.all(|other| other == Some(first)))
        }
        _ => scalar_of(ty),
    }
}

impl Sheet {
    fn new(name: String, moment: String, whole: Spot, bytes: Bytes) -> Self {
        Self {
            name,
            moment,
            scalar: Scalar::Int,
            pitch: 0,
            element: (CType::Void, Target::default()),
            rect: None,
            image: None,
            notes: Vec::new(),
            differing: 0,
            whole,
            bytes,
            known_from: 0,
            other: None,
            touched: Vec::new(),
            own_touch: None,
            banks: None,
            launch: None,
        }
    }

    /// How many whole elements it has.
    pub fn len(&self) -> usize {
        self.bytes.data.len() / self.scalar.size() as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn size(&self) -> usize {
        self.bytes.data.len()
    }

    /// Its bytes. Those that were never written have no meaning.
    pub fn data(&self) -> &[u8] {
        &self.bytes.data
    }

    /// Such as "70 rows of 50 × float" or, if it has no width of its own, "128 × int".
    pub fn shape(&self) -> String {
        match self.pitch > 0 && self.rect.is_none() {
            true => {
                format!("{} rows of {} × {}", self.len().div_ceil(self.columns()), self.columns(), self.scalar.name())
            }
            false => format!("{} × {}", self.len(), self.scalar.name()),
        }
    }

    pub fn columns(&self) -> usize {
        let numbers_in = |bytes: usize| bytes / self.scalar.size() as usize;
        match self.pitch {
            0 if numbers_in(self.element_bytes()) > 2 => numbers_in(self.element_bytes()),
            0 => DEFAULT_COLUMNS,
            pitch => numbers_in(pitch).max(1),
        }
    }

    fn element_bytes(&self) -> usize {
        self.element.0.size(self.element.1).unwrap_or(0) as usize
    }

    /// The field that a column holds, such as `.position.s1`, if each row is one struct.
    pub fn field(&self, column: usize) -> Option<String> {
        let (whole, target) = &self.element;
        let size = self.scalar.size() as usize;
        if !matches!(whole, CType::Record(_)) || self.columns() * size != self.element_bytes() {
            return None;
        }
        let offset = (column * size) as u64;
        let path = path_to(whole, offset..offset + 1, *target);
        Some(path).filter(|path| !path.is_empty())
    }

    pub fn is_local(&self) -> bool {
        self.banks.is_some()
    }

    fn range(&self, index: usize) -> Range<usize> {
        index * self.scalar.size() as usize..(index + 1) * self.scalar.size() as usize
    }

    pub fn spot(&self, index: usize) -> Spot {
        let start = self.whole.range.start;
        let range = self.range(index);
        Spot { source: self.whole.source, range: start + range.start..start + range.end }
    }

    /// An element as a number, unless it is undefined.
    pub fn number(&self, index: usize) -> Option<f64> {
        let bits = little_endian(self.bytes.data.get(self.range(index))?);
        (little_endian(&self.bytes.undefined[self.range(index)]) == 0).then(|| self.scalar.to_f64(bits))
    }

    /// `None` where there is no element, or the trace does not have it.
    pub fn cell(&self, index: usize, as_hex: bool) -> Option<Cell> {
        let range = Some(self.range(index)).filter(|range| range.start >= self.known_from)?;
        let show = |bytes: &[u8]| format_scalar(self.scalar, little_endian(bytes), as_hex);
        let own = self.bytes.data.get(range.clone())?;
        let is_undefined = self.number(index).is_none();
        let touches = self.touched.iter().filter(|(touched, _)| touched.start < range.end && range.start < touched.end);
        Some(Cell {
            text: if is_undefined { "?".into() } else { show(own) },
            is_undefined,
            is_in_rect: self.rect.is_some_and(|rect| rect.contains(range.start)),
            other: self.differs(index).then(|| self.other.as_ref().map(|other| show(&other[range.clone()]))).flatten(),
            touch: touches.map(|&(_, writes)| writes).max(),
            bank: self.banks.map(|(start, count)| (start + range.start) / BANK_BYTES % count),
        })
    }

    /// Whether the other run has another value. What was never written may hold anything.
    pub fn differs(&self, index: usize) -> bool {
        let Some(other) = &self.other else { return false };
        let range = self.range(index);
        other.get(range.clone()).is_some_and(|theirs| Some(theirs) != self.bytes.data.get(range))
            && self.number(index).is_some()
    }

    /// Where to look first: at a difference, or else at what is touched.
    pub fn focus(&self) -> Option<usize> {
        let touched = self.touched.iter().max_by_key(|(range, writes)| (*writes, std::cmp::Reverse(range.start)));
        let byte = self.own_touch.or(touched.map(|(range, _)| range.start)).or(self.rect.map(|rect| rect.span().start));
        let difference = (self.differing > 0).then(|| (0..self.len()).find(|&index| self.differs(index))).flatten();
        difference.or(byte.map(|byte| (byte / self.scalar.size() as usize).min(self.len().saturating_sub(1))))
    }

    fn set_type(&mut self, mut ty: &CType, target: Target) {
        while let CType::Array(element, _) = ty {
            ty = element;
        }
        self.element = (ty.clone(), target);
        self.scalar = common_scalar(ty, target).filter(|&scalar| scalar != Scalar::Bool).unwrap_or(Scalar::Int);
    }

    /// An image's elements are its channels, unless those are packed.
    fn set_image(&mut self, image: Option<ImageLayout>) {
        self.image = image;
        self.scalar = image.map_or(self.scalar, |image| image.format.data_type().stored_as());
    }

    fn describe_rect(&mut self, rect: Rect) {
        self.rect = Some(rect);
        let [width, rows, slices] = rect.extent();
        if rows * slices > 1 {
            self.pitch = rect.row_pitch();
            let rows = rows * slices;
            let start = rect.span().start;
            self.notes.push(Note::plain(format!(
                "the rectangle: {rows} rows of {width} bytes from byte {start}, at a pitch of {}",
                self.pitch
            )));
        }
    }

    /// Says what was never written, and whether an upload is to blame.
    fn describe_unwritten(&mut self, known: Option<&MemoryUse>, command: usize) {
        let size = self.size();
        let Some(first) = self.bytes.undefined.iter().position(|&bits| bits != 0) else { return };
        let unwritten = self.bytes.undefined.iter().filter(|&&bits| bits != 0).count();
        let mut say = |text| self.notes.push(Note { text, is_of_unwritten: true });
        say(format!("{unwritten} of its {size} bytes were never written, the first at byte {first}"));
        let mut uploads = known.into_iter().flat_map(|known| &known.uploads);
        if let Some((upload, range)) = uploads.rfind(|(at, range)| *at <= command && range.len() < size) {
            say(format!("the upload in command {upload} is short: it writes {} of the {size} bytes", range.len()));
        }
    }
}
