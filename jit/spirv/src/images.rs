//! The instructions on images, as calls of OpenCL C's functions.

use crate::Instruction;
use crate::reader::Reader;
use anyhow::{Result, bail, ensure};
use spirv::{ImageOperands, Op};
use wavegrind_builtins::{READ_INTEGERS, WRITE_INTEGERS};
use wavegrind_ir::{Binary, CType, ImageKind, Scalar};
use wavegrind_lowlevel::{self as low, Id, types};

/// OpenCL's numbers for the first channel order and the first channel data type. SPIR-V counts from 0.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_DATA_TYPE: u64 = 0x10d0;

impl Reader<'_, '_> {
    /// The suffix of the function for a texel's type. Before SPIR-V 1.4, nothing tells the sign of integers.
    fn texel_suffix(&self, texel: &CType, operands: &[u32]) -> Result<Option<&'static str>> {
        let mask = ImageOperands::from_bits_retain(operands.first().copied().unwrap_or(0));
        let known =
            ImageOperands::LOD | ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND | ImageOperands::NONTEMPORAL;
        ensure!(known.contains(mask), "its image operands are not supported");
        let is_base_level =
            !mask.contains(ImageOperands::LOD) || operands.get(1).and_then(|&level| self.known_bits(level)) == Some(0);
        ensure!(is_base_level, "mipmaps are not supported");
        Ok(match types::scalar(texel)? {
            Scalar::Float => Some("f"),
            Scalar::Half => Some("h"),
            _ if mask.contains(ImageOperands::SIGN_EXTEND) => Some("i"),
            _ if mask.contains(ImageOperands::ZERO_EXTEND) => Some("ui"),
            _ => None,
        })
    }

    pub fn image(&mut self, op: Op, inst: Instruction, ty: &CType) -> Result<Option<Id>> {
        let ty = ty.clone();
        Ok(Some(match op {
            Op::SampledImage => {
                let parts = self.pair(inst)?;
                self.writer.emit(low::Op::Construct, &parts, ty)
            }
            Op::Image => {
                let sampled = self.operand(inst, 2)?;
                self.writer.extract(sampled, 0)?
            }
            Op::ImageRead | Op::ImageSampleExplicitLod => {
                let [image, coordinates] = self.pair(inst)?;
                let mut args = match op {
                    Op::ImageRead => vec![image],
                    _ => vec![self.writer.extract(image, 0)?, self.writer.extract(image, 1)?],
                };
                args.push(self.writer.signed(coordinates));
                let name = self
                    .texel_suffix(&ty, inst.rest(4))?
                    .map_or(READ_INTEGERS.into(), |suffix| format!("read_image{suffix}"));
                self.writer.builtin(&name, &args, ty)
            }
            Op::ImageQueryOrder => self.channel_query(inst, "get_image_channel_order", FIRST_ORDER, ty)?,
            Op::ImageQueryFormat => self.channel_query(inst, "get_image_channel_data_type", FIRST_DATA_TYPE, ty)?,
            Op::ImageQuerySize | Op::ImageQuerySizeLod => self.image_size(inst, ty)?,
            _ => return Ok(None),
        }))
    }

    fn channel_query(&mut self, inst: Instruction, name: &str, first: u64, ty: CType) -> Result<Id> {
        let image = self.operand(inst, 2)?;
        let number = self.writer.builtin(name, &[image], ty);
        Ok(self.writer.binary_with(Binary::Sub, number, first))
    }

    fn image_size(&mut self, inst: Instruction, ty: CType) -> Result<Id> {
        let image = self.operand(inst, 2)?;
        let CType::Image(kind, _) = *self.writer.ty(image) else { bail!("its operand is no image") };
        let sizes: &[&str] = match kind {
            ImageKind::D1 | ImageKind::D1Buffer => &["width"],
            ImageKind::D1Array => &["width", "array_size"],
            ImageKind::D2 => &["width", "height"],
            ImageKind::D2Array => &["width", "height", "array_size"],
            ImageKind::D3 => &["width", "height", "depth"],
        };
        let scalar = CType::Scalar(types::scalar(&ty)?);
        let sizes = Vec::from_iter(
            sizes.iter().map(|size| self.writer.builtin(&format!("get_image_{size}"), &[image], scalar.clone())),
        );
        Ok(self.writer.emit(low::Op::Construct, &sizes, ty))
    }

    pub fn write_image(&mut self, inst: Instruction) -> Result<()> {
        let image = self.operand(inst, 0)?;
        let coordinates = self.operand(inst, 1)?;
        let coordinates = self.writer.signed(coordinates);
        let texel = self.operand(inst, 2)?;
        let suffix = self.texel_suffix(self.writer.ty(texel), inst.rest(3))?;
        let texel = if suffix == Some("i") { self.writer.signed(texel) } else { texel };
        let name = suffix.map_or(WRITE_INTEGERS.into(), |suffix| format!("write_image{suffix}"));
        self.writer.builtin(&name, &[image, coordinates, texel], CType::Void);
        Ok(())
    }
}
