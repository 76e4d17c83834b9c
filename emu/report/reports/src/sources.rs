//! Finds the file that a program's source came from, since OpenCL is handed only a string.

use crate::is_generated;
use rustc_hash::FxBuildHasher;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

const MAX_DEPTH: usize = 8;
const MAX_ENTRIES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_TREE_BYTES: usize = 32 << 20;

/// Files of kernels, which are read first, and files that kernels are embedded in.
const KERNEL_EXTENSIONS: [&str; 5] = ["cl", "clh", "ocl", "opencl", "clc"];
const HOST_EXTENSIONS: [&str; 13] = ["c", "cc", "cpp", "cxx", "h", "hpp", "inc", "py", "rs", "java", "jl", "go", "txt"];

/// A path as reports give it: relative to the working directory if it lies within.
pub fn short_path(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let base = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(base).unwrap_or(&path).to_string_lossy().into_owned()
}

/// `None` for anything but a readable regular file of a sane size.
pub fn read_text(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}

#[derive(Default)]
pub struct SourceFinder {
    /// By the folders that have been searched so far.
    trees: HashMap<PathBuf, Tree>,
}

/// The candidate files under one folder.
struct Tree {
    files: Vec<(PathBuf, Vec<String>)>,
    /// Each line's hash, with the number of its file and its index there. Sorted.
    index: Vec<(u64, u32, u32)>,
}

impl Tree {
    fn read(root: &Path) -> Self {
        let files = Vec::from_iter(read_tree(root).into_iter().map(|(path, text)| (path, lines(&text))));
        let mut index = Vec::new();
        for ((_, lines), file) in files.iter().zip(0..) {
            index.extend(lines.iter().zip(0..).map(|(line, at)| (FxBuildHasher.hash_one(line), file, at)));
        }
        index.sort_unstable();
        Self { files, index }
    }

    /// The files that may have a line, each with the line's index.
    fn candidates(&self, line: &String) -> impl Iterator<Item = (&(PathBuf, Vec<String>), usize)> {
        let wanted = FxBuildHasher.hash_one(line);
        let rest = self.index[self.index.partition_point(|&(hash, ..)| hash < wanted)..].iter();
        rest.take_while(move |(hash, ..)| *hash == wanted)
            .map(|&(_, file, at)| (&self.files[file as usize], at as usize))
    }
}

/// A program's text, and what has been found of it so far.
pub struct Source {
    lines: Vec<String>,
    /// By the roots that were searched.
    pieces: HashMap<Vec<PathBuf>, Vec<Piece>>,
}

/// Some lines of a source that a file has too.
struct Piece {
    /// Counted from 0, as is the next.
    in_source: Range<usize>,
    first_in_file: usize,
    file: String,
}

impl Source {
    pub fn new(text: &str) -> Self {
        Self { lines: lines(text), pieces: HashMap::new() }
    }

    fn known_place(&self, roots: &[PathBuf], line: u32) -> Option<(String, u32)> {
        let index = line.checked_sub(1)? as usize;
        let piece = self.pieces.get(roots)?.iter().find(|piece| piece.in_source.contains(&index))?;
        Some((piece.file.clone(), (piece.first_in_file + index - piece.in_source.start) as u32 + 1))
    }
}

impl SourceFinder {
    /// The file and line that hold this line of `source`. The best match wins, and then the earliest root.
    pub fn find(&mut self, roots: &[PathBuf], source: &str, line: u32) -> Option<(String, u32)> {
        self.find_in(roots, &mut Source::new(source), line)
    }

    /// The same, for a source that is asked about many times. The lines around a match are not searched for again.
    pub fn find_in(&mut self, roots: &[PathBuf], source: &mut Source, line: u32) -> Option<(String, u32)> {
        source.known_place(roots, line).or_else(|| {
            let piece = self.search(roots, &source.lines, line.checked_sub(1)? as usize)?;
            source.pieces.entry(roots.into()).or_default().push(piece);
            source.known_place(roots, line)
        })
    }

    /// The same, but it also finds the first and the last line of a string literal, which they share with its quotes.
    pub(crate) fn find_loosely(&mut self, roots: &[PathBuf], source: &mut Source, line: u32) -> Option<(String, u32)> {
        self.find_in(roots, source, line).or_else(|| {
            [1, -1].into_iter().find_map(|step: i32| {
                let neighbour = line.checked_add_signed(step)?;
                // Empty lines and lone braces are in every file, so a search for one is slow.
                let text = source.lines.get(neighbour.checked_sub(1)? as usize)?;
                let (file, beside) = match text.contains(char::is_alphanumeric) {
                    true => self.find_in(roots, source, neighbour)?,
                    false => source.known_place(roots, neighbour)?,
                };
                let own = beside.checked_add_signed(-step)?;
                let text = read_text(file.as_ref())?;
                let holder = text.lines().nth(own.checked_sub(1)? as usize)?;
                holder.contains(source.lines.get(line.checked_sub(1)? as usize)?).then_some((file, own))
            })
        })
    }

    /// The file and line of each line of a source, as far as they are found.
    pub fn find_all(&mut self, roots: &[PathBuf], source: &str) -> Vec<Option<(String, u32)>> {
        let mut source = Source::new(source);
        let numbers = 1..=source.lines.len() as u32;
        // Lines with no words are not searched for, but take the places of the pieces that hold them.
        let mut places = Vec::from_iter(numbers.clone().map(|line| {
            let has_words = source.lines[line as usize - 1].contains(char::is_alphanumeric);
            has_words.then(|| self.find_loosely(roots, &mut source, line)).flatten()
        }));
        for (place, line) in places.iter_mut().zip(numbers).filter(|(place, _)| place.is_none()) {
            let follows_piece = source.known_place(roots, line - 1).is_some();
            *place = source.known_place(roots, line);
            if place.is_none() && follows_piece {
                *place = self.find_loosely(roots, &mut source, line);
            }
        }
        places
    }

    fn search(&mut self, roots: &[PathBuf], source: &[String], index: usize) -> Option<Piece> {
        let wanted = source.get(index)?;
        for root in roots {
            self.trees.entry(root.clone()).or_insert_with(|| Tree::read(root));
        }
        let candidates = roots.iter().flat_map(|root| self.trees[root].candidates(wanted));
        let matches =
            candidates.filter_map(|((path, file), at)| Some((shared_lines(source, index, file, at)?, at, path)));
        let (shared, at, path) =
            matches.min_by_key(|(shared, at, _)| (std::cmp::Reverse(shared.len()), *at != index))?;
        Some(Piece { first_in_file: at - (index - shared.start), in_source: shared, file: short_path(path) })
    }
}

fn lines(text: &str) -> Vec<String> {
    text.trim_start_matches('\u{feff}').trim_end_matches('\0').lines().map(|line| line.trim_end().into()).collect()
}

/// The run of the source's lines that the two texts share around these positions, if it is a whole piece: each of
/// its ends must be an end of one text, or the quotation mark that an embedded kernel stops at. An edited copy fails.
fn shared_lines(source: &[String], index: usize, file: &[String], at: usize) -> Option<Range<usize>> {
    fn towards_end<'a>(
        source: impl Iterator<Item = &'a String>,
        file: impl Iterator<Item = &'a String>,
    ) -> Option<usize> {
        let mut source = source.peekable();
        let mut file = file.peekable();
        let mut shared = 0;
        while file.peek().is_some() && source.next_if(|line| file.peek().is_some_and(|other| line == other)).is_some() {
            file.next();
            shared += 1;
        }
        let rest = file.find(|line| !line.is_empty());
        (rest.is_none_or(|line| line.contains(['"', '\'', '`'])) || source.all(|line| line.is_empty()))
            .then_some(shared)
    }

    if source[index] != file[at] {
        return None;
    }
    let before = towards_end(source[..index].iter().rev(), file[..at].iter().rev())?;
    let shared = index - before..index + towards_end(source[index..].iter(), file[at..].iter())?;
    // A line or two may be alike by chance, unless there are no more.
    let in_source = source.iter().filter(|line| !line.is_empty()).take(3).count();
    let in_file = file.iter().filter(|line| !line.is_empty()).take(3).count();
    (shared.len() >= in_source.min(in_file)).then_some(shared)
}

fn read_tree(root: &Path) -> Vec<(PathBuf, String)> {
    let hidden = |entry: &DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
    // Files before folders, so that a huge subfolder does not use up the budget first.
    let order = |entry: &DirEntry| (entry.file_type().is_dir(), entry.file_name().to_owned());
    let walk = WalkDir::new(root).max_depth(MAX_DEPTH).same_file_system(true).sort_by_key(order);
    let entries = walk.into_iter().filter_entry(|entry| !hidden(entry) && !is_cache(entry)).take(MAX_ENTRIES);
    let rank = |path: &Path| {
        // A saved source would win over the file that most of it came from.
        let extension = path.extension().filter(|_| !is_generated(path))?.to_str()?;
        [&KERNEL_EXTENSIONS[..], &HOST_EXTENSIONS].iter().position(|group| group.contains(&extension))
    };
    let mut paths: Vec<_> =
        entries.flatten().filter_map(|entry| Some((rank(entry.path())?, entry.depth(), entry.into_path()))).collect();
    paths.sort();
    let mut total = 0;
    let texts = paths.into_iter().filter_map(|(_, _, path)| read_text(&path).map(|text| (path, text)));
    texts
        .take_while(|(_, text)| {
            total += text.len();
            total <= MAX_TREE_BYTES
        })
        .collect()
}

/// Whether the tool that made a folder has tagged it as a cache, as Cargo does.
fn is_cache(entry: &DirEntry) -> bool {
    entry.depth() > 0 && entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = "kernel void k(global int *a) {\n    int i = 1;\n    a[i] = 0;\n}\n";

    /// Where the store in `KERNEL` is found, when it has this text around it in the source.
    fn found(files: &[(&str, String)], before: &str, after: &str) -> Option<(String, u32)> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let source = format!("{before}{KERNEL}{after}");
        let line = 3 + before.lines().count() as u32;
        let (path, line) = SourceFinder::default().find(&[folder.path().into()], &source, line)?;
        Some((path.rsplit('/').next().unwrap().into(), line))
    }

    #[test]
    fn a_file_is_found_whatever_its_line_endings_and_whatever_was_prepended() {
        let files = [("k.cl", format!("\u{feff}{}", KERNEL.replace('\n', "\r\n")))];
        assert_eq!(found(&files, "", ""), Some(("k.cl".into(), 3)));
        assert_eq!(found(&files, "#define N 4\n\n", "// more\n"), Some(("k.cl".into(), 3)));
    }

    #[test]
    fn an_embedded_kernel_gets_the_line_of_its_host_file() {
        let files = [("t.py", format!("import x\nsource = \"\"\"\n{KERNEL}\"\"\"\nrun()\n"))];
        assert_eq!(found(&files, "\n", "\nconstant int salt = 0;"), Some(("t.py".into(), 5)));
    }

    #[test]
    fn remembered_pieces_give_what_a_search_gives() {
        let folder = tempfile::tempdir().unwrap();
        let helper = "int one(void) {\n    return 1;\n}\n";
        std::fs::write(folder.path().join("helper.cl"), helper).unwrap();
        std::fs::write(folder.path().join("k.cl"), KERNEL).unwrap();
        let text = format!("#define N 4\n{helper}{KERNEL}");
        let roots = [folder.path().into()];
        let mut finder = SourceFinder::default();
        let mut source = Source::new(&text);
        let remembered = Vec::from_iter((1..=8).map(|line| finder.find_in(&roots, &mut source, line)));
        assert_eq!(remembered, Vec::from_iter((1..=8).map(|line| finder.find(&roots, &text, line))));
        let lines = Vec::from_iter(remembered.iter().map(|found| found.as_ref().map_or(0, |(_, line)| *line)));
        assert_eq!(lines, [0, 1, 2, 3, 1, 2, 3, 4]);
    }

    #[test]
    fn an_edited_copy_is_not_taken_for_the_file() {
        assert_eq!(found(&[("old.cl", KERNEL.replace("i = 1", "i = 2"))], "", ""), None);
    }
}
