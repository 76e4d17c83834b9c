//! A command in one line of words.

use wavegrind_command::{Access, Argument, Command, Launch, Mapping, MemoryId, Rect, Residence, Work};
use wavegrind_image::ImageLayout;
use wavegrind_ir::little_endian;

pub fn summary(command: &Command) -> String {
    match command {
        Command::Allocate(new) => {
            let residence = match new.residence {
                Residence::Device => "",
                Residence::Pinned => ", pinned",
                Residence::Host { .. } => ", in the program's memory",
                Residence::Shared { .. } => ", shared",
                Residence::DevicePointer => ", by pointer",
            };
            let contents = if new.contents.is_some() { ", with contents" } else { "" };
            format!("buffer {}: {}{residence}{contents}", new.memory.0, object(new.size, new.image, new.access))
        }
        Command::View(view) => {
            let what = object(view.size, view.image, view.access);
            format!("buffer {}: {what}, at byte {} of buffer {}", view.memory.0, view.offset, view.parent.0)
        }
        Command::Free(memory) => format!("buffer {}", memory.0),
        Command::Build { program, device, recipe } => {
            let options = recipe.sources.first().map_or("", |source| source.options.trim());
            let options = if options.is_empty() { String::new() } else { format!(", with {options}") };
            format!("program {} for device {}{options}", program.0, device.0)
        }
        Command::Unload(program) => format!("program {}", program.0),
        Command::Run { work, .. } => of_work(work),
    }
}

fn of_work(work: &Work) -> String {
    match work {
        Work::Write { target, transfer } => {
            format!("{} to {}", amount(&transfer.target), place(*target, &transfer.target))
        }
        Work::Read { source, transfer } => {
            format!("{} from {}", amount(&transfer.source), place(*source, &transfer.source))
        }
        Work::Copy { source, target, transfer } => {
            let from = place(*source, &transfer.source);
            let to = place(*target, &transfer.target);
            format!("{} from {from} to {to}", amount(&transfer.source))
        }
        Work::Fill { target, rect, .. } => format!("{} of {}", amount(rect), place(*target, rect)),
        Work::Map(Mapping { memory, rect, reads, writes }) | Work::Unmap(Mapping { memory, rect, reads, writes }) => {
            let purpose = [reads.then_some("reading"), writes.then_some("writing")];
            let purpose = Vec::from_iter(purpose.into_iter().flatten()).join(" and ");
            format!("{} of {}, for {purpose}", amount(rect), place(*memory, rect))
        }
        Work::Migrate { memories, to_host } | Work::Discard { memories, to_host } => {
            let ids = Vec::from_iter(memories.iter().map(|memory| format!("buffer {}", memory.0))).join(", ");
            let contents = if matches!(work, Work::Discard { .. }) { ", without the contents" } else { "" };
            format!("{ids} to the {}{contents}", if *to_host { "host" } else { "device" })
        }
        Work::Launch(launch) => launch_summary(launch, &Vec::from_iter(launch.arguments.iter().map(argument_summary))),
    }
}

/// An argument whose type is not known.
pub fn argument_summary(argument: &Argument) -> String {
    match argument {
        Argument::Bytes(bytes) if bytes.len() <= 8 => {
            format!("{:#x}", little_endian(bytes))
        }
        Argument::Bytes(bytes) => format!("{} bytes", bytes.len()),
        Argument::Memory { memory, offset: 0 } => format!("buffer {}", memory.0),
        Argument::Memory { memory, offset } => format!("buffer {} + {}", memory.0, *offset as isize),
        Argument::Stray(address) => format!("{address:#x}"),
        Argument::Null => "null".into(),
        Argument::Local(size) => format!("local {size}"),
        Argument::Sampler(bits) => format!("sampler {bits:#x}"),
    }
}

/// A launch, with these words for its arguments.
pub fn launch_summary(Launch { kernel, grid, .. }: &Launch, arguments: &[String]) -> String {
    let arguments = arguments.join(", ");
    let axes = (grid.dimensions as usize).clamp(1, 3);
    let kernel = wavegrind_findings::text::demangle(kernel);
    format!("{kernel}({arguments}) over {} in groups of {}", sizes(&grid.global[..axes]), sizes(&grid.local[..axes]))
}

fn sizes(sizes: &[impl ToString]) -> String {
    Vec::from_iter(sizes.iter().map(ToString::to_string)).join("×")
}

fn object(size: usize, image: Option<ImageLayout>, access: Access) -> String {
    let access = match access {
        Access::ReadWrite => "",
        Access::ReadOnly => ", read-only",
        Access::WriteOnly => ", write-only",
    };
    match image {
        None => format!("{size} bytes{access}"),
        Some(layout) => {
            let size = sizes(&layout.size[..layout.axes()]);
            format!("{} of {size} texels{access}", layout.kind.type_name())
        }
    }
}

fn amount(rect: &Rect) -> String {
    match rect.extent() {
        [width, 1, 1] => format!("{width} bytes"),
        [width, rows, 1] => format!("{rows} rows of {width} bytes"),
        [width, rows, slices] => format!("{slices}×{rows} rows of {width} bytes"),
    }
}

fn place(memory: MemoryId, rect: &Rect) -> String {
    let start = Some(rect.span().start).filter(|&start| start != 0).map(|start| format!(" at {start}"));
    let pitch = (!rect.is_contiguous()).then(|| format!(" (pitch {})", rect.row_pitch()));
    format!("buffer {}{}{}", memory.0, start.unwrap_or_default(), pitch.unwrap_or_default())
}
