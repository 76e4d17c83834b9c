//! The nodes of types.

use super::nodes::{Node, Nodes};
use wavegrind_ir::{Qualifiers, Space};
use wavegrind_lowlevel::{DebugType, Encoding, Member, TypeRecords};

impl TypeRecords for Nodes<'_> {
    fn debug_type(&self, number: u32) -> Option<DebugType> {
        let node = self.get(number)?;
        if node.kind == "DIBasicType" {
            let encoding = match node.word("encoding")?.trim_start_matches("DW_ATE_") {
                "boolean" => Encoding::Bool,
                "float" => Encoding::Float,
                "signed" | "signed_char" => Encoding::Signed,
                _ => Encoding::Unsigned,
            };
            return Some(DebugType::Basic { bits: node.number("size")?, encoding });
        }
        let base = node.reference("baseType");
        let elements = || self.list(node.reference("elements"));
        let lengths = || Vec::from_iter(elements().iter().map(|axis| axis.number("count").unwrap_or(0)));
        Some(match node.word("tag")?.trim_start_matches("DW_TAG_") {
            "pointer_type" | "reference_type" | "rvalue_reference_type" => {
                DebugType::Pointer { to: base, space: Space::Generic }
            }
            tag @ ("typedef" | "const_type" | "volatile_type" | "restrict_type" | "atomic_type"
            | "enumeration_type") => {
                let qualifiers = Qualifiers { is_const: tag == "const_type", is_volatile: tag == "volatile_type" };
                DebugType::Alias { of: base, name: node.string("name"), qualifiers }
            }
            "array_type" if node.has_flag("DIFlagVector") => {
                DebugType::Vector { element: base?, count: *lengths().first()? }
            }
            "array_type" => DebugType::Array { element: base?, lengths: lengths() },
            tag @ ("structure_type" | "class_type" | "union_type") => DebugType::Composite {
                name: node.string("name").unwrap_or_default(),
                is_union: tag == "union_type",
                bits: node.number("size").filter(|_| !node.has_flag("DIFlagFwdDecl")),
                members: elements().iter().filter_map(member).collect(),
            },
            _ => return None,
        })
    }
}

fn member(node: &Node) -> Option<Member> {
    let is_part =
        matches!(node.word("tag")?, "DW_TAG_member" | "DW_TAG_inheritance") && !node.has_flag("DIFlagStaticMember");
    Some(Member {
        name: node.string("name").unwrap_or_default(),
        ty: node.reference("baseType").filter(|_| is_part)?,
        offset_bits: node.number("offset").unwrap_or(0),
        bits: node.number("size"),
    })
}
