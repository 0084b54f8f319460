//! The function that tells the runtime whose layouts a kernel's grid can follow.

use crate::code::{Code, list};
use crate::writer::Writer;
use plan::{AlignmentTarget, Distribution};
use region::Format;

/// The runtime's `STAYPUT_AXES`.
const AXES: usize = 3;

impl Writer<'_> {
    /// Writes the function, and gives the fields of the kernel's description that name it.
    pub(crate) fn alignment_targets(&mut self, distribution: &Distribution) -> String {
        let array = |target: &AlignmentTarget| self.arrays.iter().position(|variable| *variable == target.variable);
        let alignment_targets: Vec<String> =
            distribution.alignment_targets.iter().filter_map(|target| Some(fields(array(target)?, target))).collect();
        if alignment_targets.is_empty() {
            return String::new();
        }
        let mut out = Code::default();
        out.line(format!("*lead = (stayput_lead[]){{\n    {}}}[which];", alignment_targets.join(",\n    ")));
        let name = self.callback("lead", "int which, stayput_lead *lead", &out);
        format!(
            "\n.leads = {}, .dealable = {}, .lead = {name},",
            alignment_targets.len(),
            u8::from(distribution.allows_cyclic)
        )
    }
}

fn fields(array: usize, target: &AlignmentTarget) -> String {
    let along = || (0..AXES).map(|k| target.along.get(k).and_then(Option::as_ref));
    let dimensions = along().map(|along| along.map_or("-1".into(), |(dimension, _)| dimension.to_string()));
    let spell = |offset: &plan::Affine| offset.spell(&|_| String::new(), &|k| format!("p{k}"));
    let offsets = along().map(|along| along.map_or("0".into(), |(_, offset)| spell(offset)));
    let formats = (0..AXES).map(|k| match target.formats.get(k) {
        None | Some(Format::Whole) => "0".into(),
        Some(Format::Block) => "-1".into(),
        Some(Format::Cyclic(size)) => size.unwrap_or(1).to_string(),
    });
    format!("{{{array}, {{{}}}, {{{}}}, {{{}}}}}", list(dimensions), list(offsets), list(formats))
}
