//! Builds units that another compiler has made.

use anyhow::Result;
use parking_lot::Mutex;
use wavegrind_front::{Built, Compiled, Environment, HeadersRead, MAX_GLOBAL_VARIABLE_BYTES, Reader, Unit};
use wavegrind_ir::Module;
use wavegrind_lowlevel::{Settings, Writer, lower};
use wavegrind_threads::{Thread, check_headroom};

/// Enough for the deepest program that the limits allow. Only the pages that are used cost memory.
const STACK_BYTES: usize = 64 << 20;
/// An instruction takes about this much of a unit.
const BYTES_FOR_EACH_ITEM: usize = 32;

pub fn build(environment: &Environment, units: &[Unit], reader: Reader) -> Built {
    let mut target = environment.target;
    target.flush_denormals |= units.iter().all(|unit| unit.options.denorms_are_zero);
    let settings = Settings {
        target,
        processor: environment.processor,
        guards_suspects: environment.guards_suspects,
        float_options: units[0].options.float_options(),
        max_initial_bytes: MAX_GLOBAL_VARIABLE_BYTES.into(),
    };
    let (outcome, headers_read) = with_program(environment, units, reader, |writer| {
        let uniform_groups = units.iter().any(|unit| unit.options.uniform_work_group_size);
        writer.program.kernels.iter_mut().for_each(|kernel| kernel.uniform_groups |= uniform_groups);
        lower(&writer.program, &settings)
    });
    let (log, module): (String, Option<Module>) = outcome.unwrap_or_else(|log| (log, None));
    Built { log, headers_read, module }
}

pub fn compile(environment: &Environment, unit: &Unit, reader: Reader) -> Compiled {
    // Linking reads no files.
    let (outcome, headers_read) =
        with_program(environment, std::slice::from_ref(unit), reader, |writer| writer.program.files.read_all());
    Compiled { ok: outcome.is_ok(), log: outcome.err().unwrap_or_default(), headers_read }
}

/// Reads the units on a thread of their own, since the caller's stack may be small. The error is the build log.
fn with_program<T: Send>(
    environment: &Environment,
    units: &[Unit],
    reader: Reader,
    finish: impl FnOnce(&mut Writer) -> T + Send,
) -> (Result<T, String>, HeadersRead) {
    let files = Mutex::new(HeadersRead::new());
    let job = || {
        let bytes: usize = units.iter().map(|unit| unit.source.len()).sum();
        let refusal = |bytes| anyhow::anyhow!("the host has no room for the compiler's {bytes} bytes");
        check_headroom(bytes / BYTES_FOR_EACH_ITEM).map_err(refusal)?;
        let noting_reader = |path: &str| reader(path).inspect(|text| files.lock().push((path.into(), text.clone())));
        let mut writer = Writer::new(&noting_reader);
        for unit in units {
            let read =
                if wavegrind_spirv::is_module(&unit.source) { wavegrind_spirv::read } else { wavegrind_llvm::read };
            read(&unit.source, environment.target, &mut writer)?;
        }
        Ok(finish(&mut writer))
    };
    let outcome: Result<T> = std::thread::scope(|scope| {
        let thread = Thread::new("build").stack_size(STACK_BYTES).spawn_scoped(scope, job)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    // The log is handed out as a C string.
    (outcome.map_err(|error| format!("error: {error:#}\n").replace('\0', "\\0")), files.into_inner())
}
