//! The function that tells the runtime whose layouts a kernel's grid can follow.

use crate::code::{Code, list};
use crate::writer::Writer;
use plan::{Lead, Spread};
use region::Format;

/// The runtime's `STAYPUT_AXES`.
const AXES: usize = 3;

impl Writer<'_> {
    /// Writes the function, and gives the fields of the kernel's description that name it.
    pub(crate) fn leads(&mut self, spread: &Spread) -> String {
        let array = |lead: &Lead| self.arrays.iter().position(|variable| *variable == lead.variable);
        let leads: Vec<String> = spread.leads.iter().filter_map(|lead| Some(fields(array(lead)?, lead))).collect();
        if leads.is_empty() {
            return String::new();
        }
        let mut out = Code::default();
        out.line(format!("*lead = (stayput_lead[]){{\n    {}}}[which];", leads.join(",\n    ")));
        let name = self.callback("lead", "int which, stayput_lead *lead", &out);
        format!("\n.leads = {}, .dealable = {}, .lead = {name},", leads.len(), u8::from(spread.dealable))
    }
}

fn fields(array: usize, lead: &Lead) -> String {
    let along = || (0..AXES).map(|k| lead.along.get(k).and_then(Option::as_ref));
    let dimensions = along().map(|along| along.map_or("-1".into(), |(dimension, _)| dimension.to_string()));
    let spell = |offset: &plan::Linear| offset.spell(&|_| String::new(), &|k| format!("p{k}"));
    let offsets = along().map(|along| along.map_or("0".into(), |(_, offset)| spell(offset)));
    let formats = (0..AXES).map(|k| match lead.formats.get(k) {
        None | Some(Format::Whole) => "0".into(),
        Some(Format::Block) => "-1".into(),
        Some(Format::Cyclic(size)) => size.unwrap_or(1).to_string(),
    });
    format!("{{{array}, {{{}}}, {{{}}}, {{{}}}}}", list(dimensions), list(offsets), list(formats))
}
