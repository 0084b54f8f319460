//! A product in register tiles, after Goto and van de Geijn.
//!
//! The factors are packed into panels in the order in which they are used. A tile of outputs then stays in vector
//! registers along a stretch of the sum. A tile that is not whole goes through a buffer, element by element.
//! The real and imaginary parts of a complex tile have vectors of their own, and are parted in that buffer row by row.

use crate::c::{
    self, Block, Head, Name, Pragma, Stmt, address, advance, and, binary, call, cast, chain, eq, fields, item, le,
    list, long, lt, name, ne, not, pointer, prefix, record, select, string, token, update, var,
};
use crate::emitter::{Emitter, Role};
use crate::formula::test_given;
use crate::source::fma::Fused;
use crate::source::{Translator, type_name};
use isl::{Dim, Result};
use plan::{Product, Range, Scope, Update};
use region::{BinaryOp, Expr, ExprKind, Type};

/// The real numbers in one value.
fn parts(ty: Type) -> usize {
    if matches!(ty, Type::Complex(_)) { 2 } else { 1 }
}

fn real(ty: Type) -> Type {
    if let Type::Complex(precision) = ty { Type::Real(precision) } else { ty }
}

/// The runtime's macro counts with `tile_row` and `vector`.
fn each_vector(rows: &str) -> Head {
    Head::Macro(call!("STAYPUT_EACH_VECTOR", rows))
}

fn in_row(array: &str) -> c::Expr {
    item(array, "tile_row")
}

/// The row of a tile that holds the real or the imaginary parts of `tile_row`.
fn row_of_part(array: &str, part: usize) -> c::Expr {
    if part == 0 { in_row(array) } else { item(array, name("height") + "tile_row") }
}

struct Tiles<'t> {
    source: &'t Translator<'t>,
    product: &'t Product,
    update: &'t Update<'t>,
    /// The columns of the outputs in the row that the row's counter names.
    columns: Range,
    /// The type of real numbers, and that of their vectors.
    real: String,
    vector: String,
    parts: usize,
}

impl Emitter<'_> {
    pub fn product(&mut self, out: &mut Block, product: &Product, scope: &Scope) -> Result<()> {
        let update = product.update(self.kernel).expect("the checker has seen that it is a product");
        self.source.statement = product.statement;
        let (domain, mut body) = (scope.domain(product.statement)?, Block::new());
        body.when(not(test_given(&domain.params()?, &scope.context()?)?), Stmt::Return(None));
        let roles = [(product.row, "row"), (product.column, "column"), (product.summed, "term")];
        let mut outputs = domain.clone();
        for dimension in (0..domain.dim(Dim::SET)?).rev() {
            let Range { first, last } = Range::of(std::slice::from_ref(&domain), dimension)?;
            body.constants(match roles.iter().find(|role| role.0 == dimension) {
                Some((_, role)) => {
                    vec![
                        (format!("first_{role}").into(), (&first).into()),
                        (format!("last_{role}").into(), (&last).into()),
                    ]
                }
                None => vec![(self.source.counter(dimension), (&first).into())],
            });
            if dimension == product.row {
                outputs = outputs.set_dim_name(Dim::SET, dimension, "output_row")?;
                outputs = outputs.move_dims(Dim::Param, 0, Dim::SET, dimension, 1)?;
            } else if dimension != product.column {
                outputs = outputs.project_out(Dim::SET, dimension, 1)?;
            }
        }
        let (real, parts, columns) =
            (type_name(real(update.value.ty)), parts(update.value.ty), Range::of(&[outputs], 0)?);
        let vector = format!("stayput_{real}s");
        Tiles { source: &self.source, product, update: &update, columns, real, vector, parts }.panels(&mut body);
        let line = self.kernel.statements[product.statement].span.line;
        let summary = format!("The product at line {line}, from packed panels and in register tiles.");
        out.eval(self.outline(Role::computing("product", summary), body));
        Ok(())
    }
}

impl Tiles<'_> {
    /// The real numbers that a panel holds for each term and each row, or each column.
    fn row_factors(&self) -> usize {
        self.parts * self.update.row_factors.len()
    }

    fn column_factors(&self) -> usize {
        self.parts * self.update.column_factors.len()
    }

    fn panels(&self, out: &mut Block) {
        let size = |ty: &str| call!("sizeof", token(ty));
        let (lanes, height) = (size(&self.vector) / size(&self.real), name("STAYPUT_ROWS") / self.parts);
        out.push(Stmt::Enum(fields! { lanes: lanes, height: height, width: name("lanes") * "STAYPUT_VECTORS" }));
        out.declare(var("const long", "panel").init(call!(
            "stayput_piece",
            "first_term",
            "last_term",
            "STAYPUT_PANEL",
            1
        )));
        let rows = (name("last_row") - "first_row" + "height") / "height" * "height";
        out.constants(fields! { row_room: rows * "panel" * self.row_factors() });
        let column_room = &(name("STAYPUT_BLOCK") * "panel" * self.column_factors());
        let room = fields! { name: string("panels"), size: size(&self.real), dimensions: 1, hi: list([name("row_room") + column_room]) };
        out.declare(var("stayput_array", "room").init(record(room)));
        out.declare(var(&self.real, "columns").restricted().init(call!("stayput_take", address("room"))));
        out.declare(var(&self.real, "rows").restricted().init(name("columns") + column_room));

        let (mut stretch, mut rows, mut block) = (Block::new(), Block::new(), Block::new());
        stretch.constants(fields! { terms: call!("stayput_min", "panel", name("last_term") - "term" + 1) });
        rows.constants(fields! { lo: "first_row", hi: "last_row" });
        rows.append(self.pack(&self.update.row_factors, self.product.row, "rows", "height"));
        stretch.scope(rows);
        block.constants(
            fields! { lo: "block", hi: call!("stayput_min", name("block") + "STAYPUT_BLOCK" - 1, "last_column") },
        );
        block.append(self.pack(&self.update.column_factors, self.product.column, "columns", "width"));
        let tiles = self.tile().within(Head::stepping("column", "lo", "hi", "width"));
        block.comment("The register tiles of this block of columns.");
        block.repeat(Head::stepping("row", "first_row", "last_row", "height"), tiles);
        stretch.repeat(Head::stepping("block", "first_column", "last_column", "STAYPUT_BLOCK"), block);
        out.repeat(Head::stepping("term", "first_term", "last_term", "panel"), stretch);
        out.eval(call!("stayput_give"));
    }

    /// Row `tile_row` of a register tile has outputs from column `from[tile_row]` to `to[tile_row]`.
    fn span(&self) -> Block {
        let mut out = Block::new();
        out.constants(fields! { output_row: name("row") + "tile_row" });
        out.assign(in_row("from"), call!("stayput_max", c::Expr::from(&self.columns.first) - "column", 0));
        out.assign(in_row("to"), call!("stayput_min", c::Expr::from(&self.columns.last) - "column", name("width") - 1));
        out
    }

    /// `body` for the output that lies so many rows and columns into the tile.
    fn at_output(&self, down: impl Into<c::Expr>, along: impl Into<c::Expr>, body: Block) -> Block {
        let ([i, j], mut out) = ([self.product.row, self.product.column].map(|d| self.source.counter(d)), Block::new());
        out.constants([(i, name("row") + down), (j, name("column") + along)]);
        out.append(body);
        out
    }

    /// `body` for each `slot` of `tile_row` that has an output.
    fn each_output(&self, body: Block) -> Block {
        self.at_output("tile_row", "slot", body).within(Head::stepping("slot", in_row("from"), in_row("to"), 1))
    }

    /// The output as a pointer to real numbers.
    fn output(&self) -> c::Expr {
        cast(format!("{} *", self.real), address(self.source.place(self.update.target)))
    }

    /// The current vector of a row that begins at `first`.
    fn vector_of(&self, first: c::Expr) -> c::Expr {
        item(cast(format!("{} *", self.vector), first), "vector")
    }

    /// Declares `tile`, `step` and `in_rows`: the outputs where they lie if that can be, and else a copy in `edge`.
    fn find_outputs(&self, out: &mut Block) {
        let (last_row, last_column) = (&(name("height") - 1), &(name("width") - 1));
        out.comment("The outputs are convex, so a tile is whole if its corners are.");
        out.push(Stmt::Declare(["from", "to"].map(|end| var("long", end).sized("height")).into()));
        out.repeat(
            Head::new(vec![long("tile_row", 0)], lt("tile_row", "height"), advance("tile_row", last_row)),
            self.span(),
        );
        let ends = |array| item(array, 0) + item(array, last_row);
        let tests = [eq(ends("from"), 0), eq(ends("to"), c::Expr::from(2) * last_column)];
        out.constant(var("int", "whole").init(chain(BinaryOp::And, tests)));
        out.declare(pointer(&self.real, "corners").sized(3).init(list([0])));
        out.declare(var(&self.real, "edge").sized("STAYPUT_ROWS").sized("width"));
        let (corner, found) = (&name("corner"), c::assign(item("corners", "corner"), self.output()).into());
        let corners = Head::new(vec![var("int", "corner").init(0)], and(lt(corner, 3), "whole"), advance(corner, 1));
        out.repeat(corners, self.at_output(corner / 2 * last_row, corner % 2 * last_column, found));
        let distance = |k| item("corners", k) - item("corners", 0);
        out.constant(var("int", "in_rows").init(and("whole", eq(distance(1), last_column * self.parts))));
        out.constants(fields! { row_step: select("in_rows", distance(2) / last_row, "width") });
        if self.parts == 1 {
            out.when(not("in_rows"), self.fill_edge());
            out.constant(pointer(&self.real, "tile").init(select("in_rows", item("corners", 0), item("edge", 0))));
            out.constants(fields! { step: "row_step" });
        } else {
            out.either("in_rows", self.each_part(|output, buffered| c::assign(buffered, output)), self.fill_edge());
            out.constant(pointer(&self.real, "tile").init(item("edge", 0)));
            out.constants(fields! { step: "width" });
        }
    }

    /// An expression for each part of each output of a complex tile that lies in rows, and its place in `edge`.
    fn each_part(&self, each: impl Fn(c::Expr, c::Expr) -> c::Expr) -> Block {
        let mut body = Block::new();
        for part in 0..self.parts {
            let output = item(item("corners", 0), name("tile_row") * "row_step" + name("slot") * self.parts + part);
            body.eval(each(output, item(row_of_part("edge", part), "slot")));
        }
        let mut row = Block::new();
        row.repeat_with(Pragma::Simd(None), Head::times("long", "slot", "width"), body);
        row.within(Head::times("long", "tile_row", "height"))
    }

    /// Stores what `edge` holds, unless the tile lay in the outputs themselves.
    fn store_edge(&self, out: &mut Block) {
        let mut row = self.span();
        row.append(self.each_output(self.store()));
        let one_by_one = row.within(Head::times("long", "tile_row", "height"));
        if self.parts == 1 {
            return out.when(not("in_rows"), one_by_one);
        }
        let sum = &item(in_row("sums"), "vector");
        let first = &item(item("sums", 0), 0);
        out.declare(var("__auto_type", "no_numbers").init(ne(first, first)));
        out.repeat(each_vector("STAYPUT_ROWS"), update(BinaryOp::BitOr, "no_numbers", ne(sum, sum)));
        out.declare(var("long", "has_nan").init(0));
        out.repeat(Head::times("int", "slot", "lanes"), update(BinaryOp::BitOr, "has_nan", item("no_numbers", "slot")));
        out.either(and("in_rows", not("has_nan")), self.each_part(c::assign), one_by_one);
    }

    fn fill_edge(&self) -> Block {
        let (mut out, mut row) = (Block::new(), self.span());
        out.declare(var("int", "outputs").init(0));
        row.eval(update(BinaryOp::BitOr, "outputs", le(in_row("from"), in_row("to"))));
        out.repeat(Head::times("long", "tile_row", "height"), row);
        out.when(not("outputs"), Stmt::Continue);
        out.repeat(
            each_vector("STAYPUT_ROWS"),
            c::assign(self.vector_of(in_row("edge")), cast(&self.vector, list([0]))),
        );
        let copy =
            c::assign(item(item("edge", name("part") * "height" + "tile_row"), "slot"), item(self.output(), "part"));
        let all_parts = Block::from(copy).within(Head::times("int", "part", self.parts));
        out.repeat(Head::times("long", "tile_row", "height"), self.each_output(all_parts));
        out
    }

    fn tile(&self) -> Block {
        let (mut out, mut step) = (Block::new(), Block::new());
        self.find_outputs(&mut out);
        let row_panel = name("rows") + (name("row") - "first_row") * "terms" * self.row_factors();
        let column_panel = name("columns") + (name("column") - "lo") * "terms" * self.column_factors();
        let vectors = format!("const {}", self.vector);
        out.declare(pointer(format!("const {}", self.real), "row_panel").init(row_panel));
        out.declare(pointer(&vectors, "column_panel").init(cast(format!("{vectors} *"), column_panel)));
        out.declare(var(&self.vector, "sums").sized("STAYPUT_ROWS").sized("STAYPUT_VECTORS"));
        let (sum, stored) =
            (&item(in_row("sums"), "vector"), &self.vector_of(name("tile") + name("tile_row") * "step"));
        out.repeat(each_vector("STAYPUT_ROWS"), c::assign(sum, stored));
        step.repeat(each_vector("height"), self.add_term());
        step.eval(advance("row_panel", name("height") * self.row_factors()));
        step.eval(advance("column_panel", name("STAYPUT_VECTORS") * self.column_factors()));
        out.repeat(Head::times("long", "nth", "terms"), step);
        out.repeat(each_vector("STAYPUT_ROWS"), c::assign(stored, sum));
        self.store_edge(&mut out);
        out
    }

    fn add_term(&self) -> Block {
        let (sum, mut out) = (|part| item(row_of_part("sums", part), "vector"), Block::new());
        match &self.in_vectors(self.update.value)[..] {
            [value] => out.assign(sum(0), value),
            parts => {
                let names = ["real_part", "imaginary_part"];
                names.iter().zip(parts).for_each(|(name, value)| out.constant(var("__auto_type", *name).init(value)));
                names.iter().enumerate().for_each(|(part, name)| out.assign(sum(part), *name));
            }
        }
        out
    }

    /// `expr` in terms of the panels and the sums: its value, or its real and its imaginary part.
    fn in_vectors(&self, expr: &Expr) -> Vec<c::Expr> {
        let (count, position) =
            (parts(expr.ty), |factors: &[&Expr]| factors.iter().position(|f| std::ptr::eq(*f, expr)));
        let each = |value: &dyn Fn(usize) -> c::Expr| (0..count).map(value).collect();
        let line = |f: usize, part: usize| c::Expr::from(count * f + part);
        match (position(&self.update.row_factors), position(&self.update.column_factors), &expr.kind) {
            (Some(f), ..) => each(&|part| item("row_panel", line(f, part) * "height" + "tile_row")),
            (_, Some(f), _) => each(&|part| item("column_panel", line(f, part) * "STAYPUT_VECTORS" + "vector")),
            _ if let Some(fused) = Fused::of(expr).filter(|_| self.source.fuses) => {
                vec![fused.call("STAYPUT_FMA_LANES", |operand| self.in_vectors(operand).remove(0))]
            }
            (.., ExprKind::Binary(op, x, y)) => match (op, &self.in_vectors(x)[..], &self.in_vectors(y)[..]) {
                (BinaryOp::Mul, [a, b], [c, d]) => vec![a * c - b * d, a * d + b * c],
                (_, x, y) => each(&|part| binary(*op, &x[part], &y[part])),
            },
            _ => each(&|part| item(row_of_part("sums", part), "vector")),
        }
    }

    /// C mends a complex product that comes out as no number. A sum that met one is none either, and is done again.
    fn store(&self) -> Block {
        let (output, mut out) = (&self.source.place(self.update.target), Block::new());
        let [real, imaginary] = &[0, 1].map(|part| item(row_of_part("edge", part), "slot"));
        if self.parts == 1 {
            return c::assign(output, real).into();
        }
        let k = &self.source.counter(self.product.summed);
        let terms = Head::new(vec![long(k, "term")], lt(k, name("term") + "terms"), advance(k, 1));
        out.either(
            not(call!("isunordered", real, imaginary)),
            c::assign(output, call!("__builtin_complex", real, imaginary)),
            Block::from(c::assign(output, self.source.expr(self.update.value))).within(terms),
        );
        out
    }

    /// Fills the panels from `lo` to `hi` along `dimension`. The last is padded with copies of its last line.
    fn pack(&self, factors: &[&Expr], dimension: usize, panels: &str, side: &str) -> Block {
        let (count, mut along_memory) = (parts(factors[0].ty), false);
        let mut look = |place: &region::Place| {
            along_memory |=
                place.subscripts.last().is_some_and(|last| last.any(&|part| part.kind == ExprKind::Counter(dimension)));
        };
        factors.iter().for_each(|factor| factor.walk_places(&mut look));
        let mut loops = [Head::times("long", "nth", "terms"), Head::stepping("start", "lo", "hi", side)];
        if along_memory {
            loops.reverse();
        }
        let (mut body, mut out) = (Block::new(), Block::new());
        body.constants([(self.source.counter(self.product.summed), name("term") + "nth")]);
        let line = name(panels) + ((name("start") - "lo") * "terms" + name("nth") * side) * (count * factors.len());
        body.constant(pointer(type_name(real(factors[0].ty)), "line").init(line));
        let [whole, padded] = [name("start") + "slot", call!("stayput_min", name("start") + "slot", "hi")]
            .map(|place| self.pack_line(factors, (self.source.counter(dimension), place), side));
        body.either(le(name("start") + side - 1, "hi"), whole, padded);
        out.comment(format!("Packs the factors of the {panels}."));
        out.append(loops.into_iter().fold(body, Block::within));
        out
    }

    fn pack_line(&self, factors: &[&Expr], counter: (Name, c::Expr), side: &str) -> Block {
        let (count, mut out) = (parts(factors[0].ty), Block::new());
        let place = |line: usize| item("line", c::Expr::from(line) * side + "slot");
        out.constants([counter]);
        for (f, factor) in factors.iter().enumerate() {
            if count == 1 {
                out.assign(place(f), self.source.expr(factor));
            } else {
                let value = &format!("factor{f}");
                out.declare(var(type_name(factor.ty), value).constant().init(self.source.expr(factor)));
                out.assign(place(2 * f), prefix("__real__ ", value));
                out.assign(place(2 * f + 1), prefix("__imag__ ", value));
            }
        }
        out.within(Head::times("long", "slot", side))
    }
}
