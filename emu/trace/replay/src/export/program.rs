//! One command as a stand-alone C program, with its inputs and the results that the trace has for it.

mod excerpt;
mod memory;
mod text;
mod work;

use crate::{Catalog, Result, summary};
use text::{Text, quoted};
use wavegrind_command::{Command, MemoryId, ProgramId};
use wavegrind_machine::SourceForm;
use wavegrind_trace::{Objects, Process, Step, Trace};

const PRELUDE: &str = include_str!("prelude.c");

/// The program needs only OpenCL. It exits with 0 if it gets the trace's bytes, 1 if others, and 2 if a call fails.
pub fn c_program(catalog: &mut Catalog, index: usize) -> Result<String> {
    let trace = catalog.trace;
    let step = &trace.step(index)?;
    let objects = objects_at(trace, index)?;
    let process = &trace.processes()[trace.process_of(index)?];
    let mut generator = Generator { trace, process, index, step, objects, text: Text::default(), made: Vec::new() };
    match &step.command {
        Command::Allocate(allocation) => generator.round_trip(allocation.memory)?,
        Command::View(view) => generator.round_trip(view.memory)?,
        Command::Free(memory) => generator.make(*memory)?,
        Command::Build { program, .. } | Command::Unload(program) => generator.build(catalog, *program)?,
        Command::Run { work, .. } => {
            if let Some(launch) = step.launch() {
                super::check_holds_no_pointers(trace, index, launch)?;
                generator.build(catalog, launch.program)?;
            }
            generator.work(work)?;
        }
    }
    let title = text::comment(&format!("Command {index} of a trace, {}: {}", step.call, summary(&step.command)));
    let Text { data, body, cleanup } = generator.text;
    Ok(format!(
        "/* {title}\n *\n * Build: cc FILE.c -lOpenCL\n * Run:   ./a.out [part of a platform's or a device's name]\n \
         * The exit status is 0 for the recorded bytes, 1 for others, and 2 if a call fails. */\n\
         {PRELUDE}\n{data}int main(int argc, char **argv) {{\n    start(argc > 1 ? argv[1] : NULL);\n\
         {body}    CHECK(clFinish(queue));\n{cleanup}    return finish();\n}}\n"
    ))
}

/// The objects that a step finds, and the one that it makes.
fn objects_at(trace: &Trace, index: usize) -> Result<Objects> {
    let mut objects = trace.objects_before(index)?;
    let step = trace.step(index)?;
    if !matches!(step.command, Command::Free(_)) {
        objects.apply(&step.command)?;
    }
    Ok(objects)
}

struct Generator<'a> {
    trace: &'a Trace,
    process: &'a Process,
    index: usize,
    step: &'a Step,
    objects: Objects,
    text: Text,
    made: Vec<MemoryId>,
}

impl Generator<'_> {
    fn round_trip(&mut self, memory: MemoryId) -> Result<()> {
        self.make(memory)?;
        self.verify(memory)
    }

    fn build(&mut self, catalog: &mut Catalog, id: ProgramId) -> Result<()> {
        let program = catalog.program(self.index, id)?;
        let sources = program.sources()?;
        let text = &mut self.text;
        for (number, (source, options)) in sources.iter().enumerate() {
            let name = format!("part{number}");
            let options = quoted(options.as_bytes());
            let data = format!("source{number}");
            let length = source.len();
            let (function, arguments) = match SourceForm::of(source) {
                SourceForm::Text => {
                    text.string(&data, source);
                    ("clCreateProgramWithSource", format!("context, 1, &{data}, &(size_t){{{length}}}"))
                }
                SourceForm::Module { .. } => {
                    text.array(&data, 0, source);
                    text.data += "cl_program clCreateProgramWithIL(cl_context, const void *, size_t, cl_int *);\n\n";
                    ("clCreateProgramWithIL", format!("context, {data}, {length}"))
                }
            };
            text.create("cl_program", &name, function, &arguments);
            text.line(match sources.len() {
                1 => format!("check_build({name}, clBuildProgram({name}, 1, &device, {options}, NULL, NULL));"),
                _ => format!(
                    "check_build({name}, clCompileProgram({name}, 1, &device, {options}, 0, NULL, NULL, NULL, NULL));"
                ),
            });
            text.finally(format!("CHECK(clReleaseProgram({name}));"));
        }
        if sources.len() == 1 {
            text.line("cl_program program = part0;\n    (void)program;".into());
            return Ok(());
        }
        let parts = Vec::from_iter((0..sources.len()).map(|number| format!("part{number}"))).join(", ");
        let arguments = format!("context, 1, &device, NULL, {}, (cl_program[]){{{parts}}}, NULL, NULL", sources.len());
        text.create("cl_program", "program", "clLinkProgram", &arguments);
        text.finally("CHECK(clReleaseProgram(program));".into());
        Ok(())
    }
}
