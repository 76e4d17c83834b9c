//! Makes a run's coverage from what its processes tell, in terms of the user's files.

use super::{Coverage, KernelId};
use crate::sources::read_text;
use crate::{Generated, Source, SourceFinder, short_path};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use wavegrind_session::coverage::{FailedBuild, File, News, Point};

#[derive(Default)]
pub struct Gatherer {
    /// By id.
    programs: HashMap<String, Program>,
    failed_builds: BTreeSet<FailedBuild>,
    /// The texts of the generated sources, by name.
    generated: HashMap<Rc<str>, String>,
}

/// Its outline may come after news of what has run, if two threads build it at once.
#[derive(Default)]
struct Program {
    kernels: Vec<KernelId>,
    points: Vec<PlacedPoint>,
    launched: HashSet<usize>,
    reached: HashSet<u32>,
}

struct PlacedPoint {
    mark: u32,
    file: Rc<str>,
    line: u32,
    function: Option<String>,
}

impl Gatherer {
    /// Sources are looked for under `roots`, of which the first is the folder that the program runs in.
    pub fn add(&mut self, news: News, roots: &[PathBuf], finder: &mut SourceFinder) {
        match news {
            News::Built(outline) if self.programs.get(&outline.id).is_some_and(|known| !known.kernels.is_empty()) => {}
            News::Built(outline) => {
                let points = outline.files.into_iter().flat_map(|file| self.place(file, roots, finder)).collect();
                let program = self.programs.entry(outline.id).or_default();
                program.kernels = outline.kernels;
                program.points = points;
            }
            News::Ran { program, kernel, marks } => {
                let program = self.programs.entry(program).or_default();
                program.launched.insert(kernel);
                program.reached.extend(marks);
            }
            News::BuildFailed(failed) => _ = self.failed_builds.insert(failed),
        }
    }

    fn place(&mut self, file: File, roots: &[PathBuf], finder: &mut SourceFinder) -> Vec<PlacedPoint> {
        let lines = Vec::from_iter(file.text.lines());
        let mut named =
            NamedFiles { folder: roots.first().map_or(Path::new(""), PathBuf::as_path), read: HashMap::new() };
        let mut source = Source::new(&file.text);
        let mut generated = None;
        let mut names = HashMap::<String, Rc<str>>::new();
        let mut latest = (0, None);
        let place = |point: Point| {
            if latest.0 != point.line {
                let text = lines.get((point.line as usize).wrapping_sub(1)).copied().unwrap_or_default();
                let claims = point.presumed.into_iter().chain([(file.name.clone(), point.line)]);
                let claimed = claims.into_iter().find_map(|(name, line)| Some((named.has(name, line, text)?, line)));
                latest = (point.line, claimed.or_else(|| finder.find_loosely(roots, &mut source, point.line)));
            }
            let (name, line) = latest.1.clone().or_else(|| {
                let generated: &Generated = generated.get_or_insert_with(|| Generated::new(&file.text));
                Some((generated.name.clone(), generated.laid_out.place(point.line, point.column)?.0))
            })?;
            let file = names.entry(name).or_insert_with_key(|name| name.as_str().into()).clone();
            Some(PlacedPoint { mark: point.mark, file, line, function: point.function })
        };
        let points = file.points.into_iter().filter_map(place).collect();
        self.generated.extend(generated.map(|generated| (generated.name.into(), generated.laid_out.text)));
        points
    }

    pub fn coverage(&self) -> Coverage {
        let mut coverage = Coverage { failed_builds: self.failed_builds.clone(), ..Coverage::default() };
        for program in self.programs.values() {
            coverage.lacks_lines |= program.points.is_empty() && !program.kernels.is_empty();
            for (number, kernel) in program.kernels.iter().enumerate() {
                *coverage.kernels.entry(kernel.clone()).or_default() |= program.launched.contains(&number);
            }
            for points in program.points.chunk_by(|one, next| one.file == next.file) {
                let file = coverage.files.entry(points[0].file.to_string()).or_default();
                file.text = file.text.take().or_else(|| self.generated.get(&points[0].file).cloned());
                for PlacedPoint { mark, line, function, .. } in points {
                    let has_run = program.reached.contains(mark);
                    file.add_line(*line, has_run);
                    function.iter().for_each(|name| file.add_function(name.clone(), *line, has_run));
                }
            }
        }
        coverage
    }
}

/// The files that a source names, by including them or with `#line`.
struct NamedFiles<'a> {
    folder: &'a Path,
    /// Each one's path as reports give it, and its lines.
    read: HashMap<String, Option<(String, Vec<String>)>>,
}

impl NamedFiles<'_> {
    /// Its path, if it has that text on that line. It may be another of its name, or have changed since a trace was made.
    fn has(&mut self, name: String, line: u32, text: &str) -> Option<String> {
        let read = |name: &String| {
            let path = self.folder.join(name);
            let lines = read_text(&path)?.lines().map(String::from).collect();
            Some((short_path(&path), lines))
        };
        let (path, lines) = self.read.entry(name).or_insert_with_key(read).as_ref()?;
        let [own, given] =
            [lines.get(line.checked_sub(1)? as usize)?, text].map(|text| text.trim_matches(['\u{feff}', '\0']));
        (own == given).then(|| path.clone())
    }
}
