//! Loops whose iterations are independent, in vectors, where C compilers would leave them scalar.
//!
//! [`body`] gives one iteration as nodes, [`interior`] frees them of boundaries, and [`jam`] runs several side by side.
//! The interior is written in [`explicit`] vectors, unless what is left of it is plain enough for `omp simd`.

mod body;
mod branches;
mod explicit;
mod interior;
mod jam;
mod values;

use crate::code::{Code, formula};
use crate::errors::gather_roots_in;
use crate::loops::has_gaps;
use crate::statement::{Printer, bare, type_name};
use crate::writer::Writer;
use body::{Frame, Lowering, Variables};
use explicit::{Needs, Vectors, has_half_vectors, vector_type, widest};
use isl::{Result, Set};
use plan::{Range, Schedule, Scope};
use region::integers::index;
use region::{BinaryOp, Expr, ExprKind, Home, Node, Statement, Type, VarId};

/// The iterations of a second loop that share a register tile with the lanes.
const ROWS: usize = 4;

/// A loop whose iterations run side by side.
struct Across {
    counter: VarId,
    range: Range,
}

/// The loop over the lanes, for one set of rows.
struct Row<'r> {
    frame: &'r mut Frame,
    model: &'r Printer<'r>,
    along: &'r Across,
    bytes: usize,
    needs: &'r mut Needs,
}

/// Whether a C compiler can do without our help, as a quick look at the statement tells.
fn is_straight(statement: &Statement, writer: &Writer) -> bool {
    let hinders = |part: &Expr| match &part.kind {
        ExprKind::Load(place) => {
            let skips = |last: &Expr| last.any(&|own| matches!(own.kind, ExprKind::Binary(BinaryOp::Mul, ..)));
            writer.kernel.variables[place.variable.0].record.is_some() || place.subscripts.last().is_some_and(skips)
        }
        ExprKind::Binary(op, ..) => matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Rem | BinaryOp::BitAnd),
        kind => matches!(kind, ExprKind::Select(..) | ExprKind::Call(..)),
    };
    statement
        .body
        .iter()
        .all(|node| node.lists().is_empty() && !node.expressions().iter().any(|expr| expr.any(&hinders)))
}

impl Writer<'_> {
    /// [`Writer::vector_loop`], in a function of its own.
    pub(crate) fn vector_loop_apart(&mut self, out: &mut Code, schedule: &Schedule, scope: &Scope) -> Result<bool> {
        let mut body = Code::default();
        let is_written = self.vector_loop(&mut body, schedule, scope, &"{ : }".parse()?)?;
        if is_written {
            self.outline(out, "vectors", &body);
        }
        Ok(is_written)
    }

    /// Writes a vector loop, or two around each other, unless that would gain nothing. `known` holds where they run.
    pub(crate) fn vector_loop(
        &mut self,
        out: &mut Code,
        schedule: &Schedule,
        scope: &Scope,
        known: &Set,
    ) -> Result<bool> {
        let statements = schedule.statements();
        let has_loops = schedule.children()[0].has_loops();
        let is_fit = self.printer.irregular.0.is_empty() && plan::fit_vectors(self.kernel, &statements);
        if !is_fit || (!has_loops && statements.iter().all(|s| is_straight(&self.kernel.statements[*s], self))) {
            return Ok(false);
        }
        let (names, sweeps, whole) = (Default::default(), Default::default(), self.whole_arrays(&statements)?);
        let mut frame = Frame { kernel: self.kernel.clone(), names, sweeps, whole };
        let mut lowering =
            Lowering { frame: &mut frame, across: Vec::new(), fuses: self.printer.fuses, uses: Vec::new() };
        let (mut body, mut inside, mut known, mut loops) = (schedule, scope.clone(), known.clone(), Vec::new());
        while let (Schedule::Loop { dim, vector: true, body: inner }, ..2) = (body, loops.len()) {
            if !has_loops && has_gaps(dim, &statements, &inside)? {
                return Ok(false);
            }
            (body, inside) = (inner, inside.step(dim));
            let (counter, range, within) = lowering.head(&statements, &inside, &known, Home::Program)?;
            lowering.across.push(lowering.frame.names[&counter].clone());
            loops.push(Across { counter, range });
            known = within;
        }
        let (Some(nodes), Some(along)) = (lowering.iteration(body, &inside, &known)?, loops.pop()) else {
            return Ok(false);
        };
        let Some(bytes) = widest(&frame, &nodes, along.counter) else { return Ok(false) };
        let (mut needs, mut text) = (Needs::default(), Code::default());
        let mut row = Row { frame: &mut frame, model: &self.printer, along: &along, bytes, needs: &mut needs };
        match loops.pop() {
            Some(rows) => row.in_register_tiles(&mut text, &nodes, &rows),
            None if has_loops || nodes.iter().any(|node| node.any(&region::is_long_loop)) => {
                row.write(&mut text, &nodes, Some(copies(&nodes)))
            }
            None => {
                row.write(&mut text, &nodes, Some(1));
                if !row.needs.defeats_compilers || 5 * row.needs.in_vectors > 4 * row.needs.one_by_one {
                    (*row.needs, text) = Default::default();
                    if interior::of(row.frame, &nodes, along.counter).slice.is_empty() {
                        return Ok(false);
                    }
                    row.write(&mut text, &nodes, None);
                }
            }
        }
        surround(out, &text, &needs, bytes);
        Ok(true)
    }
}

/// How many vectors go through the inner loops together. A light body needs several to hide the latency of its sums.
fn copies(nodes: &[Node]) -> usize {
    let mut operations = 0;
    let mut count =
        |expr: &Expr| operations += usize::from(matches!(expr.kind, ExprKind::Binary(..)) && !expr.ty.is_integer());
    nodes.iter().for_each(|node| node.walk_expressions(&mut count));
    if operations <= 8 { 4 } else { 1 }
}

/// Declares what `loops` need.
fn surround(out: &mut Code, loops: &Code, needs: &Needs, bytes: usize) {
    out.open("");
    let halves = if has_half_vectors(needs, bytes) { "lanes > 2" } else { "1" };
    out.line(format!("enum {{ lanes = STAYPUT_MASK_BYTES / {bytes}, has_vectors = {halves} }};"));
    if !needs.types.is_empty() {
        out.line(format!("STAYPUT_VECTOR({}, v_mask);", type_name(Type::Int { bits: 8 * bytes as u8, signed: true })));
    }
    needs.types.iter().for_each(|element| out.line(format!("STAYPUT_VECTOR({element}, {});", vector_type(element))));
    out.line(loops.text());
    out.close();
}

impl Row<'_> {
    fn in_register_tiles(&mut self, out: &mut Code, nodes: &[Node], rows: &Across) {
        let (at, Range { first, last }) = (self.frame.names[&rows.counter].clone(), &rows.range);
        out.line(format!("long {at} = {};\nconst long last_row = {};", formula(first), formula(last)));
        for count in [ROWS, 1] {
            out.open(format!("for (; {at} + {} <= last_row; {at} += {count})", count - 1));
            let jammed = jam::jammed(self.frame, nodes, rows.counter, count, index(1));
            self.write(out, &jammed, Some(2));
            out.close();
        }
    }

    /// With so many explicit vectors side by side, or else under `omp simd`.
    fn write(&mut self, out: &mut Code, nodes: &[Node], vectors: Option<usize>) {
        let (at, Range { first, last }) = (self.frame.names[&self.along.counter].clone(), &self.along.range);
        let interior = interior::of(self.frame, nodes, self.along.counter);
        out.line("stayput_stretch stretch = {0};");
        out.open(format!("for (long {at} = {}, last = {}; {at} <= last;)", formula(first), formula(last)));
        out.line(format!("stretch.first = {at}, stretch.last = last, stretch.is_interior = has_vectors;"));
        self.one_iteration(out, "", &interior.slice);
        out.line("stayput_weigh_stretch(&stretch, last, lanes);");
        out.open("if (stretch.is_interior)");
        for (name, value) in &interior.starts {
            let printer = self.frame.printer(self.model);
            out.line(format!("const long {} = {};", printer.name(*name), bare(printer.expr(value))));
        }
        match vectors {
            Some(count) => self.explicit(out, &interior.nodes, count),
            None => {
                let mut nodes = interior.nodes;
                gather_roots_in(&mut nodes);
                out.line("const long until = stretch.last;\n#pragma omp simd");
                self.one_iteration(out, &format!("for (long {at} = stretch.first; {at} <= until; {at}++)"), &nodes);
                out.line(format!("{at} = until + 1;"));
            }
        }
        out.close();
        self.one_iteration(out, &format!("for (; {at} <= stretch.last; {at}++)"), nodes);
        out.close();
    }

    fn one_iteration(&self, out: &mut Code, head: &str, nodes: &[Node]) {
        if !nodes.is_empty() {
            let printer = self.frame.printer(self.model);
            out.open(head);
            self.frame.locals(nodes).into_iter().for_each(|local| out.line(printer.declaration(local)));
            printer.nodes(out, nodes);
            out.close();
        }
    }

    fn explicit(&mut self, out: &mut Code, nodes: &[Node], count: usize) {
        let (counter, lanes) = (self.along.counter, self.frame.value("lanes"));
        let at = self.frame.names[&counter].clone();
        if count > 1 {
            let jammed = jam::jammed(self.frame, nodes, counter, count, lanes);
            out.open(format!("for (; {at} + {count} * lanes - 1 <= stretch.last; {at} += {count} * lanes)"));
            Vectors::write(out, self.frame, self.model, &jammed, (counter, self.bytes), self.needs);
            out.close();
        }
        let overlaps = self.may_repeat(nodes);
        if overlaps {
            out.open(format!("while ({at} <= stretch.last)"));
            out.line(format!("{at} = stayput_min({at}, stretch.last - lanes + 1);"));
        }
        out.open(format!("for (; {at} + lanes - 1 <= stretch.last; {at} += lanes)"));
        Vectors::write(out, self.frame, self.model, nodes, (counter, self.bytes), self.needs);
        (0..=usize::from(overlaps)).for_each(|_| out.close());
    }

    /// Whether an iteration may run twice, so that the last vector can overlap the one before.
    fn may_repeat(&self, nodes: &[Node]) -> bool {
        let mut used = [Variables::new(), Variables::new()];
        for node in nodes {
            node.walk_places(&mut |place, write| _ = used[usize::from(write)].insert(place.variable));
        }
        used[0].intersection(&used[1]).all(|both| self.frame.is_local(*both))
    }
}
