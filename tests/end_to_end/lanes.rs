//! The parts of random programs that need splitting or masks to run in vectors: boundaries, windows, pairs and colours.

use crate::generator::{DOUBLE, Generator};
use crate::program::{Array, Node, Type};

fn statement(text: impl Into<String>) -> Node {
    Node::Statement(text.into())
}

fn block(head: impl Into<String>, body: Vec<Node>) -> Node {
    Node::Block(head.into(), body)
}

fn read(array: &Array, row: &str, column: &str) -> (String, Type) {
    (array.at(&[row.into(), column.into()]), array.element)
}

impl Generator {
    pub fn for_lanes(&mut self) -> Node {
        let grids = self.pick(&[[0, 1, 2], [1, 2, 0], [2, 0, 1]]).map(|k| self.arrays[k].clone());
        let nest = self.pick(&[Self::wrapped, Self::window, Self::window, Self::pairs, Self::colours, Self::guarded]);
        nest(self, &grids)
    }

    fn grid(&mut self, body: Vec<Node>) -> Node {
        let ty = self.pick(&["int", "int", "int", "long", "size_t", "unsigned"]);
        block(format!("for ({ty} i = 0; i < n; i++)"), vec![block(format!("for ({ty} j = 0; j < m; j++)"), body)])
    }

    /// A subscript near `counter` that stays from zero to `size`. `offset` lies from -2 to 2.
    fn within(&mut self, counter: &str, offset: &str, size: &str) -> String {
        let moved = format!("(long){counter} + {offset}");
        self.pick(&[
            format!("(({counter} + 2 * {size} + {offset}) % {size})"),
            format!("({moved} < 0 ? 0 : {moved} > {size} - 1 ? {size} - 1 : {moved})"),
            format!("({moved} < 0 ? -({moved}) : {moved})"),
            format!("({counter} == 0 ? {size} - 1 : {counter} - 1)"),
            format!("({counter} + 1 == {size} ? 0 : {counter} + 1)"),
            format!("(({moved} + 32) & (e > 32 ? 31 : 7))"),
            counter.into(),
        ])
    }

    /// A stencil whose neighbours wrap round or stop at the edge, perhaps in a loop over them.
    fn wrapped(&mut self, [target, source, _]: &[Array; 3]) -> Node {
        let place = read(target, "i", "j").0;
        let loops = [("for (int q = 0; q < 4; q++)", "offsets[q]"), ("for (int q = -1; q <= 1; q++)", "q")];
        let (head, offset) = self.pick(&loops);
        let neighbour = |this: &mut Self, offset: &str| {
            let (row, column) = (this.within("i", "1", "n"), this.within("j", offset, "m"));
            read(source, &row, &column)
        };
        if self.chance(0.5) {
            let reads = ["-1", "2", "1"].map(|offset| neighbour(self, offset));
            let value = self.blend(target.element, &reads);
            return self.grid(vec![statement(format!("{place} = {value}"))]);
        }
        let reads = [("near".into(), DOUBLE), neighbour(self, offset)];
        let mut add = block(head, vec![statement(format!("near = {}", self.blend(DOUBLE, &reads)))]);
        if self.chance(0.3) {
            let value = self.blend(DOUBLE, &[reads[0].clone(), read(source, "i", "q")]);
            add = block(
                "for (long q = (long)j - 1; q <= (long)j + 1; q++) if (q >= 0)",
                vec![statement(format!("near = {value}"))],
            );
        }
        let store = statement(format!("{place} = {}", self.blend(target.element, &reads[..1])));
        self.grid(vec![statement("double near = 0.25"), add, store])
    }

    /// A sum over a window with padding, in a scalar or in its element.
    fn window(&mut self, [target, source, weights]: &[Array; 3]) -> Node {
        let (place, in_scalar) = (read(target, "i", "j"), self.chance(0.6));
        let sum = if in_scalar { ("sum".into(), target.element) } else { place.clone() };
        let (row, width) = (self.pick(&["k", "k", "i + k"]), self.pick(&["3", "9", "steps"]));
        let (guard, column) = match self.pick(&[0, 0, 1, 2]) {
            0 => ("if ((long)j + q - 1 >= 0 && (long)j + q - 1 < m)", "j + q - 1".into()),
            1 => ("", self.within("j", "q % 3", "m")),
            _ => ("if (q < 8)", self.pick(&["j + q", "2 * j + q"]).to_owned()),
        };
        let weight = read(weights, self.pick(&["i", "i", "0"]), self.pick(&["k", "k + (q > 1)"]));
        let term = self.blend(target.element, &[sum.clone(), read(source, row, &column), weight]);
        let taps =
            block(format!("for (int q = 0; q < {width}; q++) {guard}"), vec![statement(format!("{} = {term}", sum.0))]);
        let mut body =
            vec![block(format!("for (int k = 0; k < {}; k++)", self.pick(&["steps", "steps", "2"])), vec![taps])];
        if in_scalar {
            body.insert(0, statement(format!("{} sum = {}", target.element.name, self.pick(&["0", &place.0]))));
            body.push(statement(format!("{} = sum > 0.25 ? sum : 0", place.0)));
        }
        self.grid(body)
    }

    /// Each point from all others, or from those before it.
    fn pairs(&mut self, [target, source, _]: &[Array; 3]) -> Node {
        let (field, other) = (self.pick(&[["0", "i"], ["i", "1"]]), self.pick(&["j < n", "j < m", "j < i"]));
        let place = read(target, field[0], field[1]);
        let gap = self.blend(DOUBLE, &[read(source, field[0], field[1]), read(source, "2", "j")]);
        let guard = self.pick(&["if (j != i)", "if (gap > 0.1)", "if (i != j && gap < 0)", ""]);
        let pull = ("(0.5 / sqrt(gap * gap + 1))".to_owned(), DOUBLE);
        let sum = self.pick(&[place.clone(), ("sums[1]".into(), DOUBLE)]);
        let add = statement(format!("{} = {}", sum.0, self.blend(sum.1, &[sum.clone(), pull])));
        let inner = block(
            format!("for (int j = 0; {other}; j++)"),
            vec![statement(format!("double gap = {gap}")), block(guard, vec![add])],
        );
        let mut body = vec![inner];
        if sum != place {
            body.insert(0, statement("double sums[2] = {1, 0}"));
            body.push(statement(format!("{} = {}", place.0, self.blend(place.1, &[sum]))));
        }
        block("for (int i = 0; i < n; i++)", body)
    }

    /// A sweep in place by colours, with its largest change.
    fn colours(&mut self, [grid, log, _]: &[Array; 3]) -> Node {
        let reads =
            [["i", "j + 1"], ["i + 2", "j + 1"], ["i + 1", "j"], ["i + 1", "j + 2"]].map(|[i, j]| read(grid, i, j));
        let mut point = vec![statement(format!("double change = {}", self.blend(DOUBLE, &reads)))];
        point.push(statement(format!(
            "{} = {}",
            read(grid, "i + 1", "j + 1").0,
            self.blend(grid.element, &[("change".into(), DOUBLE)])
        )));
        point.push(statement(self.pick(&[
            "if (fabs(change) > worst) worst = fabs(change)",
            "worst = fmax(worst, change)",
            "",
        ])));
        let columns = self
            .pick(&["int j = (i + colour) % 2; j < m; j += 2)", "int j = 0; j < m; j++) if ((i + j & 1) == colour)"]);
        let rows = block("for (int i = 0; i < n; i++)", vec![block(format!("for ({columns}"), point)]);
        let note = statement(format!(
            "{} = {}",
            read(log, "0", "step").0,
            self.blend(log.element, &[("worst".into(), DOUBLE)])
        ));
        let step =
            vec![statement("double worst = 0"), block("for (int colour = 0; colour < 2; colour++)", vec![rows]), note];
        block("for (int step = 0; step < steps; step++)", step)
    }

    /// Arithmetic that is valid only under its condition.
    fn guarded(&mut self, [target, source, other]: &[Array; 3]) -> Node {
        let (place, column) = (read(target, "i", "j"), self.pick(&["j", "j", "2 * j", "2 * j + 1", "m - j"]));
        let value = self.blend(DOUBLE, &[read(source, "i", column)]);
        let parts = [
            "(0.01 / x)",
            "sqrt(x)",
            "fmax(x, 0.3)",
            "floor(9 * x)",
            "(x > 0.2 ? x - 0.2 : 2 * x)",
            "((int)(x * 64) % 7 / 8.0)",
        ];
        let reads = [
            (self.pick(&parts).into(), DOUBLE),
            self.pick(&[place.clone(), read(other, "i", "j"), read(other, "j", "i")]),
        ];
        let store = statement(format!("{} = {}", place.0, self.blend(place.1, &reads)));
        let test = self.pick(&["x > 0.02", "j > 0 && x > 0.02", "x > 0.02 && 1 / x < 9", "!(x <= 0.02 || i == j)"]);
        let mut body = vec![statement(format!("double x = {value}")), block(format!("if ({test})"), vec![store])];
        body.extend(
            self.chance(0.4)
                .then(|| statement(format!("if (x < 0) {} = {}", place.0, self.blend(place.1, &reads[1..])))),
        );
        self.grid(body)
    }
}
