//! The parts of random programs that are not plain affine nests: pointers, allocations and computed subscripts.

use crate::generator::{DOUBLE, Generator};
use crate::program::{Array, Layout, Node};

fn statement(text: impl Into<String>) -> Node {
    Node::Statement(text.into())
}

/// The declaration of a pointer that can take the place of `array`.
fn pointer(array: &Array, name: &str) -> String {
    match array.layout {
        Layout::Nested => format!("{} (*{name}){}", array.element.name, "[e]".repeat(array.dimensions - 1)),
        Layout::Flat => format!("{} *{name}", array.element.name),
        Layout::Rows => format!("{} **{name}", array.element.name),
    }
}

impl Generator {
    /// A time loop that rotates two or three grids, and perhaps a nest that sees where they ended up.
    pub fn rotating(&mut self) -> Vec<Node> {
        let (by_index, count) = (self.arrays[4].dimensions == 3 && self.chance(0.8), self.pick(&[2, 2, 3]));
        let (mut grids, mut rotation) = (Vec::new(), Vec::new());
        if by_index {
            let plane =
                |subscript: String| Array { name: format!("Y[{subscript}]"), dimensions: 2, ..self.arrays[4].clone() };
            grids.extend([String::from("plane"), format!("(plane + 1) % {count}")].map(plane));
            let forms = [format!("plane = (plane + 1) % {count}"), format!("if (++plane == {count}) plane = 0")];
            rotation.push(statement(self.pick(&forms)));
        } else {
            for k in 0..count {
                (self.arrays[k].element, self.arrays[k].layout) = (self.arrays[0].element, self.arrays[0].layout);
                grids.push(self.arrays[k].clone());
            }
            let moves = grids.windows(2).map(|pair| format!("{} = {}", pair[0].name, pair[1].name));
            let moves = moves.chain([format!("{} = kept", grids[count - 1].name)]).collect::<Vec<_>>();
            rotation.push(statement(format!(
                "{} = A; {}",
                pointer(&grids[0], "kept"),
                moves.join(self.pick(&["; ", ", "]))
            )));
        }
        let mut body: Vec<Node> = grids.windows(2).map(|pair| self.stencil_between(&pair[1], &pair[0])).collect();
        let position = self.pick(&[0, body.len(), body.len()]);
        body.splice(position..position, rotation);
        let head = self.pick(&[
            "for (int t = 0; t < steps; t++)",
            "for (long t = steps; t > 0; t--)",
            "for (int t = steps; t--;)",
        ]);
        let mut region = vec![Node::Block(head.into(), body)];
        let target = self.arrays[2].clone();
        region.extend(self.chance(0.5).then(|| self.stencil_between(&target, &grids[0])));
        region
    }

    /// Nests that pass their values through a grid which the region allocates and frees.
    pub fn through_memory(&mut self) -> Vec<Node> {
        let layout = self.pick(&[Layout::Nested, Layout::Flat]);
        let temporary = Array { name: "T".into(), element: DOUBLE, dimensions: 2, layout };
        let cleared = self.chance(0.5);
        let call = if cleared { "calloc(e * e, sizeof(double))" } else { "malloc(sizeof(double[e][e]))" };
        let mut region = vec![statement(format!("{} = {call}", pointer(&temporary, "T")))];
        region.extend(self.chance(0.5).then(|| statement("if (!T) abort()")));
        region.extend((!cleared).then(|| match layout {
            Layout::Flat => statement("for (int i = 0; i < e * e; i++) T[i] = i % 7 / 8.0"),
            _ => statement("for (int i = 0; i < e; i++) for (int j = 0; j < e; j++) T[i][j] = (i + j) % 7 / 8.0"),
        }));
        let [source, target] = [(); 2].map(|()| self.pick(&self.arrays.clone()[..3]));
        region.extend([
            self.stencil_between(&temporary, &source),
            self.stencil_between(&target, &temporary),
            statement("free(T)"),
        ]);
        region
    }

    /// Walks a grid with an index or a pointer that it steps.
    pub fn running_index(&mut self) -> Node {
        let (target, source) = (self.pick(&self.arrays.clone()[..3]), self.pick(&self.arrays.clone()[..3]));
        let read = (source.at(&["i + 1".into(), "j".into()]), source.element);
        let (ty, step) = (self.pick(&["int", "long", "size_t"]), self.pick(&["++", "++", " += 2"]));
        let (start, place, advance) = match self.chance(0.5) {
            true => (format!("{ty} at = 1"), target.at(&["i".into(), "at".into()]), format!("at{step}")),
            false => {
                let first = target.at(&["i".into(), "1".into()]);
                (format!("{} *to = &{first}", target.element.name), "*to".into(), format!("to{step}"))
            }
        };
        let value = self.blend(target.element, &[(place.clone(), target.element), read]);
        let head =
            self.pick(&["for (int j = 0; j < m; j++)", "for (int j = m; j--;)", "for (int j = i; j < m; j += 3)"]);
        let row = Node::Block(head.into(), vec![statement(format!("{place} = {value}; {advance}"))]);
        Node::Block("for (int i = 0; i < n; i++)".into(), vec![statement(start), row])
    }

    /// A loop that the user has cut into blocks, each with a result of its own.
    pub fn blocked(&mut self) -> Node {
        let (target, source) = (self.pick(&self.arrays.clone()[..3]), self.pick(&self.arrays.clone()[..3]));
        let (size, place) = (self.pick(&[2, 5, 32, 1000]), target.at(&["i".into(), "k".into()]));
        let reads = [(place.clone(), target.element), (source.at(&["j".into(), "k".into()]), source.element)];
        let update = statement(format!("{place} = {}", self.blend(target.element, &reads)));
        let heads = [
            format!("for (int i = 0; i * {size} < n; i++)"),
            format!("for (int j = i * {size}; j < (i + 1) * {size} && j < n; j++)"),
            "for (int k = 0; k < m; k++)".into(),
        ];
        heads.into_iter().rev().fold(update, |body, head| Node::Block(head, vec![body]))
    }

    /// A `switch` on the counters or on data.
    pub fn cases(&mut self) -> Node {
        let (target, source) = (self.pick(&self.arrays.clone()[..3]), self.pick(&self.arrays.clone()[..3]));
        let place = target.at(&["i".into(), "j".into()]);
        let mut text =
            format!("switch ({}) {{", self.pick(&["(i + j) % 3", "i", &format!("({place} > 0.1) + (j & 1)")]));
        for label in ["case 0", self.pick(&["default", "case 3"]), "case 1: case 2"] {
            let read = (source.at(&[self.pick(&["i", "i + 1"]).into(), "j".into()]), source.element);
            let value = self.blend(target.element, &[read]);
            text += &format!(" {label}: {place} = {value}; {}", self.pick(&["break;", "continue;", ""]));
        }
        self.perfect_nest(2, false, statement(text + " }"))
    }

    /// Changes each element by one of `X` that its own value picks.
    pub fn lookup(&mut self) -> Node {
        let (target, table) = (self.pick(&self.arrays.clone()[..3]), self.arrays[3].clone());
        let place = target.at(&["i".into(), "j".into()]);
        let reads = [(place.clone(), target.element), (table.at(&["at".into()]), table.element)];
        let pick = format!("int at = fmin(fabs(9.0 * {place}), e - 1)");
        let text = format!("{pick}; {place} = {}", self.blend(target.element, &reads));
        self.perfect_nest(2, false, statement(text))
    }
}
