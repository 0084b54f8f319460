//! Loops whose iterations are independent, in vectors, where C compilers would leave them scalar.
//!
//! [`body`] gives one iteration as nodes, [`interior`] frees them of boundaries, and [`jam`] runs several side by side.
//! The interior is written in [`explicit`] vectors, unless what is left of it is plain enough for `omp simd`.
//! Iterations that wait for [`chains`] of loads are interleaved instead.

mod body;
mod branches;
mod chains;
mod explicit;
mod interior;
mod jam;
mod values;

use crate::bounds::{counter_at, has_gaps};
use crate::c::{
    self, Block, Head, Name, Pragma, Stmt, address, advance, call, dot, fields, gt, le, list, long, name, token, var,
};
use crate::describe;
use crate::emitter::{Emitter, Role};
use crate::source::errno::gather_roots_in;
use crate::source::{Translator, type_name};
use body::{Frame, Lowering, Variables, has_plain_loops};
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
    name: Name,
    range: Range,
}

/// The loop over the lanes, for one set of rows.
struct Row<'r> {
    frame: &'r mut Frame,
    model: &'r Translator<'r>,
    along: &'r Across,
    bytes: usize,
    needs: &'r mut Needs,
}

/// Whether a C compiler can do without our help, as a quick look at the statement tells.
fn is_straight(statement: &Statement, emitter: &Emitter) -> bool {
    let hinders = |part: &Expr| match &part.kind {
        ExprKind::Load(place) => {
            let skips = |last: &Expr| last.any(&|part| matches!(part.kind, ExprKind::Binary(BinaryOp::Mul, ..)));
            emitter.kernel.variables[place.variable.0].record.is_some() || place.subscripts.last().is_some_and(skips)
        }
        ExprKind::Binary(op, ..) => matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Rem | BinaryOp::BitAnd),
        kind => matches!(kind, ExprKind::Select(..) | ExprKind::Call(..)),
    };
    statement
        .body
        .iter()
        .all(|node| node.lists().is_empty() && !node.expressions().iter().any(|expr| expr.any(&hinders)))
}

impl Emitter<'_> {
    /// [`Emitter::vector_loop`], in a function of its own.
    pub fn outlined_vector_loop(&mut self, out: &mut Block, schedule: &Schedule, scope: &Scope) -> Result<bool> {
        let mut body = Block::new();
        let is_written = self.vector_loop(&mut body, schedule, scope, &"{ : }".parse()?)?;
        if is_written {
            let summary =
                format!("Runs {} within the given bounds.", describe::lines(self.kernel, &schedule.statements()));
            out.eval(self.outline(Role::computing("vectors", summary), body));
        }
        Ok(is_written)
    }

    /// Writes a vector loop, or two around each other, unless that would gain nothing. `known` holds where they run.
    pub fn vector_loop(&mut self, out: &mut Block, schedule: &Schedule, scope: &Scope, known: &Set) -> Result<bool> {
        let statements = schedule.statements();
        let has_loops = schedule.children()[0].has_loops();
        let is_fit = self.source.irregular.0.is_empty() && plan::may_interleave(self.kernel, &statements);
        if !is_fit || (!has_loops && statements.iter().all(|s| is_straight(&self.kernel.statements[*s], self))) {
            return Ok(false);
        }
        let (names, sweeps, whole) = (Default::default(), Default::default(), self.whole_arrays(&statements)?);
        let mut frame = Frame { kernel: self.kernel.clone(), names, sweeps, whole };
        // All iterations share it.
        self.kernel.speculation.iter().for_each(|own| frame.kernel.variables[own.failed.0].home = Home::Program);
        let mut lowering =
            Lowering { frame: &mut frame, across: Vec::new(), fuses: self.source.fuses, uses: Vec::new() };
        let (mut body, mut inside, mut known, mut loops) = (schedule, scope.clone(), known.clone(), Vec::new());
        let mut dimensions = Vec::new();
        while let (Schedule::Loop { dim, vector: true, body: inner }, ..2) = (body, loops.len()) {
            if !has_loops && has_gaps(dim, &statements, &inside)? {
                return Ok(false);
            }
            (body, inside) = (inner, inside.step(dim));
            let (counter, range, within) = lowering.head(&statements, &inside, &known, Home::Program)?;
            let name = counter_at(inside.level() - 1);
            lowering.across.push(name.clone());
            dimensions.push(describe::dimension(self.kernel, dim, &statements));
            loops.push(Across { counter, name: name.into(), range });
            known = within;
        }
        let (Some(nodes), Some(along)) = (lowering.iteration(body, &inside, &known)?, loops.pop()) else {
            return Ok(false);
        };
        let is_even = plan::fit_vectors(self.kernel, &statements) && has_plain_loops(&nodes);
        if let Some(in_step) = (!is_even && loops.is_empty()).then(|| chains::in_step(&mut frame, &nodes)).flatten() {
            out.comment(format!("Along {}, several at a time.", describe::listed(dimensions)));
            out.scope(interleaved(&mut frame, &self.source, &along, [&in_step, &nodes]));
            return Ok(true);
        }
        let Some(bytes) = is_even.then(|| widest(&frame, &nodes, along.counter)).flatten() else { return Ok(false) };
        let (mut needs, mut code) = (Needs::default(), Block::new());
        let mut row = Row { frame: &mut frame, model: &self.source, along: &along, bytes, needs: &mut needs };
        match loops.pop() {
            Some(rows) => row.in_register_tiles(&mut code, &nodes, &rows),
            None if has_loops || nodes.iter().any(|node| node.any(&region::is_long_loop)) => {
                row.write(&mut code, &nodes, Some(copies(&nodes)))
            }
            None => {
                row.write(&mut code, &nodes, Some(1));
                if !row.needs.defeats_compilers || 5 * row.needs.in_vectors > 4 * row.needs.one_by_one {
                    (*row.needs, code) = Default::default();
                    if interior::of(row.frame, &nodes, along.counter).slice.is_empty() {
                        return Ok(false);
                    }
                    row.write(&mut code, &nodes, None);
                }
            }
        }
        out.comment(format!("Along {}, in vectors.", describe::listed(dimensions)));
        out.scope(surround(code, &needs, bytes));
        Ok(true)
    }
}

/// Groups of iterations in step, and then the rest as written.
fn interleaved(frame: &mut Frame, model: &Translator, along: &Across, [in_step, as_written]: [&[Node]; 2]) -> Block {
    let (at, mut out) = (&along.name, Block::new());
    out.declare(long(at, &along.range.first));
    out.declare(long(chains::UNFINISHED, 0));
    out.constants(fields! { last: &along.range.last });
    for (nodes, count) in [(in_step, chains::CHAINS), (as_written, 1)] {
        let jammed = jam::jammed(frame, nodes, along.counter, count, index(1));
        let head = Head::new(Vec::new(), le(at + (count - 1), "last"), advance(at, count));
        out.repeat(head, one_iteration(frame, model, &jammed));
    }
    out
}

fn one_iteration(frame: &Frame, model: &Translator, nodes: &[Node]) -> Block {
    let (source, mut out) = (frame.translator(model), Block::new());
    frame.locals(nodes).into_iter().for_each(|local| out.declare(source.declaration(local)));
    out.append(source.nodes(nodes));
    out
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
fn surround(loops: Block, needs: &Needs, bytes: usize) -> Block {
    let (has_vectors, mut out) = (if has_half_vectors(needs, bytes) { gt("lanes", 2) } else { 1.into() }, Block::new());
    out.push(Stmt::Enum(fields! { lanes: name("STAYPUT_MASK_BYTES") / bytes, has_vectors: has_vectors }));
    if !needs.types.is_empty() {
        out.eval(call!(
            "STAYPUT_VECTOR",
            token(type_name(Type::Int { bits: 8 * bytes as u8, signed: true })),
            "v_mask"
        ));
    }
    needs.types.iter().for_each(|element| out.eval(call!("STAYPUT_VECTOR", token(element), vector_type(element))));
    out.append(loops);
    out
}

fn stretch(field: &str) -> c::Expr {
    dot("stretch", field)
}

impl Row<'_> {
    fn in_register_tiles(&mut self, out: &mut Block, nodes: &[Node], rows: &Across) {
        let at = &rows.name;
        out.declare(long(at, &rows.range.first));
        out.constants(fields! { last_row: &rows.range.last });
        for count in [ROWS, 1] {
            let (jammed, mut body) = (jam::jammed(self.frame, nodes, rows.counter, count, index(1)), Block::new());
            self.write(&mut body, &jammed, Some(2));
            out.repeat(Head::new(Vec::new(), le(at + (count - 1), "last_row"), advance(at, count)), body);
        }
    }

    /// With so many explicit vectors side by side, or else under `omp simd`.
    fn write(&mut self, out: &mut Block, nodes: &[Node], vectors: Option<usize>) {
        let (at, Range { first, last }) = (&self.along.name, &self.along.range);
        let interior = interior::of(self.frame, nodes, self.along.counter);
        let (mut each_stretch, mut inside) = (Block::new(), Block::new());
        each_stretch.assign(stretch("first"), at);
        each_stretch.assign(stretch("last"), "last");
        each_stretch.assign(stretch("is_interior"), "has_vectors");
        each_stretch.scope(self.one_iteration(&interior.slice));
        each_stretch.eval(call!("stayput_weigh_stretch", address("stretch"), "last", "lanes"));
        for (start, value) in &interior.starts {
            let source = self.frame.translator(self.model);
            inside.constant(long(source.name(*start), source.expr(value)));
        }
        match vectors {
            Some(count) => self.explicit(&mut inside, &interior.nodes, count),
            None => {
                let mut nodes = interior.nodes;
                gather_roots_in(&mut nodes);
                inside.constants(fields! { until: stretch("last") });
                inside.repeat_with(
                    Pragma::Simd(None),
                    Head::stepping(at, stretch("first"), "until", 1),
                    self.one_iteration(&nodes),
                );
                inside.assign(at, name("until") + 1);
            }
        }
        each_stretch.when(stretch("is_interior"), inside);
        each_stretch.repeat(Head::new(Vec::new(), le(at, stretch("last")), advance(at, 1)), self.one_iteration(nodes));
        out.declare(var("stayput_stretch", "stretch").init(list([0])));
        out.repeat(Head::new(vec![long(at, first), long("last", last)], le(at, "last"), None), each_stretch);
    }

    fn one_iteration(&self, nodes: &[Node]) -> Block {
        one_iteration(self.frame, self.model, nodes)
    }

    fn explicit(&mut self, out: &mut Block, nodes: &[Node], count: usize) {
        let (at, lanes) = (&self.along.name, self.frame.value("lanes"));
        if count > 1 {
            let jammed = jam::jammed(self.frame, nodes, self.along.counter, count, lanes);
            out.append(self.whole_vectors(&jammed, c::Expr::from(count) * "lanes"));
        }
        let one_by_one = self.whole_vectors(nodes, name("lanes"));
        if self.may_repeat(nodes) {
            let mut body = Block::new();
            body.assign(at, call!("stayput_min", at, stretch("last") - "lanes" + 1));
            body.append(one_by_one);
            out.repeat(Head::While(le(at, stretch("last"))), body);
        } else {
            out.append(one_by_one);
        }
    }

    /// The loop that takes `step` iterations at a time, while the stretch has that many.
    fn whole_vectors(&mut self, nodes: &[Node], step: c::Expr) -> Block {
        let (at, mut body) = (&self.along.name, Block::new());
        Vectors::write(&mut body, self.frame, self.model, nodes, (self.along.counter, self.bytes), self.needs);
        body.within(Head::new(Vec::new(), le(at + &step - 1, stretch("last")), advance(at, step)))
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
