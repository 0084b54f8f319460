//! The additions of a floating sum as C: its terms are listed row by row, and the runtime adds them.

use crate::code::{Code, list};
use crate::elements::{Run, runs};
use crate::writer::Writer;
use isl::Result;
use plan::{Chain, Scope};

/// Who else adds to the total meanwhile.
pub(crate) enum Company {
    /// The threads of the tiles around, if the statement is among the writer's `in_turn`.
    Threads,
    Ranks(Chain),
}

impl Writer<'_> {
    pub(crate) fn sum(&mut self, out: &mut Code, statement: usize, scope: &Scope, company: Company) -> Result<()> {
        let sum = self.kernel.statements[statement].sum.as_ref().expect("the checker has seen to it");
        let [bytes, term_bytes] = [sum.total.variable, sum.terms].map(|own| self.kernel.variables[own.0].ty.bytes());
        self.printer.statement = statement;
        out.open("");
        out.line(format!("/* line {} */", self.kernel.statements[statement].span.line));
        out.line(format!("stayput_terms terms = {{.bytes = {bytes}, .term_bytes = {term_bytes}}};"));
        runs(out, &scope.domain(statement)?, &|Run { mut subscripts, mut count }| {
            let named = (0..sum.total.fixed_from()).map(|d| format!("{} = {}", self.printer.counter(d), subscripts[d]));
            let counters = Some(list(named)).filter(|all| !all.is_empty());
            if sum.slots > 1 {
                subscripts.push("0".into());
                count = format!("({count}) * {}", sum.slots);
            }
            let first = |variable| format!("&{}", self.printer.element(variable, &subscripts));
            format!(
                "{}stayput_list_terms(&terms, &{}, {}, {}, {count});",
                counters.map_or(String::new(), |all| format!("const long {all};\n")),
                self.printer.place(&sum.total),
                first(sum.terms),
                sum.taken.map_or("NULL".into(), first)
            )
        })?;
        out.line(match (company, self.in_turn.iter().position(|&own| own == statement)) {
            (Company::Ranks(chain), _) => format!("ranks->add(ranks, &terms, {});", u8::from(chain.backward)),
            (Company::Threads, Some(k)) => format!("stayput_add_in_turn(&terms, &running[{k}], &tiles, &tile, {k});"),
            (Company::Threads, None) => "stayput_add_terms(&terms);".into(),
        });
        out.close();
        Ok(())
    }
}
