//! The part of a kernel that runs ahead on entry, to find where its indirect subscripts lead.
//!
//! It runs before the arrays are tested for overlap, since it finds their boxes. If the kernel would write an index
//! through another pointer first, the old value could lead anywhere. So each value that *steers* it, as a subscript, a
//! bound, a condition or a divisor, is held against all that the kernel may have written so far.

use crate::c::{self, Block, Variable, and, apply, call, cast, chain, exprs, long, name, ne, not, or, pointer, var};
use crate::emitter::Emitter;
use crate::formula::{parameter, test};
use isl::{Dim, Result, Set};
use plan::Range;
use region::{Argument, BinaryOp, Expr, ExprKind, Home, Node, NodeKind, VarId};
use std::collections::BTreeSet;

fn read_by(expr: &Expr, found: &mut BTreeSet<VarId>) {
    expr.walk_places(&mut |place| _ = found.insert(place.variable));
}

impl Emitter<'_> {
    /// The arrays that the inspection and the inspectors of scatters read.
    pub fn inspected(&self) -> Vec<VarId> {
        let mut read = Vec::new();
        self.kernel.inspection.iter().for_each(|node| node.walk_variables(&mut |variable, _| read.push(variable)));
        read.extend(self.kernel.scatter_inspectors.iter().flat_map(|inspector| &inspector.scatter.slice.reads));
        self.arrays.iter().copied().filter(|variable| read.contains(variable)).collect()
    }

    /// The inspection's results: the least and the greatest subscripts.
    fn ends(&self) -> BTreeSet<VarId> {
        let mut ends = BTreeSet::new();
        self.kernel.parameters.iter().for_each(|parameter| read_by(&parameter.value, &mut ends));
        ends.retain(|end| self.kernel.variables[end.0].home == Home::Local);
        ends
    }

    /// The arrays that steer the inspection, and that might share memory with another.
    fn steering(&self) -> Vec<VarId> {
        let (ends, nodes, mut found) = (self.ends(), &self.kernel.inspection, BTreeSet::new());
        let moves_end =
            |node: &Node| matches!(&node.kind, NodeKind::Assign { target, .. } if ends.contains(&target.variable));
        let mut steered = |node: &Node| {
            let is_plain = match &node.kind {
                NodeKind::If { then, otherwise, .. } => then.iter().chain(otherwise).all(moves_end),
                kind => matches!(kind, NodeKind::Assign { .. }),
            };
            let mut look = |part: &Expr| match &part.kind {
                ExprKind::Load(place) => place.subscripts.iter().for_each(|at| read_by(at, &mut found)),
                ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, steers)
                | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, steers, _)
                | ExprKind::Select(steers, ..) => read_by(steers, &mut found),
                _ => {}
            };
            node.expressions().into_iter().for_each(|expr| expr.walk(&mut look));
            node.expressions().into_iter().filter(|_| !is_plain).for_each(|expr| read_by(expr, &mut found));
        };
        nodes.iter().for_each(|node| node.walk(&mut steered));
        let mut known = 0;
        while known < found.len() {
            known = found.len();
            let mut feeds = |node: &Node| match &node.kind {
                NodeKind::Assign { target, value } if found.contains(&target.variable) => read_by(value, &mut found),
                _ => {}
            };
            nodes.iter().for_each(|node| node.walk(&mut feeds));
        }
        self.inspected().into_iter().filter(|v| found.contains(v) && self.may_alias(*v)).collect()
    }

    fn may_alias(&self, variable: VarId) -> bool {
        self.kernel.variables[variable.0].may_alias
    }

    /// The arrays that the inspectors of scatters read, and that might share memory with another.
    fn binned_by(&self) -> Vec<VarId> {
        let is_read = |v: &VarId| {
            self.kernel.scatter_inspectors.iter().any(|inspector| inspector.scatter.slice.reads.contains(v))
        };
        self.inspected().into_iter().filter(|v| is_read(v) && self.may_alias(*v)).collect()
    }

    /// A written table, if it might hold a value that steers. Its rows are not known ahead.
    pub fn table_that_may_steer(&self) -> Option<VarId> {
        let table = self.arrays.iter().copied().find(|v| self.source.is_table(*v) && self.is_written(*v))?;
        (!self.steering().is_empty() || !self.binned_by().is_empty()).then_some(table)
    }

    /// The `stayput_bytes` of a scalar, or of an array's element at the origin.
    fn first_bytes(&self, variable: VarId) -> c::Expr {
        call!("stayput_bytes_at", self.source.address(variable), self.kernel.variables[variable.0].ty.bytes())
    }

    /// The `stayput_bytes` around some elements of a variable.
    fn bytes_around(&self, variable: VarId, elements: Set) -> Result<c::Expr> {
        let (size, elements) = (&c::Expr::from(self.kernel.variables[variable.0].ty.bytes()), [elements]);
        self.strides(variable).iter().enumerate().try_fold(self.first_bytes(variable), |bytes, (d, stride)| {
            let Range { first, last } = &Range::tight(&elements, d)?;
            Ok(call!("stayput_repeat", bytes, size * stride, first, last))
        })
    }

    /// Fields of one array of structs lie among each other, and yet share no byte. Zero stands for no such array.
    fn record(&self, variable: VarId) -> usize {
        self.kernel.variables[variable.0].record.map_or(0, |record| record + 1)
    }

    fn overwriting(&self) -> Vec<VarId> {
        let may_overwrite = |v: &VarId| self.is_written(*v) && self.may_alias(*v) && !self.source.is_table(*v);
        self.arrays.iter().copied().filter(may_overwrite).collect()
    }

    /// All that the written boxes depend on.
    fn write_inputs(&self) -> impl Iterator<Item = Variable> {
        let scalars = self.values.iter().copied().chain(self.ends()).map(Argument::Value);
        scalars.chain(self.overwriting().into_iter().map(Argument::Address)).map(|input| self.parameter_for(input))
    }

    /// Writes the function that tests some bytes against the written boxes, for the ends that have been found so far.
    fn write_test(&mut self) -> Result<()> {
        let (mut tests, mut body) = (Vec::new(), self.sizes());
        for variable in self.overwriting() {
            let written = self.bytes_around(variable, self.elements(variable, |access| access.write)?)?;
            tests.push(and(
                or(not("record"), ne("record", self.record(variable))),
                call!("stayput_meet", "bytes", written),
            ));
        }
        body.finish(chain(BinaryOp::Or, tests));
        let parameters =
            [var("stayput_bytes", "bytes"), var("int", "record")].into_iter().chain(self.write_inputs()).collect();
        let summary = "Whether the kernel may write some of these bytes, by the subscripts that are known so far.";
        self.file.define(summary, "static inline int", &self.global("may_write"), parameters, body);
        Ok(())
    }

    /// The test of whether the kernel may write `bytes` of `variable` under another name.
    fn may_write(&self, variable: VarId, bytes: c::Expr) -> c::Expr {
        let inputs = self.write_inputs().map(|input| name(input.name));
        apply(self.global("may_write"), exprs![bytes, self.record(variable)].into_iter().chain(inputs))
    }

    /// Leaves the entry function if a size or another scalar may change as the kernel runs.
    fn require_steady_scalars(&self, out: &mut Block) {
        for variable in self.exposed() {
            out.return_if(self.may_write(variable, self.first_bytes(variable)), 0);
        }
    }

    /// Leaves the entry function unless the assumptions hold, as far as they are known before the inspection.
    fn require_assumptions(&self, out: &mut Block) -> Result<()> {
        let ends = self.ends();
        let is_end = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if ends.contains(&place.variable));
        let inspected = self.kernel.parameters.iter().enumerate().filter(|(_, size)| size.value.any(&is_end));
        let inspected = BTreeSet::from_iter(inspected.map(|(k, _)| parameter(k)));
        let (mut known, mut body) = (self.kernel.assumptions.clone(), self.sizes());
        for d in (0..known.dim(Dim::Param)?).rev() {
            if inspected.contains(&known.dim_name(Dim::Param, d)?.into()) {
                known = known.project_out(Dim::Param, d, 1)?;
            }
        }
        let decline = call!("stayput_worth", self.global("kernel"), -1, "NULL");
        let holds = test(&known.remove_divs()?.coalesce()?)?;
        if holds.as_int() != Some(1) {
            body.return_if(not(holds), decline);
            out.scope(body);
        }
        Ok(())
    }

    /// Finds the ranges of indirect subscripts, reading the arrays where they are.
    pub fn find_index_ranges(&mut self, out: &mut Block) -> Result<()> {
        let nodes = &self.kernel.inspection;
        if nodes.is_empty() && self.kernel.scatter_inspectors.is_empty() {
            return Ok(());
        }
        self.write_test()?;
        for variable in self.inspected() {
            let (ty, strides) = (format!("const {}", self.source.type_of(variable)), self.strides(variable));
            out.constant(
                pointer(ty, self.source.name(variable)).init(cast("const void *", self.source.address(variable))),
            );
            self.source.named_strides(variable).for_each(|(d, name)| out.constant(long(name, &strides[d])));
        }
        if nodes.is_empty() {
            return Ok(());
        }
        self.require_assumptions(out)?;
        out.return_if(not(call!("stayput_may_inspect", self.global("kernel"))), 0);
        let is_element = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if !place.subscripts.is_empty());
        let is_opening =
            |node: &&Node| node.lists().is_empty() && !node.expressions().iter().any(|expr| expr.any(&is_element));
        let (opening, rest) = nodes.split_at(nodes.iter().take_while(is_opening).count());
        out.comment("Finds the least and the greatest of each indirect subscript.");
        out.append(self.source.nodes(opening));
        self.require_steady_scalars(out);
        self.source.watched = self.steering().into_iter().map(|v| (v, self.may_write(v, "bytes".into()))).collect();
        out.append(self.source.nodes(rest));
        self.source.watched.clear();
        Ok(())
    }

    /// The inspectors of scatters run ahead too, but once all boxes are known.
    pub fn require_steady_bins(&self, out: &mut Block) -> Result<()> {
        if !self.kernel.scatter_inspectors.is_empty() {
            self.require_steady_scalars(out);
        }
        for variable in self.binned_by() {
            out.return_if(
                self.may_write(variable, self.bytes_around(variable, self.elements(variable, |_| true)?)?),
                0,
            );
        }
        Ok(())
    }
}
