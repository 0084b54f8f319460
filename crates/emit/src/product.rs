//! A product in register tiles, after Goto and van de Geijn.
//!
//! The factors are packed into panels in the order in which they are used. A tile of outputs then stays in vector
//! registers along a stretch of the sum. A tile that is not whole goes through a buffer, element by element.
//! So does every complex tile, whose real and imaginary parts have vectors of their own.

use crate::code::{Code, formula};
use crate::fusing::Fused;
use crate::statement::{bare, type_name};
use crate::writer::Writer;
use isl::{Dim, Formula, Result};
use plan::{Product, Range, Scope, Update};
use region::{BinaryOp, Expr, ExprKind, Type};

/// The real numbers in one value.
fn parts(ty: Type) -> usize {
    if matches!(ty, Type::Complex(_)) { 2 } else { 1 }
}

fn real(ty: Type) -> Type {
    if let Type::Complex(precision) = ty { Type::Real(precision) } else { ty }
}

impl Writer<'_> {
    pub(crate) fn product(&mut self, out: &mut Code, product: &Product, scope: &Scope) -> Result<()> {
        let update = product.update(self.kernel).expect("the checker has seen that it is a product");
        self.printer.statement = product.statement;
        let (domain, mut body) = (scope.domain(product.statement)?, Code::default());
        body.line(format!("/* line {} */", self.kernel.statements[product.statement].span.line));
        body.line(format!("if (!({}))\n    return;", formula(&Formula::of_set(&domain.params()?, &scope.context()?)?)));
        let roles = [(product.row, "row"), (product.column, "column"), (product.summed, "term")];
        let mut outputs = domain.clone();
        for dimension in (0..domain.dim(Dim::SET)?).rev() {
            let Range { first, last } = Range::of(std::slice::from_ref(&domain), dimension)?;
            let counter = self.printer.counter(dimension);
            body.line(match roles.iter().find(|role| role.0 == dimension) {
                Some((_, role)) => {
                    format!("const long first_{role} = {}, last_{role} = {};", formula(&first), formula(&last))
                }
                None => format!("const long {counter} = {};", formula(&first)),
            });
            if dimension == product.row {
                outputs = outputs.set_dim_name(Dim::SET, dimension, &counter)?;
                outputs = outputs.move_dims(Dim::Param, 0, Dim::SET, dimension, 1)?;
            } else if dimension != product.column {
                outputs = outputs.project_out(Dim::SET, dimension, 1)?;
            }
        }
        // Row `r` of a register tile has outputs from column `from[r]` to `to[r]`.
        let (Range { first, last }, row) = (Range::of(&[outputs], 0)?, self.printer.counter(product.row));
        let span = format!(
            "{{\n    const long {row} = row + r;\n    from[r] = stayput_max(({}) - column, 0);\n    to[r] = stayput_min(({}) - column, width - 1);\n}}",
            formula(&first),
            formula(&last)
        );
        let (ty, parts) = (type_name(real(update.value.ty)), parts(update.value.ty));
        let output = self.printer.place(update.target);
        let texts = [
            ("@type", ty.clone()),
            ("@vector", format!("stayput_{ty}s")),
            ("@parts", parts.to_string()),
            ("@row_factors", (parts * update.row_factors.len()).to_string()),
            ("@column_factors", (parts * update.column_factors.len()).to_string()),
            ("@store", self.store(product, &update, &output)),
            ("@pack_rows", self.pack(product, &update.row_factors, product.row, "rows", "height")),
            ("@pack_columns", self.pack(product, &update.column_factors, product.column, "columns", "width")),
            ("@span", span),
            ("@output", output),
            ("@update", self.update(&update)),
            ("@i", self.printer.counter(product.row)),
            ("@j", self.printer.counter(product.column)),
        ];
        for line in include_str!("product.c.in").lines() {
            let indent = format!("\n{}", " ".repeat(line.len() - line.trim_start().len()));
            body.line(
                texts.iter().fold(line.to_owned(), |line, (key, text)| {
                    line.replace(key, &text.trim_end().replace('\n', &indent))
                }) + "\n",
            );
        }
        self.outline(out, "product", &body);
        Ok(())
    }

    fn update(&self, update: &Update) -> String {
        match &self.in_vectors(update, update.value)[..] {
            [value] => format!("sums[r][v] = {};", bare(value.clone())),
            parts => format!(
                "const __auto_type re = {};\nconst __auto_type im = {};\nsums[r][v] = re, sums[height + r][v] = im;",
                bare(parts[0].clone()),
                bare(parts[1].clone())
            ),
        }
    }

    /// `expr` in terms of the panels and the sums: its value, or its real and its imaginary part.
    fn in_vectors(&self, update: &Update, expr: &Expr) -> Vec<String> {
        let (count, position) =
            (parts(expr.ty), |factors: &[&Expr]| factors.iter().position(|f| std::ptr::eq(*f, expr)));
        let each = |text: &dyn Fn(usize) -> String| (0..count).map(text).collect();
        match (position(&update.row_factors), position(&update.column_factors), &expr.kind) {
            (Some(f), ..) => each(&|part| format!("a[{} * height + r]", count * f + part)),
            (_, Some(f), _) => each(&|part| format!("b[{} * STAYPUT_VECTORS + v]", count * f + part)),
            _ if let Some(fused) = Fused::of(expr).filter(|_| self.printer.fuses) => {
                vec![fused.call("STAYPUT_FMA_LANES", |operand| self.in_vectors(update, operand).concat())]
            }
            (.., ExprKind::Binary(op, x, y)) => {
                match (op, &self.in_vectors(update, x)[..], &self.in_vectors(update, y)[..]) {
                    (BinaryOp::Mul, [a, b], [c, d]) => {
                        vec![format!("({a} * {c} - {b} * {d})"), format!("({a} * {d} + {b} * {c})")]
                    }
                    (_, x, y) => each(&|part| format!("({} {} {})", x[part], op.symbol(), y[part])),
                }
            }
            _ => each(&|part| ["sums[r][v]", "sums[height + r][v]"][part].into()),
        }
    }

    /// C mends a complex product that comes out as no number. A sum that met one is none either, and is done again.
    fn store(&self, product: &Product, update: &Update, output: &str) -> String {
        if parts(update.value.ty) == 1 {
            return format!("{output} = edge[r][x];");
        }
        let (k, value) = (self.printer.counter(product.summed), bare(self.printer.expr(update.value)));
        format!(
            "if (!isunordered(edge[r][x], edge[height + r][x]))\n    {output} = __builtin_complex(edge[r][x], edge[height + r][x]);\n\
             else\n    for (long {k} = term; {k} < term + terms; {k}++)\n        {output} = {value};"
        )
    }

    /// Fills the panels from `lo` to `hi` along `dimension`. The last is padded with copies of its last line.
    fn pack(&self, product: &Product, factors: &[&Expr], dimension: usize, panels: &str, side: &str) -> String {
        let (count, mut along_memory) = (parts(factors[0].ty), false);
        let mut look = |place: &region::Place| {
            along_memory |=
                place.subscripts.last().is_some_and(|last| last.any(&|part| part.kind == ExprKind::Counter(dimension)));
        };
        factors.iter().for_each(|factor| factor.walk_places(&mut look));
        let mut loops = [
            format!("for (long start = lo; start <= hi; start += {side})"),
            "for (long k = 0; k < terms; k++)".to_owned(),
        ];
        if along_memory {
            loops.reverse();
        }
        let mut out = Code::default();
        loops.iter().for_each(|head| out.open(head));
        out.line(format!("const long {} = term + k;", self.printer.counter(product.summed)));
        out.line(format!(
            "{} *const line = {panels} + ((start - lo) * terms + k * {side}) * {};",
            type_name(real(factors[0].ty)),
            count * factors.len()
        ));
        out.open(format!("if (start + {side} - 1 <= hi)"));
        for (whole, counter) in [(true, "start + x"), (false, "stayput_min(start + x, hi)")] {
            out.open(format!("for (long x = 0; x < {side}; x++)"));
            out.line(format!("const long {} = {counter};", self.printer.counter(dimension)));
            for (f, factor) in factors.iter().enumerate() {
                let (value, first) = (bare(self.printer.expr(factor)), count * f);
                out.line(match count {
                    1 => format!("line[{f} * {side} + x] = {value};"),
                    _ => format!(
                        "const {} z{f} = {value};\nline[{first} * {side} + x] = __real__ z{f}, line[{} * {side} + x] = __imag__ z{f};",
                        type_name(factor.ty),
                        first + 1
                    ),
                });
            }
            out.close();
            if whole { out.otherwise() } else { out.close() }
        }
        loops.iter().for_each(|_| out.close());
        out.text().to_owned()
    }
}
