//! Launching kernels, within HIP's limits.

use crate::error::{Status, hipErrorMissingConfiguration, hipSuccess, status};
use crate::events::{self, EventHandle};
use crate::programs::Kernel;
use crate::state::{self, Card};
use crate::streams::{Stream, StreamHandle};
use crate::types::Dim3;
use std::cell::Cell;
use wavegrind_arguments::{In, Out};
use wavegrind_command::{Argument, Grid};
use wavegrind_ir::{self as ir, CType, Implicit, KernelParam};
use wavegrind_runtime::{BlockKind, Call, LaunchArgument, Pointee, Result};

const MAX_ARGUMENT_BYTES: u64 = 4096;
/// How deep launches may lie within each other's arguments.
const MAX_NESTING: usize = 16;

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy)]
struct Configuration {
    blocks: Dim3,
    threads: Dim3,
    shared_bytes: usize,
    stream: StreamHandle,
}

/// A pointer to each argument.
type Arguments = In<In<u8>>;

thread_local! {
    /// With no destructor, since a program may launch while it exits.
    static CONFIGURATIONS: [Cell<Option<Configuration>>; MAX_NESTING] = const { [const { Cell::new(None) }; _] };
}

/// The most threads in one block.
pub fn block_limit(card: &Card, kernel: &ir::Kernel) -> u32 {
    let limit = card.profile().compute.max_group_size;
    kernel.max_group_size.map_or(limit, |bound| bound.min(limit))
}

fn grid(card: &Card, kernel: &ir::Kernel, Dim3(blocks): Dim3, Dim3(threads): Dim3) -> Result<Grid> {
    let name = &kernel.name;
    ensure!(!blocks.contains(&0), hipErrorInvalidConfiguration, "cannot launch `{name}`: gridDim is {blocks:?}");
    ensure!(!threads.contains(&0), hipErrorInvalidConfiguration, "cannot launch `{name}`: blockDim is {threads:?}");
    let count = threads.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    let most = card.profile().compute.max_group_size;
    ensure!(
        count <= most.into(),
        hipErrorInvalidConfiguration,
        "cannot launch `{name}`: blockDim {threads:?} makes {count} threads, and the most is {most}"
    );
    let bound = block_limit(card, kernel);
    ensure!(
        count <= bound.into(),
        hipErrorLaunchFailure,
        "cannot launch `{name}`: blockDim {threads:?} makes {count} threads, and its __launch_bounds__ allow {bound}"
    );
    let global: [u64; 3] = std::array::from_fn(|axis| u64::from(blocks[axis]) * u64::from(threads[axis]));
    ensure!(
        global.iter().all(|&size| size <= u32::MAX.into()),
        hipErrorInvalidConfiguration,
        "cannot launch `{name}`: gridDim times blockDim is {global:?}, and each must fit 32 bits"
    );
    let dimensions = global.iter().rposition(|&size| size > 1).unwrap_or(0) as u32 + 1;
    Ok(Grid { dimensions, offset: [0; 3], global, local: threads, local_was_chosen: false })
}

fn pointer_argument(call: &Call, card: &Card, param: &KernelParam, address: usize) -> Result<LaunchArgument> {
    let target = match card.context.pointee(address) {
        _ if address == 0 => return Ok(LaunchArgument::Plain(Argument::Null)),
        Pointee::Block(block) => {
            let owner = state::cards(call)?.owner(&block).ordinal;
            if block.kind != BlockKind::Device || owner == card.ordinal || card.peers.lock().contains(&owner) {
                return Ok(LaunchArgument::Pointer(address));
            }
            format!("the memory of device {owner}, which needs hipDeviceEnablePeerAccess")
        }
        Pointee::Freed(what) => what,
        Pointee::Other => "no allocation of HIP's, and a kernel cannot reach the host's ordinary memory".into(),
    };
    Ok(LaunchArgument::Stray(address, format!("the argument `{}` points into {target}", param.name)))
}

/// Those that the source lists.
fn listed_arguments(call: &Call, card: &Card, kernel: &ir::Kernel, given: Arguments) -> Result<Vec<LaunchArgument>> {
    let params = &kernel.params[..kernel.params.len() - kernel.implicit.len()];
    let size = |param: &KernelParam| param.ty.size(card.profile().target()).unwrap_or(0);
    let total: u64 = params.iter().map(size).sum();
    ensure!(
        total <= MAX_ARGUMENT_BYTES,
        hipErrorInvalidValue,
        "cannot launch `{}`: its arguments have {total} bytes, and the most is {MAX_ARGUMENT_BYTES}",
        kernel.name
    );
    let argument = |(index, param): (usize, &KernelParam)| {
        let missing = || error!(hipErrorInvalidValue, "the pointer to the argument `{}` is NULL", param.name);
        let place = given.get(index).filter(|place| !place.is_null()).ok_or_else(missing)?;
        let bytes = place.slice(0..size(param) as usize);
        match (&param.ty, bytes.first_chunk()) {
            (CType::Pointer(_), Some(&address)) => pointer_argument(call, card, param, usize::from_ne_bytes(address)),
            _ => Ok(LaunchArgument::Plain(Argument::Bytes(bytes.into()))),
        }
    };
    params.iter().enumerate().map(argument).collect()
}

fn launch(call: &Call, function: usize, configuration: Configuration, given: Arguments) -> Result<()> {
    let Configuration { blocks, threads, shared_bytes, stream } = configuration;
    let stream = Stream::get(call, stream)?;
    let card = stream.card;
    let kernel = Kernel::find(call, card, function)?;
    let declaration = kernel.loaded().declaration();
    let grid = grid(card, declaration, blocks, threads)?;
    let needed = kernel.loaded().info()?.local_bytes.saturating_add(shared_bytes as u64);
    let most = card.profile().lds.per_group;
    ensure!(
        needed <= most,
        hipErrorInvalidValue,
        "cannot launch `{}`: a block needs {needed} bytes of __shared__ memory, and the most is {most}",
        declaration.name
    );
    let mut arguments = listed_arguments(call, card, declaration, given)?;
    for implicit in &declaration.implicit {
        arguments.push(match implicit {
            Implicit::Variable(symbol) => {
                LaunchArgument::Pointer(kernel.program.variable(call, card, symbol)?.start.address())
            }
            Implicit::DynamicLocal => LaunchArgument::Plain(Argument::Local(shared_bytes as u64)),
        });
    }
    stream.submit(call, false, |enqueue| enqueue.place_launch(kernel.loaded(), grid, arguments))
}

pub extern "C" fn __hipPushCallConfiguration(
    blocks: Dim3,
    threads: Dim3,
    shared_bytes: usize,
    stream: StreamHandle,
) -> Status {
    let configuration = Configuration { blocks, threads, shared_bytes, stream };
    let push = |stack: &[Cell<Option<_>>; _]| {
        stack.iter().find(|slot| slot.get().is_none()).map(|slot| slot.set(Some(configuration)))
    };
    match CONFIGURATIONS.with(push) {
        Some(()) => hipSuccess,
        None => status("__hipPushCallConfiguration", |_| {
            let error = error!(hipErrorNotSupported, "more than {MAX_NESTING} launches lie in each other's arguments");
            Err(error.unsupported())
        }),
    }
}

pub extern "C" fn __hipPopCallConfiguration(
    blocks: Out<Dim3>,
    threads: Out<Dim3>,
    shared_bytes: Out<usize>,
    stream: Out<StreamHandle>,
) -> Status {
    let Some(configuration) = CONFIGURATIONS.with(|stack| stack.iter().rev().find_map(Cell::take)) else {
        return hipErrorMissingConfiguration;
    };
    blocks.set(configuration.blocks);
    threads.set(configuration.threads);
    shared_bytes.set(configuration.shared_bytes);
    stream.set(configuration.stream);
    hipSuccess
}

pub extern "C" fn hipLaunchKernel(
    function: usize,
    blocks: Dim3,
    threads: Dim3,
    arguments: Arguments,
    shared_bytes: usize,
    stream: StreamHandle,
) -> Status {
    let configuration = Configuration { blocks, threads, shared_bytes, stream };
    status("hipLaunchKernel", |call| launch(call, function, configuration, arguments))
}

pub extern "C" fn hipLaunchCooperativeKernel(
    function: usize,
    blocks: Dim3,
    threads: Dim3,
    arguments: Arguments,
    shared_bytes: u32,
    stream: StreamHandle,
) -> Status {
    let configuration = Configuration { blocks, threads, shared_bytes: shared_bytes as usize, stream };
    status("hipLaunchCooperativeKernel", |call| {
        let card = Stream::get(call, stream)?.card;
        let kernel = Kernel::find(call, card, function)?;
        let product = |Dim3(sizes): Dim3| sizes.into_iter().fold(1, u32::saturating_mul);
        let per_unit = kernel.resident_blocks(card, product(threads), shared_bytes as usize)?;
        let most = per_unit * card.profile().compute.units;
        ensure!(
            product(blocks) <= most,
            hipErrorCooperativeLaunchTooLarge,
            "the launch has {} blocks, and the card holds {most} of this size at once",
            product(blocks)
        );
        launch(call, function, configuration, arguments)
    })
}

/// The flags only allow a launch to overtake others.
pub extern "C" fn hipExtLaunchKernel(
    function: usize,
    blocks: Dim3,
    threads: Dim3,
    arguments: Arguments,
    shared_bytes: usize,
    stream: StreamHandle,
    start: EventHandle,
    end: EventHandle,
    _flags: i32,
) -> Status {
    status("hipExtLaunchKernel", |call| {
        let record =
            |event| if event == 0 { Ok(()) } else { events::record(call, event, &*Stream::get(call, stream)?) };
        record(start)?;
        launch(call, function, Configuration { blocks, threads, shared_bytes, stream }, arguments)?;
        record(end)
    })
}
