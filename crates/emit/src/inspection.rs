//! The part of a kernel that runs ahead on entry, to find where its indirect subscripts lead.
//!
//! It runs before the arrays are tested for overlap, since it finds their boxes. If the kernel would write an index
//! through another pointer first, the old value could lead anywhere. So each value that *steers* it, as a subscript, a
//! bound, a condition or a divisor, is held against all that the kernel may have written so far.

use crate::code::{Code, formula, list};
use crate::statement::{bare, type_name};
use crate::writer::Writer;
use isl::{Dim, Formula, Result, Set};
use plan::Range;
use region::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, VarId};
use std::collections::BTreeSet;

fn read_by(expr: &Expr, found: &mut BTreeSet<VarId>) {
    expr.walk_places(&mut |place| _ = found.insert(place.variable));
}

impl Writer<'_> {
    /// The arrays that the inspection and the sortings read.
    pub(crate) fn inspected(&self) -> Vec<VarId> {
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

    /// The arrays that the sortings read, and that might share memory with another.
    fn sorted_by(&self) -> Vec<VarId> {
        let is_read = |v: &VarId| {
            self.kernel.scatter_inspectors.iter().any(|inspector| inspector.scatter.slice.reads.contains(v))
        };
        self.inspected().into_iter().filter(|v| is_read(v) && self.may_alias(*v)).collect()
    }

    /// A written table, if it might hold a value that steers. Its rows are not known ahead.
    pub(crate) fn table_that_may_steer(&self) -> Option<VarId> {
        let table = self.arrays.iter().copied().find(|v| self.printer.is_table(*v) && self.is_written(*v))?;
        (!self.steering().is_empty() || !self.sorted_by().is_empty()).then_some(table)
    }

    /// C for the `stayput_bytes` around some elements of a variable.
    fn bytes_around(&self, variable: VarId, elements: Set) -> Result<String> {
        let (size, elements) = (self.kernel.variables[variable.0].ty.bytes(), [elements]);
        let mut bytes = format!("stayput_bytes_at({}_at, {size})", self.printer.name(variable));
        for (d, stride) in self.strides(variable).iter().enumerate() {
            let Range { first, last } = Range::tight(&elements, d)?;
            bytes =
                format!("stayput_repeat({bytes}, {size} * ({stride}),\n    {}, {})", formula(&first), formula(&last));
        }
        Ok(bytes)
    }

    /// Fields of one array of structs lie among each other, and yet share no byte. Zero stands for no such array.
    fn record(&self, variable: VarId) -> usize {
        self.kernel.variables[variable.0].record.map_or(0, |record| record + 1)
    }

    fn overwriting(&self) -> Vec<VarId> {
        let may_overwrite = |v: &VarId| self.is_written(*v) && self.may_alias(*v) && !self.printer.is_table(*v);
        self.arrays.iter().copied().filter(may_overwrite).collect()
    }

    /// The types and names of all that the written boxes depend on.
    fn write_inputs(&self) -> Vec<(String, String)> {
        let scalar = |v: VarId| (type_name(self.kernel.variables[v.0].ty), self.printer.name(v));
        let address = |v: VarId| ("const volatile void *".into(), format!("{}_at", self.printer.name(v)));
        let scalars = self.values.iter().copied().chain(self.ends()).map(scalar);
        scalars.chain(self.overwriting().into_iter().map(address)).collect()
    }

    /// Writes the function that tests some bytes against the written boxes, for the ends that have been found so far.
    fn write_test(&mut self) -> Result<()> {
        let mut tests = vec!["0".to_owned()];
        for variable in self.overwriting() {
            let written = self.bytes_around(variable, self.elements(variable, |access| access.write)?)?;
            tests.push(format!("((!record || record != {}) && stayput_meet(bytes, {written}))", self.record(variable)));
        }
        let inputs = list(self.write_inputs().iter().map(|(ty, name)| format!("{ty} {name}")));
        let inputs = if inputs.is_empty() { inputs } else { format!(", {inputs}") };
        let mut out = Code::default();
        out.open(format!("static inline int {}_may_write(stayput_bytes bytes, int record{inputs})", self.name));
        out.line(self.parameters(|_| true));
        out.line(format!("return {};", tests.join(" ||\n    ")));
        out.close();
        self.functions.line(format!("{}\n", out.text()));
        Ok(())
    }

    /// C that tests whether the kernel may write `bytes` of `variable` under another name.
    fn may_write(&self, variable: VarId, bytes: &str) -> String {
        let inputs: String = self.write_inputs().iter().map(|(_, name)| format!(", {name}")).collect();
        format!("{}_may_write({bytes}, {}{inputs})", self.name, self.record(variable))
    }

    /// Leaves the entry function if a size or another scalar may change as the kernel runs.
    fn require_steady_scalars(&self, out: &mut Code) {
        for variable in self.exposed() {
            let size = self.kernel.variables[variable.0].ty.bytes();
            let bytes = format!("stayput_bytes_at({}_at, {size})", self.printer.name(variable));
            out.line(format!("if ({})\n    return 0;", self.may_write(variable, &bytes)));
        }
    }

    /// Whether the inspection's results go into the parameter.
    pub(crate) fn is_inspected(&self, parameter: &Expr) -> bool {
        let ends = self.ends();
        parameter.any(&|part| matches!(&part.kind, ExprKind::Load(place) if ends.contains(&place.variable)))
    }

    /// Declares the `wanted` parameters.
    pub(crate) fn parameters(&self, wanted: impl Fn(usize) -> bool) -> String {
        let declare =
            |k: usize| format!("const long p{k} = {};\n", bare(self.printer.expr(&self.kernel.parameters[k].value)));
        (0..self.kernel.parameters.len()).filter(|k| wanted(*k)).map(declare).collect()
    }

    /// Leaves the entry function unless the assumptions hold, as far as they are known before the inspection.
    fn require_assumptions(&self, out: &mut Code) -> Result<()> {
        let is_known = |k: usize| !self.is_inspected(&self.kernel.parameters[k].value);
        let mut known = self.kernel.assumptions.clone();
        for d in (0..known.dim(Dim::Param)?).rev() {
            if !is_known(region::names::parameter(&known.dim_name(Dim::Param, d)?)?) {
                known = known.project_out(Dim::Param, d, 1)?;
            }
        }
        let holds = formula(&Formula::of_set(&known.remove_divs()?.coalesce()?, &"{ : }".parse()?)?);
        out.open("");
        out.line(self.parameters(is_known));
        out.line(format!("if (!({holds}))\n    return stayput_worth({}_kernel, -1, NULL);", self.name));
        out.close();
        Ok(())
    }

    /// Finds the ranges of indirect subscripts, reading the arrays where they are.
    pub(crate) fn inspection(&mut self, out: &mut Code) -> Result<()> {
        let nodes = &self.kernel.inspection;
        if nodes.is_empty() && self.kernel.scatter_inspectors.is_empty() {
            return Ok(());
        }
        self.write_test()?;
        for variable in self.inspected() {
            let (ty, name) = (type_name(self.kernel.variables[variable.0].ty), self.printer.name(variable));
            out.line(format!("const {ty} *const {name} = (const void *){name}_at;"));
            for (d, stride) in self.strides(variable).iter().enumerate() {
                if self.printer.fixed_stride(variable, d).is_none() {
                    out.line(format!("const long {} = {stride};", self.printer.stride(variable, d)));
                }
            }
        }
        if nodes.is_empty() {
            return Ok(());
        }
        self.require_assumptions(out)?;
        out.line(format!("if (!stayput_may_inspect({}_kernel))\n    return 0;", self.name));
        let is_element = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if !place.subscripts.is_empty());
        let is_opening =
            |node: &&Node| node.lists().is_empty() && !node.expressions().iter().any(|own| own.any(&is_element));
        let (opening, rest) = nodes.split_at(nodes.iter().take_while(is_opening).count());
        self.printer.nodes(out, opening);
        self.require_steady_scalars(out);
        self.printer.watched = self.steering().into_iter().map(|v| (v, self.may_write(v, "bytes"))).collect();
        self.printer.nodes(out, rest);
        self.printer.watched.clear();
        Ok(())
    }

    /// The sortings run ahead too, but once all boxes are known.
    pub(crate) fn before_sorting(&self, out: &mut Code) -> Result<()> {
        if !self.kernel.scatter_inspectors.is_empty() {
            self.require_steady_scalars(out);
        }
        for variable in self.sorted_by() {
            let bytes = self.bytes_around(variable, self.elements(variable, |_| true)?)?;
            out.line(format!("if ({})\n    return 0;", self.may_write(variable, &bytes)));
        }
        Ok(())
    }
}
