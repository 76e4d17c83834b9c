//! Runs one launch again and again from the same inputs.

use crate::Result;
use crate::elements::Elements;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::Command;
use wavegrind_engine::observer::{Control, Observer};
use wavegrind_findings::Finding;
use wavegrind_ir::Scalar;
use wavegrind_memory::Storage;
use wavegrind_record::Snapshot;
use wavegrind_replay::Stage;
use wavegrind_schedule::Schedule;
use wavegrind_trace::{Step, Touch};

pub struct Launch<'a> {
    /// Its command's, in the trace.
    pub index: usize,
    pub command: &'a wavegrind_command::Launch,
    pub outputs: Vec<Output>,
    stage: &'a Stage,
    step: &'a Step,
    inputs: Snapshot,
}

/// Memory that the kernel may write.
pub struct Output {
    pub name: String,
    pub elements: Elements,
    pub storage: Arc<Storage>,
    pub range: Range<usize>,
}

/// What came of the launch under one schedule.
pub struct Attempt {
    pub schedule: Schedule,
    pub findings: Vec<Finding>,
    pub has_hung: bool,
    /// By output, with undefined bits cleared.
    pub results: Vec<Vec<u8>>,
}

impl<'a> Launch<'a> {
    /// `None` if it has only one wavefront, and so one order, or if the emulator cannot build it.
    pub fn new(stage: &'a Stage, step: &'a Step, index: usize) -> Result<Option<Self>> {
        let (Some(command), &Command::Run { device, .. }) = (step.launch(), &step.command) else { return Ok(None) };
        let Ok((program, kernel)) = stage.machine.kernel(command.program, &command.kernel) else { return Ok(None) };
        let grid = command.grid;
        let items = grid.global.into_iter().fold(1, u64::saturating_mul);
        let width = stage.machine.profile(device)?.compute.wavefront_width;
        if items <= width.into() && grid.group_counts() == [1; 3] {
            return Ok(None);
        }

        let module = program.module();
        let usage = program.kernel_info(kernel).map_err(wavegrind_machine::Error::from)?.usage;
        let touches = stage.objects.touched_by(&step.command)?;
        let is_written = |touch: &&Touch| touch.argument.and_then(|own| usage.get(own)).is_none_or(|own| own.writes);
        let mut outputs = Vec::new();
        for stretch in stage.stretches(step)?.into_iter().filter(|stretch| stretch.writes) {
            let is_there = |touch: &&Touch| touch.object.root == stretch.root && touch.range == stretch.range;
            let touch = touches.iter().filter(is_written).find(is_there);
            let param = touch.and_then(|touch| module.kernels[kernel].params.get(touch.argument?));
            let typed = param.map_or(Elements::Raw(Scalar::UInt), |own| Elements::behind(&own.ty, module.target));
            outputs.push(Output {
                name: param.map_or(format!("buffer {}", stretch.root.0), |param| param.name.clone()),
                elements: touch.and_then(|touch| touch.object.image).map_or(typed, Elements::Texels),
                storage: stretch.storage,
                range: stretch.range,
            });
        }
        outputs.extend(program.variables().map(|storage| Output {
            name: "a program-scope variable".into(),
            elements: Elements::Raw(Scalar::UInt),
            storage: storage.clone(),
            range: 0..storage.size(),
        }));
        Ok(Some(Self { index, command, outputs, stage, step, inputs: stage.snapshot(step)? }))
    }

    pub fn run(&self, schedule: Schedule, observer: Option<&dyn Observer>) -> Result<Attempt> {
        let control = Control { observer, in_order: true, schedule: Some(schedule), ..Control::default() };
        let executed = self.stage.execute(self.step, control);
        let results = self.outputs.iter().map(Output::defined_bytes).collect();
        self.inputs.restore()?;
        let outcome = executed?.outcome?;
        Ok(Attempt { schedule, has_hung: outcome.hung, findings: outcome.into_all_findings(), results })
    }
}

impl Output {
    fn defined_bytes(&self) -> Vec<u8> {
        let mut bytes = self.storage.to_vec(self.range.clone());
        let undefined = self.storage.definedness().undefined_bits(self.range.clone()).unwrap_or_default();
        bytes.iter_mut().zip(undefined).for_each(|(byte, undefined)| *byte &= !undefined);
        bytes
    }
}
