//! The source files that debug records name, and the spans of places in them.

use crate::{Location, extent};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use wavegrind_source::{SourceMap, Span};

/// A record that names a later line is taken to be malformed.
const MAX_LINE: u32 = 1 << 20;
/// A file with no text has no later columns.
const MAX_OUTLINE_COLUMN: u32 = 1 << 10;
/// Files beyond this many bytes in all get no spans.
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// A path with one of these in it is that of a compiler's or a library's header.
const LIBRARY_FOLDERS: [&str; 7] =
    ["/usr/include/", "/include/sycl/", "/include/CL/", "/include/hip/", "/include/c++/", "/lib/clang/", "/opt/rocm"];

/// Gives the content of the file at a path, or `None` if there is none.
pub type FileReader<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u32);
entity_impl!(FileId);

pub struct Files<'a> {
    reader: FileReader<'a>,
    files: PrimaryMap<FileId, File>,
    by_path: FxHashMap<String, FileId>,
    sources: RefCell<SourceMap>,
}

struct File {
    path: String,
    is_library: bool,
    /// In hexadecimal, of the text that was compiled.
    md5: Option<String>,
    /// The last column that a record names on each line.
    widths: FxHashMap<u32, u32>,
    text: OnceCell<Option<Text>>,
    /// Its entry in the source map, once a span needs that.
    entry: OnceCell<Option<Entry>>,
}

struct Text {
    bytes: Vec<u8>,
    lines: Vec<Range<usize>>,
}

struct Entry {
    start: u32,
    /// Set if its own text is not to be had.
    outline: Option<Text>,
}

impl Text {
    fn new(bytes: Vec<u8>) -> Self {
        let mut alone = SourceMap::default();
        alone.add_file("", bytes[..].into());
        Self { lines: alone.files()[0].lines().collect(), bytes }
    }

    /// The bytes from a place to the end of its line. Column 0 is the first that is no blank.
    fn rest_of_line(&self, line: u32, column: u32) -> Option<Range<usize>> {
        let line = self.lines.get(line as usize - 1)?.clone();
        let indent = || line.len() - self.bytes[line.clone()].trim_ascii_start().len();
        let skipped = column.checked_sub(1).map_or_else(indent, |before| before as usize);
        Some((line.start + skipped).min(line.end)..line.end)
    }
}

impl<'a> Files<'a> {
    pub fn new(reader: FileReader<'a>) -> Self {
        Self { reader, files: PrimaryMap::new(), by_path: FxHashMap::default(), sources: RefCell::default() }
    }

    pub fn add(&mut self, path: &str, md5: Option<&str>) -> FileId {
        let file = *self.by_path.entry(path.into()).or_insert_with(|| {
            self.files.push(File {
                path: path.into(),
                is_library: LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder)),
                md5: None,
                widths: FxHashMap::default(),
                text: OnceCell::new(),
                entry: OnceCell::new(),
            })
        });
        if let Some(md5) = md5 {
            self.files[file].md5 = Some(md5.into());
        }
        file
    }

    /// `None` for line 0, which compilers give to code that has no line.
    pub fn locate(&mut self, file: FileId, line: u32, column: u32) -> Option<Location> {
        (1..=MAX_LINE).contains(&line).then(|| {
            let width = self.files[file].widths.entry(line).or_default();
            *width = column.clamp(*width, MAX_OUTLINE_COLUMN);
            Location { file, line, column, scope: None, inlined: None }
        })
    }

    pub fn is_library(&self, file: FileId) -> bool {
        self.files[file].is_library
    }

    /// A library's headers are not read, as they would swell each trace. Nor is a file used that has been edited since.
    fn text(&self, file: FileId) -> Option<&Text> {
        let file = &self.files[file];
        let is_unchanged =
            |bytes: &Vec<u8>| file.md5.as_ref().is_none_or(|sum| *sum == format!("{:x}", md5::compute(bytes)));
        let read = || (!file.is_library).then(|| (self.reader)(&file.path))?.filter(is_unchanged).map(Text::new);
        file.text.get_or_init(read).as_ref()
    }

    /// Asks the reader for each file that a span may need.
    pub fn read_all(&self) {
        self.files.iter().filter(|(_, file)| !file.widths.is_empty()).for_each(|(id, _)| _ = self.text(id));
    }

    /// The word that starts at a place, or else its one character. It is empty if the text is unknown.
    pub fn word_at(&self, at: Location) -> &[u8] {
        let word = |text: &'_ Text| {
            let rest = text.rest_of_line(at.line, at.column)?;
            Some(rest.start..rest.start + extent::word_length(&text.bytes[rest]))
        };
        self.text(at.file).and_then(|text| Some(&text.bytes[word(text)?])).unwrap_or_default()
    }

    /// Whether the file of a place has this word anywhere, as it does if a macro of its own hides the word.
    pub fn mentions(&self, at: Location, word: &str) -> bool {
        self.text(at.file).is_some_and(|text| memchr::memmem::find(&text.bytes, word.as_bytes()).is_some())
    }

    /// What a place stands for: a record gives only its column.
    pub(crate) fn span(&self, at: Location) -> Span {
        self.span_by(at, at.column, extent::around)
    }

    pub(crate) fn span_of_line(&self, at: Location) -> Span {
        self.span_by(at, 0, |line, start| start..line.trim_ascii_end().len().max(start))
    }

    fn span_by(&self, at: Location, column: u32, extent: fn(&[u8], usize) -> Range<usize>) -> Span {
        let span = || {
            let entry = self.files[at.file].entry.get_or_init(|| self.enter(at.file)).as_ref()?;
            let (text, column) = match &entry.outline {
                Some(outline) => (outline, column.clamp(1, MAX_OUTLINE_COLUMN)),
                None => (self.text(at.file)?, column),
            };
            let rest = text.rest_of_line(at.line, column)?;
            let line = text.lines[at.line as usize - 1].clone();
            let Range { start, end } = extent(&text.bytes[line.clone()], rest.start - line.start);
            let first = entry.start + line.start as u32;
            Some(Span { start: first + start as u32, end: first + end as u32, expansion: 0 })
        };
        span().unwrap_or_default()
    }

    /// Adds a file to the source map. All its places must be known by now.
    fn enter(&self, id: FileId) -> Option<Entry> {
        let file = &self.files[id];
        let mut sources = self.sources.borrow_mut();
        let room = MAX_TOTAL_BYTES.checked_sub(sources.end() as usize)?;
        let last_line = file.widths.keys().copied().max()?;
        if let Some(text) =
            self.text(id).filter(|text| last_line as usize <= text.lines.len() && text.bytes.len() < room)
        {
            return Some(Entry { start: sources.add_file(&file.path, text.bytes[..].into()), outline: None });
        }
        let mut blanks = Vec::new();
        for line in 1..=last_line {
            blanks.resize(blanks.len() + file.widths.get(&line).map_or(0, |&width| width as usize), b' ');
            blanks.push(b'\n');
            if blanks.len() > room {
                return None;
            }
        }
        let start = sources.add_outline(&file.path, blanks[..].into(), file.is_library);
        Some(Entry { start, outline: Some(Text::new(blanks)) })
    }

    pub(crate) fn is_users(&self, span: Span) -> bool {
        self.sources.borrow().is_users(span)
    }

    /// Of the files that have spans so far.
    pub(crate) fn source_map(&self) -> SourceMap {
        self.sources.borrow().clone()
    }
}
