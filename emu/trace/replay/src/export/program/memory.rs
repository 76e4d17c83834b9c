//! The C that makes memory objects as a command found them, and checks what it leaves in them.

use super::Generator;
use crate::Result;
use crate::export::{runs_by_definedness, uses_undefined_bits};
use wavegrind_command::{Access, MemoryId, Residence};
use wavegrind_image::{ImageKind, ImageLayout};
use wavegrind_trace::{Contents, Object};

/// The C variable for a memory object.
pub fn name(memory: MemoryId) -> String {
    format!("buffer{}", memory.0)
}

pub fn sizes([x, y, z]: [impl std::fmt::Display; 3]) -> String {
    format!("SIZES({x}, {y}, {z})")
}

pub fn is_svm(memory: MemoryId, object: Object) -> bool {
    object.root == memory && object.residence.is_addressed()
}

/// The API wants 0 for the slice pitch of an image that has no slices.
pub fn image_pitches(kind: ImageKind, row_pitch: usize, slice_pitch: usize) -> [usize; 2] {
    [row_pitch, if matches!(kind, ImageKind::D1Array | ImageKind::D2Array | ImageKind::D3) { slice_pitch } else { 0 }]
}

fn access(object: Object) -> &'static str {
    match object.access {
        Access::ReadWrite => "CL_MEM_READ_WRITE",
        Access::ReadOnly => "CL_MEM_READ_ONLY",
        Access::WriteOnly => "CL_MEM_WRITE_ONLY",
    }
}

impl Generator<'_> {
    pub fn make(&mut self, memory: MemoryId) -> Result<()> {
        let object = self.objects.get(memory)?;
        if self.made.contains(&memory) {
            return Ok(());
        }
        self.made.push(memory);
        if object.root != memory {
            self.make(object.root)?;
            return self.make_view(memory, object);
        }
        let contents = self.excerpt(object)?.before;
        let name = name(memory);
        let input = format!("input{}", memory.0);
        let size = object.size;
        let is_defined = contents.undefined.iter().any(|&bits| bits != u8::MAX);
        if is_defined {
            self.text.array(&input, 0, &contents.bytes);
        }
        let keeps_gaps = is_defined
            && contents.undefined.contains(&u8::MAX)
            && object.image.is_none()
            && uses_undefined_bits(self.trace, self.step);
        let (copy, host) =
            if is_defined && !keeps_gaps { (" | CL_MEM_COPY_HOST_PTR", input.clone()) } else { ("", "NULL".into()) };
        let (flags, host) = match object.residence {
            Residence::Device => (copy.into(), host),
            Residence::Pinned => (format!(" | CL_MEM_ALLOC_HOST_PTR{copy}"), host),
            Residence::Host { page_offset } => {
                (" | CL_MEM_USE_HOST_PTR".into(), format!("placed({input}, {size}, {})", page_offset % 4096))
            }
            Residence::Shared { .. } | Residence::DevicePointer => {
                let fine_grain = object.residence == Residence::Shared { fine_grain: true };
                self.make_svm(&name, object, fine_grain, &input);
                return Ok(());
            }
        };
        let flags = format!("{}{flags}", access(object));
        match object.image {
            Some(layout) => self.make_image(&name, layout, &flags, "NULL", &host),
            None => self.make_object(&name, "clCreateBuffer", &format!("context, {flags}, {size}, {host}")),
        }
        if keeps_gaps {
            self.write_in_part(&name, &input, &contents.undefined);
        }
        Ok(())
    }

    fn write_in_part(&mut self, name: &str, input: &str, undefined_bits: &[u8]) {
        let written = runs_by_definedness(undefined_bits).filter(|&(_, is_written)| is_written);
        let runs = Vec::from_iter(written.map(|(run, _)| format!("    {{{}, {}}},\n", run.start, run.len())));
        let table = format!("{name}_runs");
        self.text.data += &format!("const size_t {table}[][2] = {{\n{}}};\n\n", runs.concat());
        self.text.line(format!("for (size_t run = 0; run < {}; run++)", runs.len()));
        self.text.body += "    ";
        let start = format!("{table}[run][0]");
        self.text.enqueue("WriteBuffer", &format!("{name}, CL_TRUE, {start}, {table}[run][1], {input} + {start}"));
    }

    fn make_svm(&mut self, name: &str, object: Object, fine_grain: bool, input: &str) {
        let size = object.size;
        let grain = if fine_grain { " | CL_MEM_SVM_FINE_GRAIN_BUFFER" } else { "" };
        self.text.line(format!("unsigned char *{name} = clSVMAlloc(context, {}{grain}, {size}, 0);", access(object)));
        self.text.enqueue("SVMMemcpy", &format!("CL_TRUE, {name}, {input}, {size}"));
        self.text.finally(format!("clSVMFree(context, {name});"));
    }

    fn make_view(&mut self, memory: MemoryId, object: Object) -> Result<()> {
        let root = self.objects.get(object.root)?;
        let parent = name(object.root);
        let Object { offset, size, .. } = object;
        let buffer = name(memory) + if object.image.is_some() { "_bytes" } else { "" };
        let is_needed = object.image.is_none() || offset != 0 || is_svm(object.root, root);
        if is_svm(object.root, root) {
            let arguments = format!("context, {} | CL_MEM_USE_HOST_PTR, {size}, {parent} + {offset}", access(object));
            self.make_object(&buffer, "clCreateBuffer", &arguments);
        } else if is_needed {
            let region = format!("CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){{{offset}, {size}}}");
            self.make_object(&buffer, "clCreateSubBuffer", &format!("{parent}, {}, {region}", access(object)));
        }
        if let Some(layout) = object.image {
            self.make_image(&name(memory), layout, access(object), if is_needed { &buffer } else { &parent }, "NULL");
        }
        Ok(())
    }

    fn make_object(&mut self, name: &str, function: &str, arguments: &str) {
        self.text.create("cl_mem", name, function, arguments);
        self.text.finally(format!("CHECK(clReleaseMemObject({name}));"));
    }

    fn make_image(&mut self, name: &str, layout: ImageLayout, flags: &str, buffer: &str, host: &str) {
        let [width, height, depth] = layout.size;
        let format = layout.format;
        let (kind, layers) = match layout.kind {
            ImageKind::D1 => ("1D", 0),
            ImageKind::D1Array => ("1D_ARRAY", height),
            ImageKind::D1Buffer => ("1D_BUFFER", 0),
            ImageKind::D2 => ("2D", 0),
            ImageKind::D2Array => ("2D_ARRAY", depth),
            ImageKind::D3 => ("3D", 0),
        };
        let has_pitches = host != "NULL" || (buffer != "NULL" && layout.kind == ImageKind::D2);
        let [row, slice] =
            if has_pitches { image_pitches(layout.kind, layout.row_pitch, layout.slice_pitch) } else { [0; 2] };
        self.text.line(format!(
            "cl_image_desc {name}_shape = {{CL_MEM_OBJECT_IMAGE{kind}, {width}, {height}, {depth}, {layers}, {row}, {slice}}};"
        ));
        self.text.line(format!("{name}_shape.buffer = {buffer};"));
        let format = format!("&(cl_image_format){{{:#x}, {:#x}}}", format.order() as u32, format.data_type() as u32);
        self.make_object(name, "clCreateImage", &format!("context, {flags}, {format}, &{name}_shape, {host}"));
    }

    /// Reads back the whole allocation that an object lies in.
    pub fn verify(&mut self, memory: MemoryId) -> Result<()> {
        let root = self.objects.get(memory)?.root;
        let object = self.objects.get(root)?;
        let id = root.0;
        let name = name(root);
        let Contents { bytes, undefined, .. } = self.excerpt(object)?.after;
        let size = object.size;
        let got = format!("got{id}");
        self.text.array(&format!("expected{id}"), 0, &bytes);
        let undefined = self.mask(&format!("undefined{id}"), 0, &undefined);
        // A read skips an image's padding, so that starts out as expected.
        self.text.line(format!("unsigned char *{got} = placed(expected{id}, {size}, 0);"));
        match object.image {
            Some(layout) => {
                let [row, slice] = image_pitches(layout.kind, layout.row_pitch, layout.slice_pitch);
                let area = format!("SIZES(0, 0, 0), {}, {row}, {slice}", sizes(layout.size));
                self.text.enqueue("ReadImage", &format!("{name}, CL_TRUE, {area}, {got}"));
            }
            None if is_svm(root, object) => self.text.enqueue("SVMMemcpy", &format!("CL_TRUE, {got}, {name}, {size}")),
            None => self.text.enqueue("ReadBuffer", &format!("{name}, CL_TRUE, 0, {size}, {got}")),
        }
        self.text.line(format!("compare(\"buffer {id}\", {got}, expected{id}, {undefined}, {size});"));
        Ok(())
    }

    /// The C expression for some bytes' undefined bits.
    pub fn mask(&mut self, name: &str, start: usize, undefined: &[u8]) -> String {
        if undefined.iter().all(|&bits| bits == 0) {
            return "NULL".into();
        }
        self.text.array(name, start, undefined);
        name.into()
    }
}
