//! Follows which of a program's kernels and blocks have run.

use wavegrind_engine::Program;
use wavegrind_findings::digest;
use wavegrind_ir::{Function, Module, Op, Span};
use wavegrind_session::coverage::{File, KernelId, News, Outline, Point};

/// What has yet to be told of one program.
pub struct PendingCoverage {
    id: String,
    /// By number.
    is_launched: Vec<bool>,
    marks: Vec<u32>,
}

impl PendingCoverage {
    pub fn new(module: &Module) -> (Self, News) {
        let outline = outline(module);
        let is_launched = vec![false; module.kernels.len()];
        let pending_coverage =
            Self { id: outline.id.clone(), is_launched, marks: (0..module.marks.len() as u32).collect() };
        (pending_coverage, News::Built(outline))
    }

    pub fn after_launch(&mut self, program: &Program, kernel: usize) -> Option<News> {
        let marks = Vec::from_iter(self.marks.extract_if(.., |&mut mark| program.has_reached(mark)));
        let was_launched = std::mem::replace(&mut self.is_launched[kernel], true);
        (!was_launched || !marks.is_empty()).then(|| News::Ran { program: self.id.clone(), kernel, marks })
    }
}

fn outline(module: &Module) -> Outline {
    let kernels = Vec::from_iter(module.kernels.iter().map(|kernel| KernelId {
        name: kernel.name.clone(),
        digest: digest(text_of(module, &module.functions[kernel.function])),
    }));
    let files = files(module);
    let of_kernels = kernels.iter().flat_map(|kernel| [kernel.name.clone(), kernel.digest.clone()]);
    // Options may leave other statements of the same text, or put them into other blocks.
    let of_files = files.iter().flat_map(|file| {
        let points = file.points.iter().flat_map(|point| [point.mark, point.line, point.column]);
        [digest([&file.name, &file.text]), digest([Vec::from_iter(points.flat_map(u32::to_le_bytes))])]
    });
    Outline { id: digest(of_kernels.chain(of_files)), kernels, files }
}

/// From its name to the end of its body.
fn text_of<'a>(module: &'a Module, function: &Function) -> Option<&'a [u8]> {
    let sources = &module.sources;
    let name = sources.outermost(function.span);
    let blocks = function.blocks.values();
    let statements = blocks.flat_map(|block| &block.insts).filter(|inst| matches!(inst.op, Op::Statement(_)));
    let ends = function.blocks.values().map(|block| block.end.span).chain(statements.map(|inst| inst.origin.span));
    let file = sources.files().iter().rfind(|file| file.start() <= name.start)?;
    let limit = file.start() + file.text().len() as u32;
    let end = ends.map(|span| sources.outermost(span).end).filter(|&end| end <= limit).fold(name.end, u32::max);
    sources.spelling(Span { end, ..name })
}

/// Those of the user's that have marked statements. Text from a macro counts on the line that uses it.
fn files(module: &Module) -> Vec<File> {
    let sources = &module.sources;
    let mut starts = Vec::new();
    for (block, mark) in module.marks.iter().zip(0..) {
        let function = block.enters.map(|id| &module.functions[id]);
        let own = function.map(|function| (function.span, Some(&function.name)));
        let spans = own.into_iter().chain(block.statements.iter().map(|&span| (span, None)));
        starts.extend(spans.map(|(span, function)| (sources.outermost(span).start, mark, function)));
    }
    starts.retain(|&(start, ..)| sources.is_users(Span { start, end: start, expansion: 0 }));
    starts.sort_unstable();
    starts.dedup();

    let mut files = Vec::new();
    for file in sources.files() {
        let [first, end] = [file.start(), file.start() + file.text().len() as u32];
        let [first, end] = [first, end].map(|bound| starts.partition_point(|&(at, ..)| at < bound));
        if first == end {
            continue;
        }
        let lines = Vec::from_iter(file.lines());
        let point = |&(at, mark, function): &(u32, u32, Option<&String>)| {
            let offset = (at - file.start()) as usize;
            let line = lines.partition_point(|line| line.start <= offset);
            let presumed = sources.line(at).filter(|&presumed| presumed != (file.name(), line as u32));
            Point {
                mark,
                line: line as u32,
                column: (offset - lines[line - 1].start + 1) as u32,
                presumed: presumed.map(|(name, line)| (name.into(), line)),
                function: function.cloned(),
            }
        };
        let text = Vec::from_iter(lines.iter().map(|line| String::from_utf8_lossy(&file.text()[line.clone()])));
        let points = starts[first..end].iter().map(point).collect();
        files.push(File { name: file.name().into(), text: text.join("\n"), points });
    }
    files
}
