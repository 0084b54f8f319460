//! The additions of a floating sum as C: its terms are listed row by row, and the runtime adds them.

use crate::c::{Block, address, arrow, call, fields, item, record, var};
use crate::emitter::Emitter;
use crate::scan::{Run, runs};
use isl::Result;
use plan::{Chain, Scope};

impl Emitter<'_> {
    /// With a `chain`, other ranks add to the total too. Otherwise the threads of the tiles around may.
    pub fn sum(&mut self, out: &mut Block, statement: usize, scope: &Scope, chain: Option<Chain>) -> Result<()> {
        let (sum, line) = (&self.kernel.statements[statement].sum, self.kernel.statements[statement].span.line);
        let (sum, terms, mut body) =
            (sum.as_ref().expect("the checker has seen to it"), &address("terms"), Block::new());
        let [bytes, term_bytes] = [sum.total.variable, sum.terms].map(|part| self.kernel.variables[part.0].ty.bytes());
        self.source.statement = statement;
        body.declare(var("stayput_terms", "terms").init(record(fields! { bytes: bytes, term_bytes: term_bytes })));
        runs(&mut body, &scope.domain(statement)?, &|Run { mut subscripts, mut count }| {
            let mut out = Block::new();
            out.constants(self.named_counters(&subscripts[..sum.total.fixed_from()]));
            if sum.slots > 1 {
                subscripts.push(0.into());
                count = count * sum.slots;
            }
            let first = |variable| address(self.source.element(variable, &subscripts));
            let (total, taken) = (address(self.source.place(&sum.total)), sum.taken.map_or("NULL".into(), first));
            out.eval(call!("stayput_list_terms", terms, total, first(sum.terms), taken, count));
            out
        })?;
        body.eval(match (chain, self.in_turn.iter().position(|&other| other == statement)) {
            (Some(chain), _) => call!(arrow("ranks", "add"), "ranks", terms, chain.backward),
            (None, Some(k)) => {
                call!("stayput_add_in_turn", terms, address(item("running", k)), address("tiles"), address("tile"), k)
            }
            (None, None) => call!("stayput_add_terms", terms),
        });
        out.comment(format!("Adds the terms of the sum at line {line}, in their order."));
        out.scope(body);
        Ok(())
    }
}
