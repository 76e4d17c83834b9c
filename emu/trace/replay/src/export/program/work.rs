//! The C that enqueues a command as the program did.

use super::Generator;
use super::memory::{image_pitches, is_svm, name, sizes};
use super::text::quoted;
use crate::Result;
use wavegrind_command::{Argument, Form, Launch, Mapping, MemoryId, Rect, Transfer, Work};
use wavegrind_image::{ImageKind, ImageLayout, sampler};
use wavegrind_trace::{self as trace, Data};

/// A rectangle's origin and region in texels.
fn texels(layout: ImageLayout, rect: &Rect) -> [String; 2] {
    [rect.origin(), rect.extent()].map(|[x, y, z]| sizes([x / layout.format.bytes(), y, z]))
}

fn pitches(rect: &Rect) -> String {
    // The API wants a multiple of the row pitch, or 0 for the least.
    let is_least = rect.slice_pitch() == rect.row_pitch() * rect.extent()[1];
    format!("{}, {}", rect.row_pitch(), if is_least { 0 } else { rect.slice_pitch() })
}

/// The arguments that the three `*BufferRect` calls share.
fn rectangles(first: &Rect, second: &Rect) -> String {
    let [a, b, region] = [first.origin(), second.origin(), first.extent()].map(sizes);
    format!("{a}, {b}, {region}, {}, {}", pitches(first), pitches(second))
}

impl Generator<'_> {
    pub fn work(&mut self, work: &Work) -> Result<()> {
        let mut touches = self.objects.touched_by(&self.step.command)?;
        touches.retain(|touch| touch.argument.is_some() || self.step.launch().is_none());
        touches.iter().try_for_each(|touch| self.make(touch.memory))?;
        match work {
            Work::Write { target, transfer } => self.transfer(*target, transfer, true)?,
            Work::Read { source, transfer } => self.transfer(*source, transfer, false)?,
            Work::Copy { source, target, transfer } => self.copy(*source, *target, transfer)?,
            Work::Fill { target, rect, pattern, color } => self.fill(*target, rect, pattern, *color)?,
            Work::Map(mapping) | Work::Unmap(mapping) => self.map(mapping)?,
            Work::Migrate { memories, to_host } => {
                memories.iter().try_for_each(|&memory| self.migrate(memory, *to_host, ""))?
            }
            // What it leaves is undefined, so there is nothing to verify.
            Work::Discard { memories, to_host } => {
                let flag = " | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED";
                return memories.iter().try_for_each(|&memory| self.migrate(memory, *to_host, flag));
            }
            Work::Launch(launch) => self.launch(launch)?,
        }
        touches.retain(|touch| self.step.effects.iter().any(|patch| patch.memory == touch.object.root));
        touches.sort_by_key(|touch| touch.object.root);
        touches.dedup_by_key(|touch| touch.object.root);
        touches.iter().try_for_each(|touch| self.verify(touch.memory))
    }

    fn host_bytes(&self, data: Option<&Data>, rect: &Rect) -> Result<Option<Vec<u8>>> {
        if data.is_some_and(|data| data.len() != rect.span().len()) {
            return Err(trace::Error::Inconsistent("a transfer's data does not fit its rectangle").into());
        }
        Ok(data.map(|data| self.trace.bytes(data)).transpose()?.map(|span| self.host_excerpt(span, rect)))
    }

    fn transfer(&mut self, memory: MemoryId, transfer: &Transfer, writes: bool) -> Result<()> {
        let (device, host) =
            if writes { (&transfer.target, &transfer.source) } else { (&transfer.source, &transfer.target) };
        let verb = if writes { "Write" } else { "Read" };
        let buffer = name(memory);
        let span = host.span();
        match self.host_bytes(self.step.host_before.as_ref(), host)? {
            Some(bytes) => self.text.array("host_input", span.start, &bytes),
            None => self.text.array("host_input", span.end, &[]),
        }
        self.text
            .line(format!("unsigned char *host = placed(host_input, {}, {});", span.end, transfer.host.misalignment));
        let start = device.span().start;
        let size = device.volume();
        match (transfer.form, self.objects.get(memory)?.image) {
            (Form::Image, Some(layout)) => {
                let [origin, region] = texels(layout, device);
                let is_layered = layout.kind == ImageKind::D1Array;
                let slice = if is_layered { host.row_pitch() } else { host.slice_pitch() };
                let [row, slice] = image_pitches(layout.kind, host.row_pitch(), slice);
                self.text.enqueue(
                    &format!("{verb}Image"),
                    &format!("{buffer}, CL_TRUE, {origin}, {region}, {row}, {slice}, host"),
                );
            }
            (Form::Svm, _) if writes => {
                self.text.enqueue("SVMMemcpy", &format!("CL_TRUE, {buffer} + {start}, host, {size}"))
            }
            (Form::Svm, _) => self.text.enqueue("SVMMemcpy", &format!("CL_TRUE, host, {buffer} + {start}, {size}")),
            (Form::Linear, _) => {
                self.text.enqueue(&format!("{verb}Buffer"), &format!("{buffer}, CL_TRUE, {start}, {size}, host"))
            }
            _ => self.text.enqueue(
                &format!("{verb}BufferRect"),
                &format!("{buffer}, CL_TRUE, {}, host", rectangles(device, host)),
            ),
        }
        self.verify_host(memory, device, host)
    }

    /// Compares what a read has left in the host's memory.
    fn verify_host(&mut self, memory: MemoryId, device: &Rect, host: &Rect) -> Result<()> {
        let Some(expected) = self.host_bytes(self.step.host_after.as_ref(), host)? else { return Ok(()) };
        let span = host.span();
        let source = self.trace.contents_before(self.index, self.objects.get(memory)?)?;
        let mut undefined = vec![0; span.len()];
        for (from, to) in device.rows().zip(host.rows()) {
            let bits = source.undefined.get(from).unwrap_or_default();
            undefined[to.start - span.start..to.end - span.start]
                .iter_mut()
                .zip(bits)
                .for_each(|(to, from)| *to = *from);
        }
        self.text.array("host_expected", span.start, &expected);
        let undefined = self.mask("host_undefined", span.start, &undefined);
        self.text.line(format!("compare(\"the host's memory\", host, host_expected, {undefined}, {});", span.end));
        Ok(())
    }

    fn copy(&mut self, source: MemoryId, target: MemoryId, transfer: &Transfer) -> Result<()> {
        let from = &transfer.source;
        let to = &transfer.target;
        let both = format!("{}, {}", name(source), name(target));
        let a = from.span().start;
        let b = to.span().start;
        let size = from.volume();
        let in_texels =
            |memory, rect| Ok::<_, trace::Error>(self.objects.get(memory)?.image.map(|layout| texels(layout, rect)));
        let (what, arguments) = match (in_texels(source, from)?, in_texels(target, to)?, transfer.form) {
            (Some([a, region]), Some([b, _]), _) => ("CopyImage", format!("{both}, {a}, {b}, {region}")),
            (Some([a, region]), None, _) => ("CopyImageToBuffer", format!("{both}, {a}, {region}, {b}")),
            (None, Some([b, region]), _) => ("CopyBufferToImage", format!("{both}, {a}, {b}, {region}")),
            (.., Form::Svm) => {
                ("SVMMemcpy", format!("CL_TRUE, {} + {b}, {} + {a}, {size}", name(target), name(source)))
            }
            (.., Form::Linear) => ("CopyBuffer", format!("{both}, {a}, {b}, {size}")),
            _ => ("CopyBufferRect", format!("{both}, {}", rectangles(from, to))),
        };
        self.text.enqueue(what, &arguments);
        Ok(())
    }

    fn fill(&mut self, memory: MemoryId, rect: &Rect, pattern: &[u8], color: Option<[u32; 4]>) -> Result<()> {
        let object = self.objects.get(memory)?;
        let buffer = name(memory);
        let start = rect.span().start;
        let size = rect.volume();
        if let Some((layout, [r, g, b, a])) = object.image.zip(color) {
            let color = format!("((const cl_uint[]){{{r}u, {g}u, {b}u, {a}u}})");
            let [origin, region] = texels(layout, rect);
            self.text.enqueue("FillImage", &format!("{buffer}, {color}, {origin}, {region}"));
            return Ok(());
        }
        self.text.array("pattern", 0, pattern);
        match is_svm(memory, object) {
            true => self.text.enqueue("SVMMemFill", &format!("{buffer} + {start}, pattern, sizeof pattern, {size}")),
            false => self.text.enqueue("FillBuffer", &format!("{buffer}, pattern, sizeof pattern, {start}, {size}")),
        }
        Ok(())
    }

    /// Maps, compares what a buffer's mapping shows, and unmaps.
    fn map(&mut self, Mapping { memory, rect, reads, writes }: &Mapping) -> Result<()> {
        let object = self.objects.get(*memory)?;
        let buffer = name(*memory);
        let span = rect.span();
        let flags = [reads.then_some("CL_MAP_READ"), writes.then_some("CL_MAP_WRITE")];
        let flags = Vec::from_iter(flags.into_iter().flatten()).join(" | ");
        let start = span.start;
        let size = span.len();
        if let Some(layout) = object.image {
            let [origin, region] = texels(layout, rect);
            let arguments =
                format!("queue, {buffer}, CL_TRUE, {flags}, {origin}, {region}, &(size_t){{0}}, &(size_t){{0}}");
            self.text.create("unsigned char", "*mapped", "clEnqueueMapImage", &format!("{arguments}, 0, NULL, NULL"));
        } else if is_svm(*memory, object) {
            self.text.line(format!("unsigned char *mapped = {buffer} + {start};"));
            self.text.enqueue("SVMMap", &format!("CL_TRUE, {flags}, mapped, {size}"));
        } else {
            let arguments = format!("queue, {buffer}, CL_TRUE, {flags}, {start}, {size}, 0, NULL, NULL");
            self.text.create("unsigned char", "*mapped", "clEnqueueMapBuffer", &arguments);
        }
        let contents = self.trace.contents_before(self.index, object)?;
        if let Some(expected) = contents.bytes.get(span.clone()).filter(|_| *reads && object.image.is_none()) {
            self.text.array("mapped_expected", 0, expected);
            let undefined = self.mask("mapped_undefined", 0, &contents.undefined[span]);
            self.text.line(format!("compare(\"the mapping\", mapped, mapped_expected, {undefined}, {size});"));
        }
        match is_svm(*memory, object) {
            true => self.text.enqueue("SVMUnmap", "mapped"),
            false => self.text.enqueue("UnmapMemObject", &format!("{buffer}, mapped")),
        }
        Ok(())
    }

    fn migrate(&mut self, memory: MemoryId, to_host: bool, more_flags: &str) -> Result<()> {
        self.make(memory)?;
        // Migrating SVM is only a hint, and needs OpenCL 2.1.
        if !is_svm(memory, self.objects.get(memory)?) {
            let flags = if to_host { "CL_MIGRATE_MEM_OBJECT_HOST" } else { "0" };
            self.text.enqueue("MigrateMemObjects", &format!("1, &{}, {flags}{more_flags}", name(memory)));
        }
        Ok(())
    }

    fn launch(&mut self, Launch { kernel, grid, arguments, .. }: &Launch) -> Result<()> {
        self.text.create("cl_kernel", "kernel", "clCreateKernel", &format!("program, {}", quoted(kernel.as_bytes())));
        self.text.finally("CHECK(clReleaseKernel(kernel));".into());
        for (number, argument) in arguments.iter().enumerate() {
            let own = format!("argument{number}");
            let (function, value) = match *argument {
                Argument::Bytes(ref bytes) => {
                    self.text.array(&own, 0, bytes);
                    ("", format!("sizeof {own}, {own}"))
                }
                Argument::Memory { memory, offset } if is_svm(memory, self.objects.get(memory)?) => {
                    ("SVMPointer", format!("{} + {offset}", name(memory)))
                }
                Argument::Memory { memory, .. } => ("", format!("sizeof(cl_mem), &{}", name(memory))),
                Argument::Stray(address) => ("SVMPointer", format!("(void *){address:#x}")),
                Argument::Null => ("", "sizeof(cl_mem), NULL".into()),
                Argument::Local(size) => ("", format!("{size}, NULL")),
                Argument::Sampler(bits) => {
                    self.text.create("cl_sampler", &own, "clCreateSampler", &sampler_arguments(bits));
                    self.text.finally(format!("CHECK(clReleaseSampler({own}));"));
                    ("", format!("sizeof {own}, &{own}"))
                }
            };
            self.text.line(format!("CHECK(clSetKernelArg{function}(kernel, {number}, {value}));"));
        }
        let offset = sizes(grid.offset);
        let global = sizes(grid.global);
        let local = sizes(grid.local);
        self.text.enqueue("NDRangeKernel", &format!("kernel, {}, {offset}, {global}, {local}", grid.dimensions));
        Ok(())
    }
}

fn sampler_arguments(bits: u32) -> String {
    format!("context, {}", sampler::modes(bits).map(|mode| mode.api_name).join(", "))
}
