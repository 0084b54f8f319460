//! The list of `stayput_array`s by which a call describes the program's memory to the runtime.

use crate::c::{Block, Expr, Fields, Name, cast, chain, fields, list, record, token, var};
use crate::emitter::Emitter;
use isl::Result;
use plan::{Plan, Way};
use region::{BinaryOp, Stride, Type, VarId};

impl Emitter<'_> {
    /// Declares `arrays`.
    pub fn describe_arrays(&self, out: &mut Block, plan: &Plan) -> Result<()> {
        let mut all = Vec::new();
        for &variable in &self.arrays {
            all.push(record(self.description(out, variable, plan)?));
        }
        for variable in self.exposed() {
            let base = fields! { base: cast("char *", self.source.address(variable)) };
            all.push(record([self.box_fields(variable, &[])?, base].concat()));
        }
        out.declare(var("stayput_array", "arrays").unsized_array().init(list(all)));
        Ok(())
    }

    /// In the program's own memory, for an array that is no table.
    pub fn strides(&self, variable: VarId) -> Vec<Expr> {
        let stride = |dimension: &region::Dimension| match &dimension.stride {
            Stride::Elements(stride) => self.source.expr(stride),
            Stride::Pointers => unreachable!("only a table has pointers"),
        };
        self.kernel.variables[variable.0].dimensions.iter().map(stride).collect()
    }

    /// The fields for one of the program's variables. What they point to is declared in `out`.
    fn description(&self, out: &mut Block, variable: VarId, plan: &Plan) -> Result<Fields> {
        let (array, table, touched) =
            (&self.kernel.variables[variable.0], self.source.is_table(variable), self.elements(variable, |_| true)?);
        let result = !self.kernel.dataflow.live_out.range()?.extract(&touched.space()?)?.is_empty()?;
        // Rank 0 gets what it reads of such an array into its own, written or not.
        let is_staged = plan.distribution.iter().any(|ranks| ranks.irregular.way(variable) == Some(Way::Staged));
        let flags = [
            ("STAYPUT_WRITTEN", self.is_written(variable)),
            ("STAYPUT_RESULT", result),
            ("STAYPUT_MAY_NOT_EXIST", self.may_not_exist(variable)?),
            ("STAYPUT_MAY_WRITE", self.has_may_writes(variable)? || (is_staged && self.is_written(variable))),
            ("STAYPUT_REWRITTEN", !table && self.is_rewritten(variable)?),
            ("STAYPUT_TABLE", table),
            ("STAYPUT_SPECULATED", self.is_speculated(variable)),
        ];
        let kind = match array.ty {
            Type::Int { signed: true, .. } => "'i'",
            Type::Int { .. } | Type::Bool => "'u'",
            Type::Real(_) => "'f'",
            Type::Complex(_) => "'c'",
        };
        let flags = chain(BinaryOp::BitOr, flags.iter().filter(|flag| flag.1).map(|flag| flag.0.into()));
        let mut fields = [self.box_fields(variable, &[touched])?, fields! { kind: token(kind), flags: flags }].concat();
        fields.extend(array.record.into_iter().flat_map(|record| fields! { record: record + 1 }));
        fields.push((Name::from(if table { "table" } else { "base" }), cast("char *", self.source.address(variable))));
        if array.is_columnwise() {
            let (name, first) = (self.source.name(variable).suffixed("firsts"), Expr::from);
            let firsts = list(array.firsts.iter().map(|known| known.map_or("STAYPUT_FAR".into(), first)));
            out.declare(var("static const long", &name).unsized_array().init(firsts));
            fields.extend(fields! { firsts: name });
        }
        if !table && !array.dimensions.is_empty() {
            fields.extend(fields! { stride: list(self.strides(variable)) });
        }
        Ok(fields)
    }
}
